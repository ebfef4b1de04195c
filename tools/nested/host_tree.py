"""A copy of part of the host's file system, in which the host's command lines work unchanged."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Container
from pathlib import Path

import senka
import senka_verifier


class HostTree:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Ends cycles of links, and keeps the copy out of itself.
        self._visited = {folder.resolve()}

    def _copy_of(self, path: Path) -> Path:
        return self._folder / path.relative_to("/")

    def _follow(self, path: Path) -> Path:
        """Resolve the path, and copy each link and make each folder that it passes."""
        current = Path("/")
        for part in path.absolute().parts[1:]:
            self._copy_of(current).mkdir(parents=True, exist_ok=True)
            current = current.parent if part == ".." else current / part
            if current.is_symlink():
                if not self._copy_of(current).is_symlink():
                    self._copy_of(current).symlink_to(current.readlink())
                current = self._follow(current.parent / current.readlink())
        return current

    def add_empty_folder(self, path: Path) -> None:
        self._copy_of(self._follow(path)).mkdir(exist_ok=True)

    def add(self, path: Path, *, without: Container[str] = ()) -> None:
        """Copy a file or a folder. Times are kept, or Python would compile its modules again."""
        real = self._follow(path)
        if real in self._visited:
            return
        self._visited.add(real)
        if not real.is_dir():
            shutil.copy2(real, self._copy_of(real))
            return
        self.add_empty_folder(real)
        for child in real.iterdir():
            if child.name not in without and (child.is_file() or child.is_dir()):
                self.add(child)

    def add_programs(self, programs: list[Path]) -> None:
        """Copy ELF files and the libraries that they load."""
        listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
        for path in {*programs, *map(Path, re.findall(r"(/.*) \(0x", listing))}:
            self.add(path)

    def add_python(self) -> None:
        """Copy this interpreter, its environment and Senka's packages."""
        library, packages = Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("purelib"))
        self.add(library, without=["site-packages", "test", Path(sysconfig.get_makefile_filename()).parent.name])
        for path in (Path(sys.prefix, "pyvenv.cfg"), packages, *map(Path, [*senka.__path__, *senka_verifier.__path__])):
            self.add(path)
        self.add_programs([Path(sys.executable), *library.glob("lib-dynload/*.so"), *packages.rglob("*.so")])
