"""Prints a command's facts, as tables or as JSON."""

import json
import math
import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .wording import printable

Facts = dict[str, Any]  # plain values, and lists of records, which become tables
MOST_ROWS = 40  # of a table, which then fits on a screen
MOST_ITEMS = 12  # of a list, which then fits on a line or two
PIPED_WIDTH = 120  # characters, where there is no terminal to ask
TITLES = {
    "n_samples": "samples",
    "n_features": "features",
    "n_support": "support vectors",
    "n_weights": "features with a weight",
    "n_labelled": "with a label",
    "n_permutations": "permutations",
    "gap": "duality gap",
    "times_deviation": "weight x deviation",
}


def _plain(value: Any) -> Any:
    """The value in the types that JSON has, which lacks NaN and infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def worded(value: Any) -> str:
    """A value as a table's cell shows it."""
    value = _plain(value)
    if value is None:
        return "-"
    if isinstance(value, list):
        return _worded_list(value)
    if isinstance(value, dict):
        return _worded_list([f"{key}: {worded(item)}" for key, item in value.items()])
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value)


def _worded_list(items: list[Any]) -> str:
    text = ", ".join(map(worded, items[:MOST_ITEMS]))
    if len(items) > MOST_ITEMS:
        text += f" and {len(items) - MOST_ITEMS:,} more"
    return text or "none"


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def title(key: str) -> str:
    return TITLES.get(key, key.replace("_", " ").replace("pvalue", "p-value"))


def _cell(value: Any) -> Text:
    return Text(printable(worded(value)))


def show(facts: Facts, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_plain(facts), allow_nan=False))
        return
    console = Console(highlight=False, width=None if sys.stdout.isatty() else PIPED_WIDTH)
    with console.capture() as capture:
        _tabulate(facts, console)
    text = "\n".join(line.rstrip() for line in capture.get().splitlines())
    encoded = text.encode(console.encoding, "backslashreplace")  # it may lack a name's letters
    print(encoded.decode(console.encoding))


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
