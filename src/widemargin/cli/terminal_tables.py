"""A command's facts as tables, for a terminal."""

import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .wording import Facts, printable, title, worded

MOST_ROWS = 40  # of a table, which then fits on a screen
PIPED_WIDTH = 120  # characters, where there is no terminal to ask


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _cell(value: Any) -> Text:
    return Text(printable(worded(value)))


def _tabulate(facts: Facts, console: Console) -> None:
    single_values = Table.grid(padding=(0, 2))
    single_values.add_column(style="bold")
    single_values.add_column(overflow="fold")
    for key, value in facts.items():
        if not _is_table(value):
            single_values.add_row(title(key), _cell(value))
    console.print(single_values)
    for key, value in facts.items():
        if _is_table(value):
            _print_records(title(key).capitalize(), value, console)


def _print_records(heading: str, records: list[Facts], console: Console) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in records[0]:
        table.add_column(title(name), overflow="fold")
    for record in records[:MOST_ROWS]:
        table.add_row(*map(_cell, record.values()))
    console.print(f"\n{heading}", style="bold")
    console.print(table)
    if len(records) > MOST_ROWS:
        console.print(f"and {len(records) - MOST_ROWS:,} more, which --json lists")


def print_tables(facts: Facts) -> None:
    console = Console(highlight=False, width=None if sys.stdout.isatty() else PIPED_WIDTH)
    with console.capture() as capture:
        _tabulate(facts, console)
    text = "\n".join(line.rstrip() for line in capture.get().splitlines())
    encoded = text.encode(console.encoding, "backslashreplace")  # it may lack a name's letters
    print(encoded.decode(console.encoding))
