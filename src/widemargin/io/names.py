"""Finding a column by a name that a person typed."""

import re
import unicodedata
from collections.abc import Sequence

from .request import InputError, listed

_ID = re.compile(
    r"(?i:|#|index|name|nr|no\.?|unnamed: 0|__index_level_\d+__|mrn|barcode|accession|(.*[\W_])?id"
    r"|id[\W_].*|(row|sample|subject|patient|participant|record|case)[\W_]?(id|no|nr|number|name)?)"
    r"|.*[a-z]I[dD]"
)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    return tidy(text).casefold()


def sounds_like_an_id(name: str) -> bool:
    return bool(_ID.fullmatch(name))


class Names:
    """An exact match wins. Failing that, letter case does not count."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            self._exact.setdefault(tidy(name), []).append(place)
            self._loose.setdefault(folded(name), []).append(place)

    def matches(self, name: str) -> list[int]:
        return self._exact.get(tidy(name)) or self._loose.get(folded(name), [])

    def find(self, name: str, kind: str = "column") -> int:
        places = self.matches(name)
        if not places:
            numeric = all(re.fullmatch(r"[-+.,\deE]+", own) for own in self.names[:-1] or "?")
            raise InputError(
                f"There is no {kind} {name!r}, only {listed(self.names) or 'features'}."
                + " If the file has no header, pass --header-row 0." * numeric
            )
        if len(places) > 1:
            raise InputError(
                f"{name!r} names more than one {kind} (numbers {listed([p + 1 for p in places])}). "
                "Give each a name of its own."
            )
        return places[0]
