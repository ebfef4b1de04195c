from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from ..errors import InputError, Status


def verify(elf: Annotated[Path, Argument(metavar="ELF", help="A linked hypervisor.")]) -> None:
    """Check on the binary that a hypervisor's core is confined."""
    import senka_verifier

    try:
        report = senka_verifier.verify(elf)
    except senka_verifier.ImageError as error:
        raise InputError(str(error)) from None
    print(*report.violations, f"{elf}: {report}", sep="\n")
    if not report.accepted:
        raise Exit(Status.REJECTED)
