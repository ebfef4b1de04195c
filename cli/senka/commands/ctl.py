import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..console.plain_text import printable
from ..errors import InputError
from .options import Baud
from .replies import print_list, print_security, print_stats

if TYPE_CHECKING:
    from ..console.client import Client


class Verb(StrEnum):
    LIST = "list"
    STATS = "stats"
    SECURITY = "security"
    CONSOLE = "console"
    START = "start"
    STOP = "stop"
    PAUSE = "pause"
    RESUME = "resume"
    REBOOT = "reboot"
    HOST_POWEROFF = "host-poweroff"
    HOST_REBOOT = "host-reboot"
    DUMP = "dump"
    TRACE = "trace"


REPORTS = {Verb.LIST: print_list, Verb.STATS: print_stats, Verb.SECURITY: print_security}
SUFFIXES = {Verb.DUMP: ".core", Verb.TRACE: ".json"}


def _pick(domains: list[dict[str, Any]], name: str | None) -> dict[str, Any]:
    if name is None and len(domains) == 1:
        return domains[0]
    # A name wins over a number, since a name may be all digits.
    for key in ("name", "id"):
        for domain in domains:
            if str(domain[key]) == name:
                return domain
    problem = "name a domain" if name is None else f"there is no domain {name!r}"
    raise InputError(f"{problem}; this system has {printable(', '.join(domain['name'] for domain in domains))}")


def _write_file(client: "Client", verb: Verb, name: str | None, file: Path | None) -> Path:
    from ..apps import verbs

    domains = client.request(Verb.LIST)["domains"]
    # The only domain needs no name, so a lone word that looks like a path is the file.
    if name and not file and len(domains) == 1 and name != domains[0]["name"] and {".", "/"} & set(name):
        file, name = Path(name), None
    domain = _pick(domains, name)
    file = file or Path(Path(domain["name"]).name + SUFFIXES[verb])
    (verbs.dump if verb is Verb.DUMP else verbs.trace)(client, domain, file)
    return file


def ctl(
    verb: Annotated[Verb, Argument(metavar="VERB", help=f"{', '.join(Verb)}.", case_sensitive=False)],
    name: Annotated[
        str | None, Argument(metavar="[DOMAIN]", help="A name or number; not needed if there is only one.")
    ] = None,
    file: Annotated[
        Path | None,
        Argument(metavar="[FILE]", help="What dump or trace writes.", show_default="DOMAIN.core, DOMAIN.json"),
    ] = None,
    socket: Annotated[
        Path | None, Option(metavar="PATH", help="Of a `senka run`.", show_default="the one that is running")
    ] = None,
    serial: Annotated[Path | None, Option(metavar="DEVICE", help="A serial port wired to Senka's machine.")] = None,
    baud: Baud = 115200,
    as_json: Annotated[bool, Option("--json", help="Print the reply as JSON.")] = False,
) -> None:
    """Manage a running system."""
    from ..console.client import through_serial_port, through_socket

    if file and verb not in SUFFIXES:
        raise InputError(f"{verb} takes no file; remove {file}")
    if socket and serial:
        raise InputError("give --socket or --serial, not both")
    whole_machine = verb in (Verb.HOST_POWEROFF, Verb.HOST_REBOOT)
    if whole_machine and name is not None:
        raise InputError(f"{verb} stops every domain, so it takes no name; for one, use stop or reboot")
    with through_serial_port(serial, baud) if serial else through_socket(socket) as client:
        if verb in REPORTS or whole_machine:
            reply = client.request(verb)
            if name is not None:
                reply["domains"] = [_pick(reply["domains"], name)]
        elif verb in SUFFIXES:
            reply = {"file": str(_write_file(client, verb, name, file))}
        else:
            domain = _pick(client.request(Verb.LIST)["domains"], name)
            if verb is Verb.CONSOLE:
                client.attach(domain["id"], printable(domain["name"]))
                return
            reply = client.request(f"{verb} {domain['id']}")
    if as_json:
        print(json.dumps(reply))
    elif verb in REPORTS:
        REPORTS[verb](reply)
