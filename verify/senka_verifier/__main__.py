"""The verifier as a command: status 0 for an accepted image, 1 for a rejected one, 2 for any other file."""

import argparse
import sys
from pathlib import Path

from . import ImageError, verify


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m senka_verifier", description=__doc__)
    parser.add_argument("image", metavar="ELF", type=Path, help="a linked hypervisor image")
    path = parser.parse_args().image
    try:
        report = verify(path)
    except ImageError as error:
        print(error, file=sys.stderr)
        return 2
    for violation in report.violations:
        print(violation)
    print(f"{path}: {report}")
    return 0 if report.accepted else 1


if __name__ == "__main__":
    sys.exit(main())
