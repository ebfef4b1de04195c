"""system.toml: its keys, and what is said about a file that gets them wrong."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from .bundle_format import LAUNCH_ADDRESS_LIMIT, SVA_MAX_CPUS, SVA_MAX_DOMAINS, SVA_MAX_VCPUS, SVA_NAME_SIZE
from .errors import InputError
from .launch.platform import HIGH_RAM_BASE, LOW_RAM_LIMIT
from .sizes import MIB, format_size, parse_size

MAX_DOMAINS = SVA_MAX_DOMAINS - 1  # one is the control domain
MAX_DOMAIN_MEMORY = LAUNCH_ADDRESS_LIMIT - (HIGH_RAM_BASE - LOW_RAM_LIMIT)
MAX_WEIGHT = 10_000
MAX_FILE_SIZE = MIB

_NAME = rf"[A-Za-z0-9][A-Za-z0-9._-]{{0,{SVA_NAME_SIZE - 2}}}"
_ABSENT_FEATURES = {"disk": "disks", "net": "networks", "pci": "PCI pass-through"}


def _unquoted(value: object) -> object:
    """Sizes need quotes, so people put them around plain numbers too."""
    return int(value) if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value) else value


_Number = Annotated[int, BeforeValidator(_unquoted)]


class Domain(BaseModel):
    """Each description completes "write ...", as the fix for a value that is missing or wrong."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    name: str = Field(
        pattern=f"^{_NAME}$",
        description=f'a letter or digit and up to {SVA_NAME_SIZE - 2} more of those or ".-_", as in name = "web"',
    )
    kernel: Path = Field(description='a path in quotes, as in kernel = "vmlinuz"')
    initrd: Path | None = Field(None, description='a path in quotes, as in initrd = "initrd.img"')
    cmdline: str = Field("", pattern=r"^[^\x00]*$", description='text without NUL, as in cmdline = "console=ttyS0"')
    memory: int = Field(description='a size with a unit, as in memory = "256M"')
    vcpus: _Number = Field(1, ge=1, le=SVA_MAX_VCPUS, description=f"a whole number from 1 to {SVA_MAX_VCPUS}")
    weight: _Number = Field(1, ge=1, le=MAX_WEIGHT, description=f"a whole number from 1 to {MAX_WEIGHT}")
    cpus: list[Annotated[_Number, Field(ge=0, lt=SVA_MAX_CPUS)]] | None = Field(
        None, min_length=1, description=f"a list of CPU numbers from 0 to {SVA_MAX_CPUS - 1}, as in cpus = [0, 1]"
    )
    page_size: Literal["2M", "4K"] = Field("2M", description='"2M" or "4K"')
    inspectable: bool = Field(False, description="true or false, without quotes")
    overcommit: bool = Field(False, description="true or false, without quotes")
    console: Literal["serial", "virtio"] | None = Field(None, description='"serial" or "virtio"')

    @property
    def has_virtio_console(self) -> bool:
        """Unless the file says, input goes where Linux will read it: to the last console on its command line."""
        named = re.findall(r"(?:^|\s)console=(\w+)", re.split(r"(?:^|\s)--(?:\s|$)", self.cmdline)[0])
        return self.console == "virtio" if self.console else named[-1:] == ["hvc0"]

    @field_validator("kernel", "initrd", mode="before")
    @classmethod
    def _beside_the_file(cls, value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str) or not value or "\0" in value:
            return value
        folder = info.context["folder"] if info.context else Path()
        return Path(value).expanduser() if value.startswith("~/") else folder / value

    @field_validator("memory", mode="before")
    @classmethod
    def _in_bytes(cls, value: object) -> int:
        size = parse_size(str(value))
        if size > MAX_DOMAIN_MEMORY:
            raise ValueError(
                f'{value} is more than a domain can have; write at most "{format_size(MAX_DOMAIN_MEMORY)}"'
            )
        return size

    @field_validator("page_size", mode="before")
    @classmethod
    def _in_any_spelling(cls, value: object) -> object:
        return re.sub(r"\s|I?B$", "", value.upper()) if isinstance(value, str) else value


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    version: int = Field(1, ge=1, le=1, description="1, the only format that this Senka reads")
    domain: list[Domain] = Field(
        min_length=1, max_length=MAX_DOMAINS, description=f"from 1 to {MAX_DOMAINS} tables, each headed [[domain]]"
    )


def _unknown_key(key: str, model: type[BaseModel]) -> str:
    if key in _ABSENT_FEATURES:
        return f"this version of Senka has no {_ABSENT_FEATURES[key]}; remove it"
    if model is _File and key in Domain.model_fields:
        return "belongs to a domain; put the line [[domain]] above it"
    if similar := difflib.get_close_matches(key.lower(), model.model_fields, n=1):
        return f"unknown key; did you mean {similar[0]}?"
    return f"unknown key; remove it, or use one of {', '.join(model.model_fields)}"


def _explain(error: ErrorDetails, document: dict[str, Any]) -> str:
    model: type[BaseModel]
    match error["loc"]:
        case ("domain", int(index), key, *_):
            name = document["domain"][index].get("name")
            label = f'"{name}"' if isinstance(name, str) and re.fullmatch(_NAME, name) else index + 1
            model, place = Domain, f"domain {label}: "
        case location:
            model, place, key = _File, "", location[0]
    key = str(key)
    match error["type"]:
        case "extra_forbidden":
            problem = _unknown_key(key, model)
        case "value_error":
            problem = str(error["ctx"]["error"])
        case kind:
            problem = f"{'missing' if kind == 'missing' else 'not valid'}; write {model.model_fields[key].description}"
    return f"{place}{key if key.isidentifier() else repr(key)}: {problem}"


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_SIZE + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a system.toml") from None
    if len(content) > MAX_FILE_SIZE:
        raise InputError(f"{path}: larger than {format_size(MAX_FILE_SIZE)}; give the path of a system.toml")
    try:
        text = content.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; give the path of a system.toml, saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        where = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(where[1]) - 1].strip() if where else ""
        quoted = f" in {line[:80]!r}" if line else ""
        unquoted = "=" in line and line.count('"') < 2
        hint = '; sizes, names and paths go in straight quotes, as in memory = "256M"' if unquoted else ""
        raise InputError(f"{path}: not valid TOML: {error}{quoted}{hint}") from None


def read_domains(path: Path) -> list[Domain]:
    document = _parse(path)
    try:
        domains = _File.model_validate(document, context={"folder": path.parent}).domain
    except ValidationError as failure:
        # A misspelt key is also a missing one, and the spelling is the cause.
        first = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise InputError(f"{path}: {_explain(first, document)}") from None
    names = [domain.name for domain in domains]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'{path}: domain "{name}": name: used twice; give each domain its own')
    return domains
