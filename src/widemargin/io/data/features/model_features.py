"""Finds a model's features in a new file, where several genes may share a name."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...messages import InputError, listed, notice
from ..cells.names import Names, lacks_features

_NUMBERED = re.compile(r"(.*) \(\d+\)")


def numbered(names: Sequence[str]) -> list[str]:
    """Several probes often share a gene's name. The second of them becomes 'name (2)'."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    repeated = [name for name, count in seen.items() if count > 1]
    if repeated:
        notice(
            f"These features come more than once, and are told apart by order: {listed(repeated)}."
        )
    return distinct


def _namesakes(names: Sequence[str]) -> dict[str, list[str]]:
    """For each name that `numbered` found repeated, all that it made of it."""
    matches = [_NUMBERED.fullmatch(name) for name in names if name.endswith(")")]
    present = set(names) if matches else set()
    groups: dict[str, list[str]] = {}
    for match in matches:
        if match and match[1] in present:
            groups.setdefault(match[1], [match[1]]).append(match[0])
    return groups


class ModelFeatures(NamedTuple):
    needed: Sequence[str]
    trained: Sequence[str]  # all that the training file had, in its order

    def _are_in_order(self, names: Names) -> bool:
        positions = [j for name in self.trained for j in names.matches(name)[:1]]
        return positions == sorted(positions)

    def _confusable(self, names: Names, by_order: bool) -> set[str]:
        """Only their order tells namesakes apart, so a file must have them all, in that order."""
        trained, new = _namesakes(self.trained), _namesakes(names.names)
        confusable = set()
        if trained and by_order and not self._are_in_order(names):
            confusable = {name for group in trained.values() for name in group}
        for group in trained.values():
            if names.lacking(group):
                confusable.update(group)
        trained_names = Names(self.trained)
        for first, group in new.items():
            if by_order and trained_names.lacking(group):
                for j in trained_names.matches(first):
                    confusable.update(trained.get(self.trained[j], [self.trained[j]]))
        return confusable

    def among(self, names: Names, kind: str) -> dict[str, int]:
        """The position of each needed feature that is there. A gene table's `kind` is "row"."""
        confusable = self._confusable(names, by_order=kind == "row")
        present = [name for name in self.needed if names.matches(name)]
        doubtful = [name for name in present if name in confusable]
        if doubtful:
            notice(
                f"These count as lacking: {listed(doubtful)}. Several features have that name in "
                "this file or in the training one, and the files differ in their number or in the "
                "order of their rows. Name the features by ids, which do not repeat."
            )
        positions = {name: names.find(name, kind) for name in present if name not in confusable}
        if not positions:
            raise InputError(lacks_features(self.needed, len(self.needed)))
        if len(set(positions.values())) < len(positions):
            raise InputError(
                f"Two of the model's features match one {kind}. Restore their letter case, and the "
                "versions of any ids."
            )
        return positions
