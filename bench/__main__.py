"""The command line behind `make profile` and `make bench-senka`."""

import argparse
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

from senka.errors import SenkaError
from senka.lab import LabError

from . import micro, profile, trace
from .on_senka import Senka
from .rows import ROWS, Row, jobs_for


def _rows(text: str) -> list[Row]:
    if unknown := [name for name in text.split(",") if name not in ROWS and text != "all"]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not `all` or one of {', '.join(ROWS)}")
    return [row for row in ROWS.values() if text == "all" or row.name in text.split(",")]


def _profile(given: argparse.Namespace) -> None:
    build = Senka(hardened=not given.plain, apicv=not given.without_apicv)
    for job, rows in jobs_for(given.rows).items():
        for name, steps in trace.trace_rows(build, job, rows).items():
            places = profile.locate(build.elf, steps)
            print(f"\n== {name} on {build.elf.name}{'' if build.apicv else ' without APICv'}")
            print(*(profile.listing(steps, places) if given.list else ()), *profile.folded(steps, places), sep="\n")


def _senka(given: argparse.Namespace) -> None:
    builds = [Senka(hardened, apicv) for apicv in (True, False) for hardened in (True, False)]
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda b: micro.measure(b, [r for r in given.rows if b.apicv or r.interrupts]), builds))
    print(f"{'row':16}  target hardened    plain  no APICv    plain")
    for row in given.rows:
        miss = "MISS" if row.target and found[0][row.name] > row.target else ""
        print(f"{row.name:16}{row.target or '':8}", *(f"{each.get(row.name, ''):8}" for each in found), miss)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench")
    verbs = parser.add_subparsers(required=True)
    verb = verbs.add_parser("profile", help="trace one operation of each row")
    verb.add_argument("rows", type=_rows)
    verb.add_argument("--plain", action="store_true")
    verb.add_argument("--without-apicv", action="store_true")
    verb.add_argument("--list", action="store_true", help="also list each instruction")
    verb.set_defaults(action=_profile)
    verb = verbs.add_parser("senka")
    verb.add_argument("rows", type=_rows)
    verb.set_defaults(action=_senka)
    return parser


def main() -> None:
    given = _parser().parse_args()
    try:
        given.action(given)
    except (SenkaError, LabError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
