"""A suite is a folder of harnesses, with a suite.toml that says what they cover and how to compile them."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

PROOFS = Path("verify/proofs")


@dataclass(frozen=True)
class Suite:
    """All paths are relative to the root of the source tree."""

    folder: Path
    sources: list[str]
    flags: list[str]
    least_coverage: int
    headers: list[str] = field(default_factory=list)  # further folders that the sources include from

    @property
    def name(self) -> str:
        return self.folder.name

    def harnesses(self) -> list[Path]:
        return sorted(self.folder.glob("*.c"))

    def source_files(self) -> list[Path]:
        return sorted(path for folder in self.sources for path in Path(folder).rglob("*.c"))

    def covers(self, file: str) -> bool:
        return any(Path(file).is_relative_to(folder) for folder in self.sources)


def find_suites() -> list[Suite]:
    return [Suite(path.parent, **tomllib.loads(path.read_text())) for path in sorted(PROOFS.glob("*/suite.toml"))]
