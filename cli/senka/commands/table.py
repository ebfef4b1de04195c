"""Tables on standard output."""

from collections.abc import Iterable, Sequence

from ..console.plain_text import printable

# Never narrower than its contents: a cut name or number is useless, above all in a pipe.
UNLIMITED_WIDTH = 10_000


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*(heading.upper() for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    Console(width=UNLIMITED_WIDTH, markup=False, emoji=False, highlight=False).print(table)
