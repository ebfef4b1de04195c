"""Makes a System of a file: adds the driver domain and the spares, loads the kernels and plans the devices."""

from pathlib import Path

from ..config import read_tables
from ..devices.plan import plan_devices
from ..driver import driver_domain
from ..errors import settings_of
from . import passthrough
from .app_plan import NOBODY, Readers, plan_apps
from .peers import plan_peers
from .spares import spares_for
from .system import System


def _read_domains(path: Path, hosted: bool | None, standby: bool, keyless: bool) -> System:
    domains, file = read_tables(path)
    if standby:
        domains = [domain.model_copy(update={"start": False}) for domain in domains]
    if hosted is None:
        hosted = all(disk.has_file for domain in domains for disk in domain.all_disks.values())
    with settings_of(path):
        driver = None if hosted else driver_domain(domains, file.driver, keyless=keyless)
        domains += [driver] if driver else []
        return System(path, domains, hosted, spares_for(file, domains))


def read_system(
    path: Path, *, hosted: bool | None = None, readers: Readers = NOBODY, standby: bool = False, keyless: bool = False
) -> System:
    """Unless told, it is for `senka run` if that has a file for every disk."""
    system = _read_domains(path, hosted, standby, keyless)
    for domain in system.domains:
        system.load_kernel(domain)
    with settings_of(path):
        system.buses.update(plan_devices(system.domains, system.regions, system.outside))
        system.peer_counts.update(plan_peers(system.domains, system.regions))
        plan_apps(system.domains, system.kernels, system.regions, system.streams, readers)
    system.spares.plan(len(system.domains) + 1, system.regions)
    system.streams.place_table()
    system.check_limits(cpus=1)
    passthrough.check(system)
    passthrough.move_insecure_ram(system)
    return system
