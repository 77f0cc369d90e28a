"""Prints a command's facts, as tables or as JSON."""

import json
import math
import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .wrapper import printable

Facts = dict[str, Any]  # plain values, and lists of records, which become tables
MOST_ROWS = 40
TITLES = {
    "n_samples": "samples",
    "n_features": "features",
    "n_support": "support vectors",
    "n_labelled": "with a label",
    "n_permutations": "permutations",
    "gap": "duality gap",
    "times_deviation": "weight x deviation",
}


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def worded(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, list):
        more = f" and {len(value) - 12:,} more" * (len(value) > 12)
        return ", ".join(map(worded, value[:12])) + more or "none"
    if isinstance(value, dict):
        return worded([f"{key}: {worded(item)}" for key, item in value.items()])
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def title(key: str) -> str:
    return TITLES.get(key, key.replace("_", " ").replace("pvalue", "p-value"))


def _cell(value: Any) -> Text:
    return Text(printable(worded(value)))


def show(facts: Facts, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_plain(facts), allow_nan=False))
        return
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
    with console.capture() as capture:
        _tabulate(facts, console)
    text = "\n".join(line.rstrip() for line in capture.get().splitlines())
    print(text.encode(console.encoding, "backslashreplace").decode(console.encoding))


def _tabulate(facts: Facts, console: Console) -> None:
    single = Table.grid(padding=(0, 2))
    single.add_column(style="bold")
    single.add_column(overflow="fold")
    for key, value in facts.items():
        if not is_table(value):
            single.add_row(title(key), _cell(value))
    console.print(single)
    for key, records in facts.items():
        if is_table(records):
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for name in records[0]:
                table.add_column(title(name), overflow="fold")
            for record in records[:MOST_ROWS]:
                table.add_row(*map(_cell, record.values()))
            console.print(f"\n{title(key).capitalize()}", style="bold")
            console.print(table)
            if len(records) > MOST_ROWS:
                console.print(f"and {len(records) - MOST_ROWS:,} more, which --json lists")
