"""Kernel and initrd files, mapped so that their size costs nothing until they are copied."""

import gzip
import mmap
import stat
import zlib
from pathlib import Path

from ..errors import SettingError
from ..sizes import GIB, MIB, format_size

GZIP_MAGIC = b"\x1f\x8b"
MAX_UNPACKED_KERNEL = GIB


def map_file(key: str, path: Path) -> memoryview:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise SettingError(key, f"{path} is not a regular file; give the path of the {key} itself")
        if not status.st_size:
            raise SettingError(key, f"{path} is empty; build or copy it again")
        with path.open("rb") as file:
            return memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
    except OSError as error:
        problem = f"cannot read {path}: {error.strerror}; give its path from this file's folder, or in full"
        raise SettingError(key, problem) from None


def gunzip(path: Path, size: int = MAX_UNPACKED_KERNEL + 1) -> memoryview:
    """Unpack the first `size` bytes of a kernel."""
    data = bytearray()
    try:
        with gzip.open(path) as file:
            while chunk := file.read(min(MIB, size - len(data))):
                data += chunk
    except (OSError, EOFError, zlib.error) as error:
        raise SettingError("kernel", f"{path} is a damaged gzip file ({error}); copy it again") from None
    if len(data) > MAX_UNPACKED_KERNEL:
        raise SettingError("kernel", f"{path} unpacks to over {format_size(MAX_UNPACKED_KERNEL)}; strip it")
    return memoryview(data)


def kernel_part(image: memoryview, offset: int, size: int) -> memoryview:
    """Return bytes that a kernel's headers say it has."""
    if offset < 0 or size < 0 or offset + size > len(image):
        raise SettingError("kernel", "is cut short or damaged; build or copy it again")
    return image[offset : offset + size]
