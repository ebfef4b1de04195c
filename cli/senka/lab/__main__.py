"""The lab's command line, for make: python3 -m senka.lab VERB."""

import argparse
import signal
import sys

from . import LabError, bochs, debian, ensure, host, root, wrapper


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m senka.lab", description="Set up Senka's tools.")
    verbs = parser.add_subparsers(required=True)

    verb = verbs.add_parser("host", help="check that the host has what `make` needs")
    verb.set_defaults(action=lambda _: host.install(host.missing_packages() + host.missing_python_packages()))
    verb = verbs.add_parser("ensure", help="make the tools and the emulator, unless the cache has them")
    verb.set_defaults(action=lambda _: ensure())
    verb = verbs.add_parser("root", help="print the folder of the Debian 13 root")
    verb.set_defaults(action=lambda _: print(root()))
    verb = verbs.add_parser("wrapper", help="print a shell script that runs a command in the lab")
    verb.set_defaults(action=lambda _: print(wrapper.script(), end=""))
    verb = verbs.add_parser("debugger", help="print the path of a Bochs that has the debugger")
    verb.set_defaults(action=lambda _: print(bochs.build(debugger=True) / "bochs-debugger"))

    verb = verbs.add_parser("source", help="print the folder of a source package's upstream tree")
    verb.add_argument("package")
    verb.set_defaults(action=lambda given: print(debian.source(given.package)))

    suite = argparse.ArgumentParser(add_help=False)
    suite.add_argument("--suite", choices=[debian.DEFAULT_SUITE, "bookworm"], default=debian.DEFAULT_SUITE)

    verb = verbs.add_parser("kernel", parents=[suite], help="print a folder that has a kernel and its modules")
    verb.add_argument("flavour", help="such as amd64 or cloud-amd64")
    verb.set_defaults(action=lambda given: print(debian.kernel(given.flavour, suite=given.suite)))

    verb = verbs.add_parser("extract", parents=[suite], help="print a folder that has these packages unpacked")
    verb.add_argument("name", help="a name for the folder")
    verb.add_argument("packages", nargs="+", help="package names or apt patterns")
    verb.add_argument("--dependencies", action="store_true", help="also unpack all that they depend on")
    verb.set_defaults(
        action=lambda given: print(
            debian.extract(given.name, given.packages, dependencies=given.dependencies, suite=given.suite)
        )
    )
    return parser


def main() -> None:
    given = _parser().parse_args()
    try:
        given.action(given)
    except (LabError, OSError) as error:
        sys.exit(f"lab: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
