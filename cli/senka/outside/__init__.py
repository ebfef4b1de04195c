"""What `senka run` serves to guests from the host: their disks' files, and a network."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..system import System
from .disk import serve_disk
from .helper import Service
from .network import serve_network


@contextmanager
def serve(system: System, folder: Path) -> Iterator[list[Service]]:
    """Whatever cannot be served is refused here, before anything boots."""
    with ExitStack() as stack:
        services: list[Service] = []
        for number, disk in enumerate(system.outside.disks):
            services.append(stack.enter_context(serve_disk(system.path, disk, folder / f"disk-{number}")))
        for number, network in enumerate(system.outside.networks.values()):
            services.append(stack.enter_context(serve_network(system.path, network, folder / f"network-{number}")))
        yield services
