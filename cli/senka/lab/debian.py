"""Debian's packages, fetched by the host's apt with a state of its own and unpacked without privileges."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from . import cache, host

DEFAULT_SUITE = "trixie"
# Not the packaging, a further component or a signature. A package that is Debian's own has no ".orig".
UPSTREAM_ARCHIVE = re.compile(r"(?!.*\.(debian|orig-[^.]+)\.tar\.).*\.tar\.\w+")


def mirror() -> str:
    """The one that the host's own apt uses, unless the user names another."""
    if named := os.environ.get("SENKA_DEBIAN_MIRROR"):
        return named
    sources = host.run(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Component: main"])
    for source in sources.split():
        if urlsplit(source).path.rstrip("/") == "/debian" or source.startswith(
            "mirror+file:/etc/apt/mirrors/debian.list"
        ):
            return source
    raise host.LabError("this host's apt has no Debian mirror; set SENKA_DEBIAN_MIRROR to the URL of one")


@contextmanager
def _apt_environment(suite: str) -> Iterator[dict[str, str]]:
    """Give the environment in which apt sees this suite's current packages, and none as installed."""
    host.install(host.missing_packages())
    with cache.locked(f"apt-{suite}"):
        state = cache.folder() / f"apt-{suite}"
        for part in ("lists/partial", "none"):
            (state / part).mkdir(parents=True, exist_ok=True)
        origin = f"[signed-by={host.KEYRING}] {mirror()} {suite} main"
        (state / "sources.list").write_text(f"deb {origin}\ndeb-src {origin}\n")
        settings = {
            "Dir::State": state,
            "Dir::State::status": os.devnull,
            "Dir::Cache": state,
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": state / "none",
            "Dir::Etc::Preferences": os.devnull,
            "Dir::Etc::PreferencesParts": state / "none",
            # The host's own settings hold hooks that need root, and pins for its own release.
            "Dir::Etc::Parts": state / "none",
            "Dir::Etc::Main": os.devnull,
            "Acquire::Languages": "none",
            "Acquire::Retries": 3,
            "APT::Architecture": "amd64",
            "APT::Architectures": "amd64",
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Debug::NoLocking": "true",
        }
        proxies = host.run(["apt-config", "dump", "Acquire::http", "Acquire::https"])
        (state / "apt.conf").write_text(proxies + "".join(f'{name} "{value}";\n' for name, value in settings.items()))
        environment = {"APT_CONFIG": str(state / "apt.conf")}
        host.run(["apt-get", "update", "--error-on=any"], env=environment)
        yield environment


def download(folder: Path, packages: Sequence[str], *, dependencies: bool, suite: str = DEFAULT_SUITE) -> list[Path]:
    """Put the packages' archives in the empty `folder`, and return them, the largest first."""
    (folder / "partial").mkdir()
    verb = ["install", "--download-only", "--yes"] if dependencies else ["download"]
    with _apt_environment(suite) as environment:
        host.run(
            ["apt-get", "-o", f"Dir::Cache::Archives={folder}", *verb, "--", *packages], cwd=folder, env=environment
        )
    return sorted(folder.glob("*.deb"), key=lambda archive: -archive.stat().st_size)


def unpack_archives(destination: Path, archives: Sequence[Path]) -> None:
    host.progress(f"unpacking {sum(archive.stat().st_size for archive in archives) >> 20} MiB")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda archive: host.run(["dpkg-deb", "--extract", archive, destination]), archives))


def unpack(destination: Path, packages: Sequence[str], *, dependencies: bool, suite: str = DEFAULT_SUITE) -> None:
    """Put the packages' files in `destination`. Their installation scripts are not run."""
    with tempfile.TemporaryDirectory(dir=destination) as downloads:
        unpack_archives(destination, download(Path(downloads), packages, dependencies=dependencies, suite=suite))


def extract(name: str, packages: Sequence[str], *, dependencies: bool = False, suite: str = DEFAULT_SUITE) -> Path:
    """Return a folder in the cache with these packages unpacked. A package may also be an apt pattern."""

    def fill(destination: Path) -> None:
        host.progress(f"fetching {name} from Debian {suite}")
        unpack(destination, packages, dependencies=dependencies, suite=suite)

    return cache.entry(name, [suite, str(dependencies), *sorted(packages)], fill)


def kernel(flavour: str, *, suite: str = DEFAULT_SUITE) -> Path:
    """Return a folder in the cache with the suite's current kernel, linked as `vmlinuz`, and its modules."""

    def fill(destination: Path) -> None:
        host.progress(f"fetching the {flavour} kernel from Debian {suite}")
        with _apt_environment(suite) as environment:
            # The metapackage's one dependency has the version in its name.
            package = host.run(["apt-cache", "depends", "--important", f"linux-image-{flavour}"], env=environment)
        unpack(destination, package.split()[-1:], dependencies=False, suite=suite)
        (image,) = destination.glob("boot/vmlinuz-*")
        (destination / "vmlinuz").symlink_to(image.relative_to(destination))

    return cache.entry(f"linux-{flavour}", [suite], fill)


def source(package: str) -> Path:
    """Return a folder in the cache with the upstream tree of a source package, without Debian's patches."""

    def fill(destination: Path) -> None:
        host.progress(f"fetching the source of {package}")
        with tempfile.TemporaryDirectory() as downloads:
            with _apt_environment(DEFAULT_SUITE) as environment:
                host.run(["apt-get", "source", "--download-only", "--", package], cwd=Path(downloads), env=environment)
            (archive,) = (path for path in Path(downloads).iterdir() if UPSTREAM_ARCHIVE.fullmatch(path.name))
            host.run(["tar", "-xf", archive, "--strip-components=1", "--no-same-owner", "-C", destination])

    return cache.entry(f"{package}-source", [DEFAULT_SUITE], fill)
