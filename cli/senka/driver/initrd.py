"""The driver domain's initramfs: BusyBox, qemu-storage-daemon, socat and drivers, all from Debian's packages."""

import shutil
from pathlib import Path

from .. import lab
from ..devices.swap import FILE_HEADER
from ..lab import cache, host, initramfs, kernel_modules

FLAVOUR = "amd64"
INIT = Path(__file__).with_name("init.sh")
MODULES = ("virtio_net", "vmw_vsock_virtio_transport", "bridge", "sd_mod", "sr_mod", "pata_legacy", "ne2k-pci")
# For devices on PCI. Only a few of these are ever loaded, so they stay packed.
PCI_DRIVERS = ("ata", "nvme/host", "net/ethernet", "net/phy", "net/usb", "usb/host", "usb/storage")
PCI_MODULES = ("megaraid_sas", "mpt3sas", "smartpqi", "hpsa", "sdhci-pci", "mmc_block")


def _add_modules(tree: Path, *, pci: bool) -> None:
    modules = kernel_modules.KernelModules(FLAVOUR)
    folder = tree / "lib/modules" / modules.release.name
    folder.mkdir(parents=True)
    always = dict(modules.in_load_order(MODULES))
    for name, module in always.items():
        (folder / f"{name}.ko").write_bytes(module)
    if pci:
        folders = {modules.release / "kernel/drivers" / name for name in PCI_DRIVERS}
        drivers = [name for name, file in modules.files.items() if not folders.isdisjoint(file.parents)]
        for name, _ in modules.in_load_order([*PCI_MODULES, *drivers]):
            if name not in always:
                shutil.copy(modules.files[name], folder)
    host.run(lab.command(["busybox", "depmod", "-b", tree, modules.release.name], binds=[tree]))


def initrd(*, pci: bool, relay: bool = False) -> Path:
    socat = lab.extract("socat", ["socat"], dependencies=True) if relay else None

    def fill(destination: Path) -> None:
        host.progress("making the driver domain's initramfs")
        tree = destination / "tree"
        tree.mkdir()
        initramfs.add_busybox(tree)
        initramfs.add_program(tree, lab.root(), "usr/bin/qemu-storage-daemon")
        if socat:
            initramfs.add_program(tree, socat, "usr/bin/socat")
        initramfs.add_file(tree, INIT, "init")
        (tree / "init").chmod(0o755)
        (tree / "swap-header").write_bytes(FILE_HEADER)
        (tree / "sbin").symlink_to("bin")  # where the kernel looks for modprobe
        _add_modules(tree, pci=pci)
        initramfs.pack(tree, destination / "initrd.img")
        shutil.rmtree(tree)

    sources = (Path(file).read_text() for file in (INIT, __file__, initramfs.__file__, kernel_modules.__file__))
    inputs = [*sources, *map(str, (lab.root(), lab.kernel(FLAVOUR), pci, socat)), FILE_HEADER.hex()]
    return cache.entry("driver-domain", inputs, fill) / "initrd.img"
