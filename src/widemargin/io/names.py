"""Finding a column by a name that a person typed, and what a name says of its column."""

import re
import unicodedata
from collections.abc import Sequence

from .request import InputError, listed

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
_COVARIATE = re.compile(
    r"(?i)(.*[\W_])?(age|sex|gender|weight|height|bmi|dose|score|years?|months?|days?|time|count)"
    r"([\W_].*)?"
)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    return tidy(text).casefold()


def uncommented(name: str) -> str:
    """A name without the # that may open a header."""
    return name.removeprefix("#").strip() or name


def sounds_like_a_saved_index(name: str) -> bool:
    return bool(_SAVED_INDEX.fullmatch(name))


def sounds_like_an_id(name: str) -> bool:
    return sounds_like_a_saved_index(name) or bool(_ID.fullmatch(name))


def sounds_like_a_key(name: str) -> bool:
    return sounds_like_an_id(name) or bool(_KEY.fullmatch(name))


def sounds_like_a_covariate(name: str) -> bool:
    return bool(_COVARIATE.fullmatch(name)) and not sounds_like_an_id(name)


def quoted(name: str) -> str:
    """A column, as a message calls it."""
    return repr(name) if name else "the unnamed column"


class Names:
    """An exact match wins. Failing that, letter case and a header's opening # do not count."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            self._exact.setdefault(tidy(name), []).append(place)
            self._loose.setdefault(uncommented(folded(name)), []).append(place)

    def matches(self, name: str) -> list[int]:
        return self._exact.get(tidy(name)) or self._loose.get(uncommented(folded(name)), [])

    def id_matches(self, name: str) -> list[int]:
        """An unnamed column of ids also answers to what R, pandas and the predictions call it."""
        if self.matches(name):
            return self.matches(name)
        if name in ("id", "X") or sounds_like_a_saved_index(name):
            return self.matches("")
        return []

    def find(self, name: str, kind: str = "column") -> int:
        places = self.matches(name)
        if not places:
            message = f"There is no {kind} {name!r}, only {listed(self.names) or 'features'}."
            leading = self.names[:-1]
            if leading and all(re.fullmatch(r"[-+.,\deE]+", own) for own in leading):
                message += " If the file has no header, pass --header-row 0."
            raise InputError(message)
        if len(places) > 1:
            raise InputError(
                f"{name!r} names more than one {kind} (numbers {listed([p + 1 for p in places])}). "
                "Give each a name of its own."
            )
        return places[0]

    def find_all(self, name: str) -> list[int]:
        """Every column of this name, of which there must be one or more."""
        return self.matches(name) or [self.find(name)]
