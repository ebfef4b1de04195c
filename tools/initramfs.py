"""Makes an initramfs of BusyBox, an /init, virtio drivers, and Debian programs with their libraries.

It is not compressed: an emulator takes far longer to inflate it than to read it.
"""

import argparse
import lzma
import tempfile
from pathlib import Path

from senka import lab
from senka.initramfs import add_busybox, add_file, add_libraries, add_program, pack

__all__ = ["add_busybox", "add_file", "add_libraries", "add_program", "add_virtio_modules", "pack"]

# By virtio's device id, each after those that it needs. The cloud kernel has the bus and the console built in.
VIRTIO_MODULES = {
    1: ("failover", "net_failover", "virtio_net"),
    2: ("virtio_blk",),
    4: ("virtio-rng",),
    5: ("virtio_balloon",),
    19: ("vsock", "vmw_vsock_virtio_transport_common", "vmw_vsock_virtio_transport"),
}


def add_virtio_modules(tree: Path) -> None:
    """Put the cloud kernel's drivers where guests/linux/init.c looks: in a folder for each kind of device."""
    (release,) = lab.kernel("cloud-amd64").glob("usr/lib/modules/*")
    packed = {path.name.removesuffix(".ko.xz"): path for path in release.rglob("*.ko.xz")}
    for device, modules in VIRTIO_MODULES.items():
        folder = tree / "modules" / release.name / f"{device:#06x}"
        folder.mkdir(parents=True)
        for order, module in enumerate(modules):
            (folder / f"{order}-{module}.ko").write_bytes(lzma.decompress(packed[module].read_bytes()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("init", type=Path)
    parser.add_argument("programs", nargs="*", help="programs in /usr/bin, each from the package of its name")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        add_busybox(tree)
        add_virtio_modules(tree)
        add_file(tree, given.init, "init")
        for program in given.programs:
            add_program(tree, lab.extract(program, [program], dependencies=True), f"usr/bin/{program}")
        pack(tree, given.output)


if __name__ == "__main__":
    main()
