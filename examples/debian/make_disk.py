"""Installs Debian 13 on a disk in the lab's cache, as any user, and prints the folder that has it."""

import sys
import tempfile
from pathlib import Path

from senka.lab import LabError, cache, command, debian, host

PACKAGES = (
    *("?essential", "apt", "dbus", "e2fsprogs", "login", "systemd-sysv", "udev"),
    *("initramfs-tools", "linux-image-cloud-amd64", "zstd"),
    "fio",
)
INSTALL = Path(__file__).with_name("install.sh")


def _install(tree: Path, archives: Path, output: Path) -> None:
    """Run install.sh with `tree` as its root. fakeroot remembers the owners that this user cannot give files."""
    fakeroot = debian.extract("fakeroot", ["fakeroot", "libfakeroot"]) / "usr"
    host.run(
        [
            *("bwrap", "--unshare-all", "--die-with-parent", "--clearenv", "--setenv", "PATH", "/usr/sbin:/usr/bin"),
            *("--bind", tree, "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", "/tmp"),
            *("--bind", tree, "/tmp/tree", "--bind", output, "/tmp/output", "--ro-bind", archives, "/tmp/archives"),
            *("--ro-bind", fakeroot, "/tmp/fakeroot", "--ro-bind", INSTALL, "/tmp/install.sh"),
            *("--setenv", "FAKEROOTDONTTRYCHOWN", "1", "/tmp/fakeroot/bin/fakeroot-sysv"),
            *("--lib", "/tmp/fakeroot/lib/x86_64-linux-gnu/libfakeroot/libfakeroot-sysv.so"),
            *("--faked", "/tmp/fakeroot/bin/faked-sysv", "sh", "install.sh"),
        ]
    )


def _fill(destination: Path) -> None:
    host.progress("installing Debian 13 on a disk (once, about a minute)")
    with tempfile.TemporaryDirectory(dir=destination) as tree, tempfile.TemporaryDirectory(dir=destination) as archives:
        debian.unpack_archives(Path(tree), debian.download(Path(archives), PACKAGES, dependencies=True))
        _install(Path(tree), Path(archives), destination)
    raw = destination / "debian.raw"
    host.run(command(["qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, destination / "debian.qcow2"]))
    raw.unlink()


if __name__ == "__main__":
    try:
        print(cache.entry("debian-disk", [*PACKAGES, INSTALL.read_text()], _fill))
    except (LabError, OSError) as error:
        sys.exit(f"lab: {error}")
