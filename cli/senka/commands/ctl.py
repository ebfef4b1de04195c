import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..console.plain_text import printable
from ..errors import InputError
from ..sizes import UNIT_SIZE, format_size
from .options import Baud
from .table import print_table


class Verb(StrEnum):
    LIST = "list"
    STATS = "stats"
    CONSOLE = "console"
    START = "start"
    STOP = "stop"
    PAUSE = "pause"
    RESUME = "resume"
    REBOOT = "reboot"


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


def _print_list(reply: dict[str, Any]) -> None:
    rows = [
        (
            *(domain[key] for key in ("id", "name", "state", "vcpus")),
            format_size(domain["memory"]),
            domain["weight"],
            "inspectable" if domain["inspectable"] else "protected",
            domain["status"] if domain["state"] == "ended" else "-",
        )
        for domain in reply["domains"]
    ]
    print_table(("id", "name", "state", "vcpus", "memory", "weight", "access", "status"), rows)


def _print_stats(reply: dict[str, Any]) -> None:
    def seconds(ticks: int) -> str:
        return f"{ticks / reply['tsc_hz']:.3f} s"

    def memory(units: int) -> str:
        return format_size(units * UNIT_SIZE)

    print(f"up {seconds(reply['uptime_ticks'])}; CPUs: {int(reply['cpus'])}, at {reply['tsc_hz'] / 1e6:.0f} MHz")
    free = f"{memory(reply['free_units'])} free, {memory(reply['reserved_units'])} reserved"
    print(f"RAM: {free}, {format_size(reply['own_bytes'])} Senka's own")
    rows = [
        (
            *(domain["id"], domain["name"], seconds(domain["cpu_ticks"]), memory(domain["bound_units"])),
            *(domain[key] for key in ("launches", "switches", "exits")),
        )
        for domain in reply["domains"]
    ]
    print_table(("id", "name", "cpu time", "in use", "launches", "switches", "exits"), rows)


def ctl(
    verb: Annotated[Verb, Argument(metavar="VERB", help=f"{', '.join(Verb)}.", case_sensitive=False)],
    name: Annotated[
        str | None, Argument(metavar="[DOMAIN]", help="A name or number; not needed if there is only one.")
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

    if socket and serial:
        raise InputError("give --socket or --serial, not both")
    with through_serial_port(serial, baud) if serial else through_socket(socket) as client:
        if verb in (Verb.LIST, Verb.STATS):
            reply = client.request(verb)
            if name is not None:
                reply["domains"] = [_pick(reply["domains"], name)]
        else:
            domain = _pick(client.request(Verb.LIST)["domains"], name)
            if verb is Verb.CONSOLE:
                client.attach(domain["id"], printable(domain["name"]))
                return
            reply = client.request(f"{verb} {domain['id']}")
    if as_json:
        print(json.dumps(reply))
    elif verb is Verb.LIST:
        _print_list(reply)
    elif verb is Verb.STATS:
        _print_stats(reply)
