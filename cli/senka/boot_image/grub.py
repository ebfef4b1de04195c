"""Writes a GRUB image that boots from a CD or a USB stick, on BIOS and on UEFI."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .. import lab
from ..lab import host, run_tool
from ..sizes import KIB, MIB, align_up

HYBRID_MBR = "/usr/lib/grub/i386-pc/boot_hybrid.img"
EFI_PROGRAM = "EFI/BOOT/BOOTX64.EFI"
VOLUME_NAME = "SENKA"
VOLUME_NAME_OFFSET, VOLUME_NAME_SIZE = 0x8028, 32  # ECMA-119, "Primary Volume Descriptor"
SECTOR_SIZE = 512
FAT_OVERHEAD = 64 * KIB
FAT_TRACK_SECTORS = 32
FAT_TRACK_SIZE = FAT_TRACK_SECTORS * SECTOR_SIZE

# The same input gives the same image, so no tool may read the clock.
FILE_DATE = datetime(2000, 1, 1, tzinfo=UTC)
FIXED_CLOCK = ("env", "TZ=UTC", f"SOURCE_DATE_EPOCH={FILE_DATE.timestamp():.0f}")
# Enough of a file to tell it from another. A bundle starts with its machine's id, which follows from all of it.
TELLING_SIZE = 4 * MIB

# Past the end of its script, GRUB would offer a prompt.
GIVE_UP = ("sleep 60", "halt")


@dataclass(frozen=True)
class SignedProgram:
    """What UEFI runs in place of the plain script. Its signature covers both of these."""

    script: Sequence[str]
    built_in: Path  # the script calls it built_in_name()
    sign: Callable[[Path], None]


def built_in_name(path: Path) -> str:
    return f"(memdisk)0+{align_up(path.stat().st_size, SECTOR_SIZE) // SECTOR_SIZE}"


def _volume_uuid(tree: Path, script: Sequence[str]) -> str:
    """GRUB takes an ISO 9660 volume's date for its UUID, so images that differ need dates that do."""
    digest = hashlib.sha256(repr(list(script)).encode())
    for path in sorted(filter(Path.is_file, tree.rglob("*"))):
        with path.open("rb") as file:
            digest.update(file.read(TELLING_SIZE))
    date = FILE_DATE + timedelta(milliseconds=10 * int.from_bytes(digest.digest()[:4]))
    return date.strftime("%Y-%m-%d-%H-%M-%S-%f")[:-4]


def _make_core(folder: Path, target: str, output: str, arguments: Sequence[str], script: Sequence[str]) -> None:
    """With its script and modules built in, GRUB reads no other file and shows no menu."""
    config = folder / f"{target}.cfg"
    config.write_text("".join(f"{line}\n" for line in script))
    options = [f"--format={target}", f"--output={output}", f"--config={config.name}"]
    run_tool(folder, "grub-mkimage", *options, "iso9660", *arguments, "--prefix=/")


def _make_efi_partition(
    folder: Path, volume_uuid: str, modules: Sequence[str], script: Sequence[str], signed: SignedProgram | None
) -> None:
    # UEFI starts GRUB from a partition, so it has to look for the file system that surrounds that.
    search = f"search.fs_uuid {volume_uuid} root"
    program = folder / EFI_PROGRAM
    program.parent.mkdir(parents=True)
    arguments = ["search_fs_uuid", "efi_gop", *modules]
    if signed:
        arguments += ["memdisk", "sleep", "halt", f"--memdisk={signed.built_in}", "--disable-shim-lock"]
        _make_core(folder, "x86_64-efi", EFI_PROGRAM, arguments, [search, *signed.script, "boot", *GIVE_UP])
        signed.sign(program)
    else:
        _make_core(folder, "x86_64-efi", EFI_PROGRAM, arguments, [search, *script, "boot"])
    tracks = align_up(program.stat().st_size + FAT_OVERHEAD, FAT_TRACK_SIZE) // FAT_TRACK_SIZE
    geometry = ["-t", str(tracks), "-h", "1", "-s", str(FAT_TRACK_SECTORS)]
    run_tool(folder, *FIXED_CLOCK, "mformat", "-i", "tree/efi.img", "-C", "-N", "0", *geometry, "::")
    run_tool(folder, *FIXED_CLOCK, "mcopy", "-i", "tree/efi.img", "-s", "EFI", "::")


def is_grub_image(path: Path) -> bool:
    """Whether `write_grub_image` made it."""
    with path.open("rb") as file:
        file.seek(VOLUME_NAME_OFFSET)
        return file.read(VOLUME_NAME_SIZE) == VOLUME_NAME.encode().ljust(VOLUME_NAME_SIZE)


def read_efi_program(folder: Path, image: Path) -> Path:
    """Copy it out of an image, into `folder`."""
    extract = ["xorriso", "-no_rc", "-osirrox", "on", "-indev", f"stdio:{image.resolve()}", "-extract", "/efi.img"]
    host.run(lab.command([*extract, folder / "efi.img"], binds=[folder, image.resolve()]))
    run_tool(folder, "mcopy", "-i", "efi.img", f"::{EFI_PROGRAM}", "program.efi")
    return folder / "program.efi"


def write_grub_image(
    folder: Path, modules: Sequence[str], script: Sequence[str], signed: SignedProgram | None = None, mark: str = ""
) -> Path:
    """Return an image of `folder`/tree that runs the script's commands, which `modules` provide, and boots."""
    volume_uuid = _volume_uuid(folder / "tree", script)
    with ThreadPoolExecutor() as pool:
        efi = pool.submit(_make_efi_partition, folder, volume_uuid, modules, script, signed)
        _make_core(folder, "i386-pc-eltorito", "tree/bios.img", ["biosdisk", "vbe", *modules], [*script, "boot"])
        efi.result()
    run_tool(
        folder,
        *FIXED_CLOCK,
        *("xorriso", "-no_rc", "-as", "mkisofs", "-quiet", "-r", "-V", VOLUME_NAME, "-o", "boot.iso"),
        *("-volset", mark),
        f"--modification-date={volume_uuid.replace('-', '')}",
        *("--set_all_file_dates", f"{FILE_DATE:%Y%m%d%H%M%S}00"),
        *("-b", "bios.img", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table", "--grub2-boot-info"),
        *("--grub2-mbr", HYBRID_MBR, "--protective-msdos-label"),
        *("--efi-boot", "efi.img", "-efi-boot-part", "--efi-boot-image", "tree"),
    )
    return folder / "boot.iso"
