"""The Debian 13 root that holds the compilers, checkers and image tools."""

from pathlib import Path

from . import cache, debian, host, sandbox

PACKAGES = (
    *("base-files", "bash", "coreutils", "dash", "diffutils", "findutils", "grep", "libc-bin", "mawk", "sed"),
    *("cpio", "gzip", "patch", "tar", "xz-utils", "zstd"),
    # Building
    *("clang-19", "lld-19", "llvm-19-dev", "libclang-rt-19-dev", "g++", "make"),
    *("grub-common", "grub-pc-bin", "grub-efi-amd64-bin", "mtools", "xorriso"),
    # Inside Senka and its guests
    *("busybox-static", "libstb-dev", "libxen-dev", "linux-libc-dev"),
    # The command line
    *("acpica-tools", "bochsbios", "nbdkit", "qemu-utils", "sbsigntool", "seabios"),
    # Checking
    *("cadical", "cbmc", "clang-format-19", "clang-tidy-19", "cloc", "csmith", "libc6-dev", "libcsmith-dev"),
    *("libjansson-dev", "libzydis-dev", "ovmf", "qemu-system-x86", "swtpm"),
)

# The links in /usr/bin that the packages' installation scripts would make.
ALTERNATIVES = {"awk": "mawk", "cc": "gcc", "c++": "g++"}


def _fill(destination: Path) -> None:
    host.progress(f"fetching the tools from Debian 13 into {cache.folder()} (once, about a minute)")
    debian.unpack(destination, PACKAGES, dependencies=True)
    for name, program in ALTERNATIVES.items():
        (destination / "usr/bin" / name).symlink_to(program)
    sandbox.prepare(destination)


def root() -> Path:
    """Return the root's folder, making it first if the cache lacks it."""
    return cache.entry("root", [*sorted(PACKAGES), *ALTERNATIVES], _fill)
