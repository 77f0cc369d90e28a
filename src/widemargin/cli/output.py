"""Prints a command's facts."""

from . import display


def show(facts: display.Facts, as_json: bool) -> None:
    if as_json:
        print(display.as_json(facts))
        return
    from .tables import print_tables  # whose library is slow to load

    print_tables(facts)
