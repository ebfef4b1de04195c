"""Tells each domain's core which hypapps it runs, and with what settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..apps.layout import (
    DEBUG_STREAM,
    HYPAPP_COPIES_ADDRESS,
    HYPAPP_COPIES_SIZE,
    HYPAPP_PLAN_ADDRESS,
    TRACE_STREAM,
    HypappChoice,
    HypappPlan,
    HypappSetting,
)
from ..bundle_format import SvaRange
from ..config import Domain
from ..errors import SettingError
from ..launch.kernel import LoadedKernel
from ..platform import ACPI_TABLES
from ..regions import Regions
from ..streams import StreamEnd, Streams

DEBUGGER = "debugger"
GUARD = "guard"
TRACER = "trace"


@dataclass(frozen=True)
class Readers:
    """Who will be at the host's end from the start, for the domains to wait for."""

    tracer: bool = False
    gdb: bool = False


NOBODY = Readers()


def _choice(name: str, settings: Mapping[str, int], stream: StreamEnd | None = None) -> HypappChoice:
    pairs = tuple(HypappSetting(key.encode(), value) for key, value in settings.items())
    return HypappChoice(name.encode(), stream or StreamEnd(), pairs)


def _choices(number: int, domain: Domain, streams: Streams, readers: Readers) -> list[HypappChoice]:
    choices = [
        _choice(TRACER, {"wait": readers.tracer and bool(app.file)}, streams.add(number, TRACE_STREAM))
        if app.name == TRACER
        else _choice(app.name, app.settings)
        for app in domain.app
    ]
    if domain.inspectable:
        choices.append(_choice(DEBUGGER, {"gdb": readers.gdb and number == 1}, streams.add(number, DEBUG_STREAM)))
    return choices


def _image(kernel: LoadedKernel) -> tuple[SvaRange, ...]:
    """The ACPI tables are made later, and lie within one unit."""
    return (SvaRange(ACPI_TABLES, 1), *(SvaRange(part.address, len(part.data)) for part in kernel.memory.segments))


def _check(domains: Sequence[Domain], readers: Readers) -> None:
    if readers.gdb and not domains[0].inspectable:
        problem = "--gdb cannot debug a protected domain; write inspectable = true, which gives up its protection"
        raise SettingError("inspectable", problem, domains[0].name)
    if readers.gdb and any(app.name == GUARD for app in domains[0].app):
        raise SettingError("app", "--gdb and the guard both step the guest; leave out one of them", domains[0].name)
    files = [app.file.resolve() for domain in domains for app in domain.app if app.file]
    for domain in domains:
        names = [app.name for app in domain.app]
        for app in domain.app:
            if app.name == DEBUGGER:
                raise SettingError("app", "every inspectable domain has the debugger; remove it here", domain.name)
            if names.count(app.name) > 1:
                raise SettingError("app", f'"{app.name}" is named twice; remove one', domain.name)
            if app.file and files.count(app.file.resolve()) > 1:
                raise SettingError(f'app "{app.name}": file', "used twice; give each trace its own", domain.name)


def plan_apps(
    domains: Sequence[Domain], kernels: Mapping[str, LoadedKernel], regions: Regions, streams: Streams, readers: Readers
) -> None:
    _check(domains, readers)
    for number, domain in enumerate(domains, 1):
        plan = HypappPlan()
        if choices := _choices(number, domain, streams, readers):
            on_exits = bool(domain.app) or (readers.gdb and number == 1)
            plan = HypappPlan(len(choices), on_exits, _image(kernels[domain.name]), tuple(choices))
        regions.constant(number, bytes(plan), at=HYPAPP_PLAN_ADDRESS)
        if domain.app and domain.page_size == "4K":
            regions.private(number, HYPAPP_COPIES_SIZE, at=HYPAPP_COPIES_ADDRESS)
