"""Runs an image on the Bochs that meter.patch makes, and reads what the meter prints."""

import re
from collections.abc import Sequence
from pathlib import Path

from senka.lab import bochs
from senka.machine import Machine

from .. import emulator

# For one request: `ticks` end to end, `outside` the guests, `halted`, and VM `exits`.
Cost = dict[str, float]

PATCH = Path(__file__).with_name("meter.patch")
_READING = re.compile(r"^meter (\S+)/(\S+) requests=(\d+) guest=(\d+) outside=(\d+) halted=(\d+) exits=(\d+)$", re.M)


def run(
    image: Path, machine: Machine, *, until: str, settings: Sequence[str] = (), profile: bool = False
) -> emulator.Output:
    program = ["env", *(["METER_PROFILE=1"] if profile else []), str(bochs.build(variant=PATCH) / "bochs-meter")]
    return emulator.run(image, machine, until=rf"io-has-ended \d|{until}", settings=settings, program=program)


def readings(output: emulator.Output) -> str:
    """The meter's lines."""
    if "io-has-ended 0" not in output.serial:
        raise output.failure("the guests did not finish")
    return "".join(re.findall(r"^meter\b.*\n", output.emulator, re.M))


def costs(text: str) -> dict[str, dict[str, Cost]]:
    """By row and device."""
    found: dict[str, dict[str, Cost]] = {}
    for row, device, *numbers in _READING.findall(text):
        requests, guest, outside, halted, exits = map(int, numbers)
        totals = {"ticks": guest + outside + halted, "outside": outside, "halted": halted, "exits": exits}
        found.setdefault(row, {})[device] = {name: total / requests for name, total in totals.items()}
    return found


def per_request(text: str, row: str, kind: str) -> dict[int, float]:
    """A profiled row's ticks for each `address`, or its count of each reason for an `exit`."""
    (requests,) = re.findall(rf"^meter {row}/\S+ requests=(\d+)", text, re.M)
    pairs = re.findall(rf"^meter-{kind} {row}/\S+ (\w+) (\d+)$", text, re.M)
    return {int(key, 16 if kind == "address" else 10): int(total) / int(requests) for key, total in pairs}
