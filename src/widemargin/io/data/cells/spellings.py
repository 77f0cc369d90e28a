"""The ways in which programs spell one label or one sample's name."""

import re
from collections import Counter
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
_VALID_START_IN_R = re.compile(r"[^\W\d_]|\.(?!\d)")  # a letter, or a dot before no digit
_INVALID_IN_R = re.compile(r"[^\w.]")
_ALIGNMENT_ENDING = re.compile(
    r"(?i)([._-]?(aligned|sorted(bycoord)?|out|dedup|markdup))*\.(bam|sam|cram)$"
    r"|[._-]?ReadsPerGene\.out\.tab$"
)
_TCGA_BARCODE = re.compile(r"(?i)TCGA[-._]\w\w[-._]\w{4}([-._]\d\d[A-Z]?([-._]\w+)*)?")
_SLASH = re.compile(r"[/\\]")


def as_text(value: Any) -> str:
    """A cell of any type as it is written, without stray spaces."""
    return tidy(value.decode() if isinstance(value, bytes) else str(value))


def is_integer(text: str) -> bool:
    return bool(_INTEGER.fullmatch(text))


def canonical(value: Any) -> str:
    """One spelling for each label: 1, +1, 1.0 and 1.0e+00 are the same. 01 and 1E5 are names."""
    text = as_text(value)
    if text.isdigit() or not _NUMERAL.fullmatch(text):
        return text
    number = Decimal(text.replace(",", "."))  # exact, however long
    return str(int(number)) if number == int(number) else text


def bare_exponent(text: str) -> int | None:
    """The 5 of 1E5."""
    match = _BARE_EXPONENT.fullmatch(text)
    return int(match[1]) if match else None


def as_number(text: str) -> str:
    """As `canonical`, and 1E5 is 100000."""
    # Most ids are plain digits or a plain word, and need no further look.
    is_plain = text.isascii() and text.isalnum()
    if is_plain and (text.isdigit() or text[0].isalpha()):
        return text
    spelled = canonical(text)
    if bare_exponent(spelled) is None:
        return spelled
    return str(int(Decimal(spelled)))


def unpadded(name: str) -> str:
    """7, of 007. A spreadsheet drops those zeros from whichever file it has opened."""
    return (name.lstrip("0") or "0") if name.isdecimal() else name


def as_in_r(name: str) -> str:
    """What R's make.names leaves of a name: dots for punctuation, and X before a digit."""
    if not _VALID_START_IN_R.match(name):
        name = "X" + name
    return name if name.isalnum() else _INVALID_IN_R.sub(".", name)


def unpadded_as_in_r(name: str) -> str:
    return unpadded(name.removeprefix("X")) if name.removeprefix("X").isdecimal() else name


def _is_alignment_file(name: str) -> bool:
    return "." in name and _ALIGNMENT_ENDING.search(name) is not None


def file_stem(name: str) -> str:
    """S1, of bam/S1.sorted.bam."""
    if not _is_alignment_file(name):
        return name
    without_ending = _ALIGNMENT_ENDING.sub("", name)
    return _SLASH.split(without_ending)[-1]


def file_stem_as_in_r(name: str) -> str:
    return as_in_r(file_stem(name))


def file_folder(name: str) -> str:
    """S1, of star/S1/Aligned.out.bam."""
    if not _is_alignment_file(name):
        return name
    folders = _SLASH.split(name)[:-1]
    return folders[-1] if folders else name


Spelling = Callable[[str], str]
# Each is in order, from the closest to the loosest.
LABEL_SPELLINGS: tuple[Spelling, ...] = (as_text, canonical, as_number)
SAMPLE_SPELLINGS: tuple[Spelling, ...] = (
    str.casefold,
    as_number,
    unpadded,
    as_in_r,
    unpadded_as_in_r,
    file_stem,
    file_stem_as_in_r,
    file_folder,
)


def _by_spelling(names: set[str], spelling: Spelling) -> dict[str, str]:
    """Each name under its spelling, unless it shares that with another."""
    spelled = {name: spelling(name) for name in names}
    counts = Counter(spelled.values())
    return {text: name for name, text in spelled.items() if counts[text] == 1}


def _barcodes(names: Iterable[str]) -> dict[str, str]:
    """TCGA's among these, each in one spelling."""
    found = filter(_TCGA_BARCODE.fullmatch, names)
    return {name: re.sub("[._]", "-", name.upper()) for name in found}


def _beginnings(longer: dict[str, str], shorter: dict[str, str]) -> list[tuple[str, str]]:
    """The pairs of barcodes in which one goes on from the other, as a sample's from a patient's."""
    name_of = {barcode: name for name, barcode in shorter.items()}
    lengths = set(map(len, name_of))
    return [
        (name, name_of[barcode[:length]])
        for name, barcode in longer.items()
        for length in lengths
        if length < len(barcode) and barcode[:length] in name_of
    ]


def _matched_barcodes(names: set[str], known: set[str]) -> dict[str, str]:
    """A patient with a tumour's sample and a normal one matches neither."""
    own, theirs = _barcodes(names), _barcodes(known)
    pairs = _beginnings(own, theirs) + [pair[::-1] for pair in _beginnings(theirs, own)]
    n_partners = Counter(name for name, _ in pairs)
    n_claims = Counter(partner for _, partner in pairs)
    return {name: partner for name, partner in pairs if n_partners[name] == n_claims[partner] == 1}


def matched(
    names: Iterable[str], known: Iterable[str], spellings: Iterable[Spelling]
) -> dict[str, str]:
    """The known name that each name stands for, if there is one.

    An exact match wins. Another spelling counts only where it fits one name on each side.
    """
    names = set(names)
    known = set(known)
    partners = {name: name for name in names & known}
    for spelling in spellings:
        if len(partners) == len(names):
            break
        # Most spellings match nothing, which is quicker to see than to group the names.
        if set(map(spelling, names)).isdisjoint(map(spelling, known)):
            continue
        taken = set(partners.values())
        theirs = _by_spelling(known, spelling)
        for spelled, name in _by_spelling(names, spelling).items():
            if spelled in theirs and theirs[spelled] not in taken:
                partners.setdefault(name, theirs[spelled])
    unmatched = names - partners.keys()
    if not unmatched:
        return partners
    return partners | _matched_barcodes(unmatched, known - set(partners.values()))
