"""Applies all rules to an image."""

from pathlib import Path

from .encodings import check_encodings
from .flow import FunctionCheck
from .functions import divide
from .hooks import Hooks
from .image import load
from .labels import check_label_bytes
from .layout import check_layout
from .report import Report


def verify(path: Path) -> Report:
    """Raises ImageError if the file is no Senka image."""
    image = load(path)
    division = divide(image)
    violations = [*check_layout(image), *division.violations]
    hooks = Hooks(image)
    callees = image.gates.union(division.functions)
    demanded_labels: set[int] = set()
    instructions = 0
    for function in division.functions.values():
        check = FunctionCheck(image, function, callees, hooks)
        violations += check.violations
        demanded_labels |= check.demanded_labels
        instructions += len(check.instructions)
    violations += check_label_bytes(image, demanded_labels, division.labelled)
    reported = {violation.address for violation in violations}
    violations += (violation for violation in check_encodings(image) if violation.address not in reported)
    violations.sort(key=lambda violation: violation.address)
    return Report(tuple(violations), len(division.functions), instructions)
