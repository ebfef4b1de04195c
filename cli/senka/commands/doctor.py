import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ..console.plain_text import printable
from ..errors import InputError


def doctor(
    root: Annotated[Path, Option(metavar="FOLDER", help="Where proc/, sys/ and dev/ are.")] = Path("/"),
    as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Say whether this machine can run Senka, bare or nested, and what to change. Status 1: not bare."""
    from ..doctor import examine

    if not (root / "proc/cpuinfo").is_file():
        raise InputError(f"{root / 'proc/cpuinfo'} is missing; run this under Linux on the machine in question")
    report = examine(root)
    if as_json:
        print(json.dumps({"can_boot": report.can_boot, **asdict(report)}))
    else:
        for finding in [*report.bare, report.nested]:
            print(f"{finding.verdict:<6}{finding.subject:<11}{printable(finding.text)}")
        print(
            "\nNothing here should keep an image from booting. Senka has not yet run on a real machine."
            if report.can_boot
            else "\nAn image will not boot here while a line says `fail`. `senka run` works all the same."
        )
    raise Exit(0 if report.can_boot else 1)
