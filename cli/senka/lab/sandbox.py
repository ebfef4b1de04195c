"""The bubblewrap command line that shows a root's programs together with the user's files."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import cache

SEARCH_PATH = ("/usr/lib/llvm-19/bin", "/usr/bin", "/usr/sbin")
FROM_ROOT = ("usr", "etc")
LINKS_INTO_USR = ("bin", "sbin", "lib", "lib64")
FROM_HOST = ("etc/passwd", "etc/group", "etc/hosts", "etc/resolv.conf")
# Users keep files here, and the read-only /usr could not take new mount points.
EMPTIED = ("usr/local", "usr/src")
SYSTEM_FOLDERS = frozenset(Path("/", name) for name in ("", "dev", "proc", *FROM_ROOT, *LINKS_INTO_USR))


def prepare(root: Path) -> None:
    """Make the mount points that a root needs."""
    for name in FROM_HOST:
        (root / name).touch()
    for name in EMPTIED:
        (root / name).mkdir(exist_ok=True)


def checkout() -> list[Path]:
    """The source tree that holds this package. An installed wheel has none."""
    return [tree for tree in Path(__file__).resolve().parents[3:4] if (tree / "cli/senka/lab").is_dir()]


def _bind_options(paths: Iterable[str | Path]) -> list[str]:
    spellings = {spelling for path in map(Path, paths) for spelling in (path.absolute(), path.resolve())}
    visible = spellings - SYSTEM_FOLDERS
    outermost = sorted(path for path in visible if visible.isdisjoint(path.parents))
    return [word for path in outermost for word in ("--dev-bind", str(path), str(path))]


def options(root: Path, *, binds: Iterable[str | Path] = (), programs: Iterable[Path] = ()) -> list[str]:
    """Return bubblewrap's options. `programs` are folders in the cache to put on the PATH."""
    words = ["--unshare-pid", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
    words += ["--dev-bind-try", "/dev/kvm", "/dev/kvm", "--ro-bind-try", "/sys", "/sys"]
    for name in FROM_ROOT:
        words += ["--ro-bind", str(root / name), f"/{name}"]
    for name in LINKS_INTO_USR:
        words += ["--symlink", f"usr/{name}", f"/{name}"]
    for name in FROM_HOST:
        words += ["--ro-bind-try", f"/{name}", f"/{name}"]
    for name in EMPTIED:
        words += ["--tmpfs", f"/{name}"]
    words += ["--setenv", "PATH", ":".join([*map(str, programs), *SEARCH_PATH]), "--setenv", "LC_ALL", "C.UTF-8"]
    words += ["--unsetenv", "LD_LIBRARY_PATH", "--unsetenv", "LD_PRELOAD"]
    return words + _bind_options(["/tmp", cache.folder(), *checkout(), *binds])


def command(
    root: Path, argv: Sequence[str | Path], *, binds: Iterable[str | Path] = (), programs: Iterable[Path] = ()
) -> list[str]:
    """Return the command line. bubblewrap keeps the caller's working folder if that is visible inside."""
    binds = [Path.cwd(), tempfile.gettempdir(), *binds]
    return ["bwrap", *options(root, binds=binds, programs=programs), "--", *map(str, argv)]
