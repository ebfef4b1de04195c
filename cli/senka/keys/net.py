"""[[domain.net]]"""

from pydantic import Field

from . import NAME, NAME_RULE, Table

MAX_NETS = 8


class Net(Table):
    switch: str = Field(pattern=f"^{NAME}$", description=f'{NAME_RULE}, as in switch = "lan"')
