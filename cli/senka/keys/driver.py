"""[driver]"""

from typing import Annotated, Literal

from pydantic import Field

from ..bundle_format import SVA_MAX_CPUS, SVA_MAX_VCPUS
from . import Flag, Number, Table


class Driver(Table):
    """`pci`, `memory` and `cpus` are checked as a domain's are."""

    pci: list[str] | None = Field(None, description='a list of devices, as in pci = ["0000:03:00.0", "network"]')
    ports: list[Literal["ata0", "ata1", "ne2000"]] = Field([], description='a list of "ata0", "ata1" and "ne2000"')
    memory: str = Field("256M", description='a size with a unit, as in memory = "512M"')
    vcpus: Number = Field(1, ge=1, le=SVA_MAX_VCPUS, description=f"a whole number from 1 to {SVA_MAX_VCPUS}")
    shell: Flag = False
    cpus: list[Annotated[Number, Field(ge=0, lt=SVA_MAX_CPUS)]] | None = Field(
        None, min_length=1, description=f"a list of CPU numbers from 0 to {SVA_MAX_CPUS - 1}, as in cpus = [0]"
    )
