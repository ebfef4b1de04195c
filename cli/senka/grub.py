"""Writes a GRUB image that boots from a CD or a USB stick, on BIOS and on UEFI."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from .sizes import KIB, align_up
from .tools import run_tool

HYBRID_MBR = "/usr/lib/grub/i386-pc/boot_hybrid.img"
FAT_OVERHEAD = 64 * KIB
FAT_TRACK_SECTORS = 32
FAT_TRACK_SIZE = FAT_TRACK_SECTORS * 512


def _make_core(folder: Path, target: str, output: str, modules: Sequence[str], script: Sequence[str]) -> None:
    """With its script and modules built in, GRUB reads no other file and shows no menu."""
    config = folder / f"{target}.cfg"
    config.write_text("".join(f"{line}\n" for line in [*script, "boot"]))
    options = [f"--format={target}", f"--output={output}", f"--config={config.name}", "--prefix=/"]
    run_tool(folder, "grub-mkimage", *options, "iso9660", *modules)


def _make_efi_partition(folder: Path, volume_uuid: str, modules: Sequence[str], script: Sequence[str]) -> None:
    # UEFI starts GRUB from a partition, so it has to look for the file system that surrounds that.
    search = f"search.fs_uuid {volume_uuid} root"
    (folder / "EFI/BOOT").mkdir(parents=True)
    program = "EFI/BOOT/BOOTX64.EFI"
    _make_core(folder, "x86_64-efi", program, ["search_fs_uuid", "efi_gop", *modules], [search, *script])
    tracks = align_up((folder / program).stat().st_size + FAT_OVERHEAD, FAT_TRACK_SIZE) // FAT_TRACK_SIZE
    geometry = ["-t", str(tracks), "-h", "1", "-s", str(FAT_TRACK_SECTORS)]
    run_tool(folder, "mformat", "-i", "tree/efi.img", "-C", *geometry, "::")
    run_tool(folder, "mcopy", "-i", "tree/efi.img", "-s", "EFI", "::")


def write_grub_image(folder: Path, modules: Sequence[str], script: Sequence[str]) -> Path:
    """Return an image of `folder`/tree that runs the script's commands, which `modules` provide, and boots."""
    # GRUB takes this time stamp for an ISO 9660 volume's UUID.
    volume_uuid = datetime.now(UTC).strftime("%Y-%m-%d-%H-%M-%S-%f")[:-4]
    with ThreadPoolExecutor() as pool:
        efi = pool.submit(_make_efi_partition, folder, volume_uuid, modules, script)
        _make_core(folder, "i386-pc-eltorito", "tree/bios.img", ["biosdisk", "vbe", *modules], script)
        efi.result()
    run_tool(
        folder,
        *("xorriso", "-no_rc", "-as", "mkisofs", "-quiet", "-r", "-V", "SENKA", "-o", "boot.iso"),
        f"--modification-date={volume_uuid.replace('-', '')}",
        *("-b", "bios.img", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table", "--grub2-boot-info"),
        *("--grub2-mbr", HYBRID_MBR, "--protective-msdos-label"),
        *("--efi-boot", "efi.img", "-efi-boot-part", "--efi-boot-image", "tree"),
    )
    return folder / "boot.iso"
