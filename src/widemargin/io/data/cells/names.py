"""Finding a column by a name that a person typed, and what a name says of its column."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from ...messages import InputError, listed

# The names that pandas, R and readr give to a saved index.
_SAVED_INDEX = re.compile(r"(?i:|#|index|level_0|unnamed: 0(\.\d+)?|__index_level_\d+__|\.\.\.1)")
_UNIT = r"(row|sample|subject|patient|participant|record|case)"
_ID = re.compile(
    r"(?i:name|nr|no\.?|mrn|barcode|accession"
    r"|(.*[\W_])?id|id[\W_].*"  # id, patient_id, id_visit
    rf"|{_UNIT}[\W_]?(id|no|nr|number|name)?)"
    r"|.*[a-z]I[dD]"  # PatientID
)
# Names that only suggest an id, and count only if the values are mostly different.
_KEY = re.compile(r"(?i)(e|i|p|s|pt|uu|subj|usubj)id|run|key|code|donor|specimen|individual|animal")
# Who a row is of. Such a column is an id even if its values repeat, as they do for visits.
_WHO = r"subj|subject|patient|participant|person|donor|individual|animal|mouse"
_SUBJECT = re.compile(
    rf"(?i:(e|i|p|pt|usubj)id|{_WHO}"
    rf"|(.*[\W_])?({_WHO}|case)[\W_]?(id|no|nr|number|name|code|barcode))"
)
_COVARIATE = re.compile(
    r"(?i)(.*[\W_])?(age|sex|gender|weight|height|bmi|dose|score|years?|months?|days?|time|count)"
    r"([\W_].*)?"
)
# Ensembl's and RefSeq's ids, whose version after the point changes with each annotation.
_VERSIONED_ID = re.compile(r"\b(ens[a-z]+\d{11}|[nx][mrp]_\d{6,9})\.\d+")
_NUMBER_LIKE = re.compile(r"[-+.,\deE]+")


def tidy(text: str) -> str:
    """With one encoding of each accent, and single spaces between the words."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """Tidy, and in lower case."""
    return tidy(text).casefold()


def has_any(cells: Iterable[str], folded_names: Collection[str]) -> bool:
    return bool(folded_names) and any(folded(cell) in folded_names for cell in cells)


def uncommented(name: str) -> str:
    """A name without the # that may open a header."""
    return name.removeprefix("#").strip() or name


def plain_name(name: str) -> str:
    """The form in which two columns' names are compared."""
    plain = uncommented(folded(name))
    return _VERSIONED_ID.sub(r"\1", plain) if "." in plain else plain


def sounds_like_a_saved_index(name: str) -> bool:
    return bool(_SAVED_INDEX.fullmatch(name))


def sounds_like_an_id(name: str) -> bool:
    return sounds_like_a_saved_index(name) or bool(_ID.fullmatch(name))


def sounds_like_a_subject(name: str) -> bool:
    return bool(_SUBJECT.fullmatch(name))


def sounds_like_a_key(name: str) -> bool:
    """Its name is an id's, or at least suggests one."""
    return sounds_like_an_id(name) or bool(_KEY.fullmatch(name))


def sounds_like_a_covariate(name: str) -> bool:
    return bool(_COVARIATE.fullmatch(name)) and not sounds_like_an_id(name)


def quoted(name: str) -> str:
    """A column, as a message calls it."""
    return repr(name) if name else "the unnamed column"


def column_by_number(name: str, n_columns: int) -> int | None:
    """The position of the column that a number names: 1 the first, and -1 the last."""
    if not re.fullmatch(r"-?\d+", name):
        return None
    number = int(name)
    if number == 0 or abs(number) > n_columns:
        return None
    return number - 1 if number > 0 else n_columns + number


def lacks_features(lacking: Sequence[str], n_features: int) -> str:
    return (
        f"It lacks {len(lacking):,} of the model's {n_features:,} features: "
        f"{listed(lacking, most=20)}."
    )


def positions_by_name(names: Iterable[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(name, []).append(position)
    return positions


class Names:
    """Finds the positions of a name in a list, such as a header.

    An exact match wins. Failing that, letter case, a header's opening # and the version of a gene's
    id do not count.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        return positions_by_name(map(tidy, self.names))

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        return positions_by_name(map(plain_name, self.names))

    def matches(self, name: str) -> list[int]:
        return self._exact.get(tidy(name)) or self._loose.get(plain_name(name), [])

    def refuse_repeated(self, positions: Iterable[int]) -> None:
        """It is an error if one of these columns shares its name with another."""
        if len(self._exact) < len(self.names):
            for position in positions:
                self.find(self.names[position])

    def has_all(self, names: Sequence[str]) -> bool:
        """Some names are given, and each of them is here."""
        return bool(names) and all(self.matches(name) for name in names)

    def id_matches(self, name: str) -> list[int]:
        """An unnamed column of ids also answers to what R, pandas and the predictions call it."""
        if name in ("id", "X") or sounds_like_a_saved_index(name):
            return self.matches(name) or self.matches("")
        return self.matches(name)

    def find_all(self, name: str, kind: str = "column") -> list[int]:
        """Every position of a name. It is an error if there is none."""
        positions = self.matches(name)
        if positions:
            return positions
        message = f"There is no {kind} {name!r}, only {listed(self.names) or 'features'}."
        all_but_last = self.names[:-1]  # which may be a label
        if all_but_last and all(map(_NUMBER_LIKE.fullmatch, all_but_last)):
            message += " If the file has no header, pass --header-row 0."
        raise InputError(message)

    def find(self, name: str, kind: str = "column") -> int:
        """The one position of a name. It is an error if there is none, or several."""
        positions = self.find_all(name, kind)
        if len(positions) > 1:
            numbers = listed([position + 1 for position in positions])
            raise InputError(
                f"{name!r} names more than one {kind} (numbers {numbers}). "
                "Give each a name of its own."
            )
        return positions[0]

    def as_written(self, name: str, kind: str = "column") -> str:
        """As `find`, but gives the list's own spelling of the name."""
        return self.names[self.find(name, kind)]

    def lacking(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if not self.matches(name)]
