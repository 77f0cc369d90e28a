"""Messages for the terminal. The library speaks of arguments, and the command line of options."""

import re

from ..io.messages import InputError, Notice

_SETTING = re.compile(
    r"\b(?P<name>C|Cs|loss|multi_class|solver|tol|max_iter|max_time|n_jobs|shuffle|n_features|"
    r"n_permutations|class_weight|random_state|standardize|statistic|rebalance|epsilon|l1_ratio|"
    r"scoring)"
    r"=(?P<value>'\w+'|[\w+-]+(?:\.[\w+-]+)?)"
)
# Patterns and their replacements, in order. The first three drop advice that only Python can take.
_REPLACEMENTS = {
    r" This error's `witness` holds the proof\.| \(see row \d+\)": "",
    r", or leave it at None|None or ": "",
    r", pooled=True": "",
    r"use regression \(LinearSVR\)": "add --regression",
    r"`(groups|blocks|confounds)`": r"--\1",
    r"\b(max|n)_(iter|time|jobs|features|permutations)\b": r"--\1-\2",
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def printable(text: str) -> str:
    """Text from a file must not be able to steer the terminal, so controls are escaped."""
    return "".join(c if c.isprintable() else repr(c).strip("'") for c in text)


def _as_option(setting: re.Match[str]) -> str:
    """--loss hinge, for loss='hinge'."""
    option = flag(setting["name"])
    value = setting["value"].strip("'")
    return option if value == "True" else f"{option} {value}"


def reworded(problem: BaseException) -> str:
    """An error or a warning as one line, in the command line's terms."""
    text = str(problem)
    if isinstance(problem, OSError) and problem.strerror:
        text = f"{problem.filename or 'A file'}: {problem.strerror}."
    elif isinstance(problem, MemoryError):
        text = f"There is not enough memory. {text}"
    speaks_of_arguments = not isinstance(problem, InputError | Notice | OSError)
    if speaks_of_arguments:
        text = _SETTING.sub(_as_option, text)
        for pattern, replacement in _REPLACEMENTS.items():
            text = re.sub(pattern, replacement, text)
    return printable(" ".join(text.split()))
