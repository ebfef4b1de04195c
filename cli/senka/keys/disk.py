"""[[domain.disk]]"""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from ..sizes import GIB, format_size, parse_size
from . import FilePath, Flag, Table

MAX_DISKS = 12
MAX_WRITE_MEMORY = 64 * GIB  # its map must fit in the core's window


class Disk(Table):
    path: FilePath = Field(description='a path in quotes, as in path = "debian.qcow2"')
    format: Literal["raw", "qcow2"] | None = Field(None, description='"raw" or "qcow2"')
    readonly: Flag = False
    ephemeral: Flag = False
    write_memory: int | None = Field(None, description='a size with a unit, as in write_memory = "256M"')

    @field_validator("write_memory", mode="before")
    @classmethod
    def _in_bytes(cls, value: object) -> int:
        size = parse_size(str(value))
        if size > MAX_WRITE_MEMORY:
            raise ValueError(f'{value} is more than a disk can have; write at most "{format_size(MAX_WRITE_MEMORY)}"')
        return size

    @model_validator(mode="after")
    def _one_fate_for_writes(self) -> Self:
        if self.readonly and self.ephemeral:
            raise ValueError("ephemeral: a readonly disk takes no writes; remove one of the two keys")
        if self.write_memory and not self.ephemeral:
            raise ValueError("write_memory: is for an ephemeral disk; add ephemeral = true, or remove it")
        return self
