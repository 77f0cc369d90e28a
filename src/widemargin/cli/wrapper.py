"""What all commands share: their groups of options, and one message for each mistake."""

import functools
import inspect
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, get_args

import typer

from ..io.messages import InputError, Notice

_SETTING = re.compile(
    r"\b(C|Cs|loss|multi_class|solver|tol|max_iter|max_time|n_jobs|shuffle|n_features|"
    r"n_permutations|class_weight|random_state|standardize)=('\w+'|[\w+-]+(?:\.[\w+-]+)?)"
)
_REWORDED = {
    r" This error's `witness` holds the proof\.| \(see row \d+\)": "",
    r", or leave it at None|None or |, or blocks=range.*independent": "",
    r", pooled=True": "",
    r"blocks= with": "--blocks, a column with",
    r"`(groups|blocks)`": r"--\1",
    r"\b(max|n)_(iter|time|jobs|features|permutations)\b": r"--\1-\2",
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def reworded(problem: BaseException) -> str:
    """The library speaks of arguments, and the command line of options."""
    text = str(problem)
    if isinstance(problem, OSError) and problem.strerror:
        text = f"{problem.filename or 'A file'}: {problem.strerror}."
    elif isinstance(problem, MemoryError):
        text = f"There is not enough memory. {text}"
    if not isinstance(problem, InputError | Notice | OSError):
        text = _SETTING.sub(
            lambda m: f"{flag(m[1])} {m[2].strip(chr(39))}".removesuffix(" True"), text
        )
        for pattern, replacement in _REWORDED.items():
            text = re.sub(pattern, replacement, text)
    return printable(" ".join(text.split()))


def printable(text: str) -> str:
    """Text from a file must not be able to steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _options(group: Any, hidden: Sequence[str]) -> list[inspect.Parameter]:
    found = []
    for field in fields(group):
        kind, text = get_args(field.type)
        names, default = [flag(field.name)], field.default
        if default is True:
            names[0] += f"/{flag('no_' + field.name)}"
        elif default == ():
            kind, default = list[str] | None, None
        shown = "<column>" if text.startswith(("A column", "The column")) else None
        option = typer.Option(*names, *["-C"] * (field.name == "C"), help=text, metavar=shown)
        if field.name not in hidden:
            found.append(
                inspect.Parameter(
                    field.name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=default,
                    annotation=Annotated[kind, option],
                )
            )
    return found


def command(function: Callable[..., None], without: Sequence[str] = ()) -> Callable[..., None]:
    """An argument whose type is a dataclass becomes an option for each field, but for `without`."""
    parameters, groups = [], {}
    for name, parameter in inspect.signature(function).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += _options(parameter.annotation, without)
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))
    said: set[str] = set()

    def say(message: Any, *_: Any, **__: Any) -> None:
        text = f"{'Note' if isinstance(message, Notice) else 'Warning'}: {reworded(message)}"
        if text not in said:
            said.add(text)
            typer.echo(text, err=True)

    @functools.wraps(function)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            own = {field.name: given.pop(field.name, None) for field in fields(group)}
            given[name] = group(**{key: value for key, value in own.items() if value is not None})  # type: ignore[operator]
        said.clear()
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = say
            try:
                function(**given)
            except BrokenPipeError:
                raise
            except (ValueError, OSError, MemoryError) as error:
                typer.echo(f"Error: {reworded(error)}", err=True)
                raise typer.Exit(1) from None

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
