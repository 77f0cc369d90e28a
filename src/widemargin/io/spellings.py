"""The ways in which programs spell one label or one sample's name."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from .names import tidy

# A leading zero makes a code, such as 01, and not a number.
_DIGITS = r"[+-]?(?:0|[1-9][0-9]{0,99})"
_INTEGER = re.compile(_DIGITS)
_NUMERAL = re.compile(
    rf"{_DIGITS}(?:\.0*|,0{{1,2}}"  # 1.000 and 1,0; but 1,000 may be a thousand
    r"|[.,][0-9]*[eE][+-]?[0-9]{1,2}"  # 1.5e1
    r"|[eE][+-][0-9]{1,2})?"  # 1e+05
)
_BARE_EXPONENT = re.compile(rf"{_DIGITS}[eE]([0-9]{{1,2}})")  # 1E5: a number, or a plate's well
_VALID_START_IN_R = re.compile(r"[^\W\d_]|\.(?!\d)")
_INVALID_IN_R = re.compile(r"[^\w.]")
_FILE_ENDING = re.compile(
    r"(?i)([._-]?(aligned|sorted(bycoord)?|out|dedup|markdup))*\.(bam|sam|cram)$"
    r"|[._-]?ReadsPerGene\.out\.tab$"
)


def cell(value: Any) -> str:
    return tidy(value.decode() if isinstance(value, bytes) else str(value))


def is_integer(spelling: str) -> bool:
    return bool(_INTEGER.fullmatch(spelling))


def text(value: Any) -> str:
    """One spelling for each label: 1, +1, 1.0 and 1.0e+00 are the same. 01 and 1E5 are names."""
    found = cell(value)
    if found.isdigit() or not _NUMERAL.fullmatch(found):
        return found
    number = Decimal(found.replace(",", "."))  # exact, however long
    return str(int(number)) if number == int(number) else found


def bare_exponent(spelling: str) -> int | None:
    """The 5 of 1E5."""
    found = _BARE_EXPONENT.fullmatch(spelling)
    return int(found[1]) if found else None


def as_number(spelling: str) -> str:
    """As `text`, and 1E5 is 100000."""
    if spelling.isalnum() and (spelling.isdigit() or spelling[0].isalpha()) and spelling.isascii():
        return spelling
    found = text(spelling)
    return found if bare_exponent(found) is None else str(int(Decimal(found)))


def as_in_r(name: str) -> str:
    """What R's make.names leaves of a name: dots for punctuation, and X before a digit."""
    if not _VALID_START_IN_R.match(name):
        name = "X" + name
    return name if name.isalnum() else _INVALID_IN_R.sub(".", name)


def file_stem(name: str) -> str:
    """S1, of bam/S1.sorted.bam."""
    if "." not in name:
        return name
    stem = _FILE_ENDING.sub("", name)
    return name if stem == name else re.split(r"[/\\]", stem)[-1]


def file_folder(name: str) -> str:
    """S1, of star/S1/Aligned.out.bam."""
    if "." not in name:
        return name
    parts = re.split(r"[/\\]", name)
    return parts[-2] if len(parts) > 1 and _FILE_ENDING.search(name) else name


Spelling = Callable[[str], str]
OF_LABELS: tuple[Spelling, ...] = (text, as_number)
OF_SAMPLES: tuple[Spelling, ...] = (
    str.casefold,
    as_number,
    as_in_r,
    file_stem,
    lambda name: as_in_r(file_stem(name)),
    file_folder,
)


def _grouped(names: Iterable[str], spelling: Spelling) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(spelling(name), []).append(name)
    return groups


def matched(
    names: Iterable[str], known: Iterable[str], spellings: Iterable[Spelling]
) -> dict[str, str]:
    """The known name that each name stands for, if there is one.

    An exact match wins. Another spelling counts only where it fits one name on each side.
    """
    names, known = set(names), set(known)
    found = {name: name for name in names & known}
    for spelling in spellings:
        if len(found) == len(names):
            break
        if set(map(spelling, names)).isdisjoint(map(spelling, known)):
            continue
        taken = set(found.values())
        theirs = _grouped(known, spelling)
        for form, own in _grouped(names, spelling).items():
            partners = theirs.get(form, [])
            if len(own) == 1 and len(partners) == 1 and partners[0] not in taken:
                found.setdefault(own[0], partners[0])
    return found
