"""What all commands share: their groups of options, and one message for each mistake."""

import functools
import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import Field, fields, is_dataclass
from typing import Annotated, Any, get_args

import typer

from ..io.messages import InputError, Notice
from .wording import flag, one_line

KEYWORD_ONLY = inspect.Parameter.KEYWORD_ONLY
FAR_FROM_OPTIMUM = 1e-3  # a gap above this leaves the objective's third digit in doubt


def _flags(field: Field[Any]) -> list[str]:
    if field.name == "C":
        return ["--C", "-C"]
    value_type, _ = get_args(field.type)
    if field.default is True or value_type == bool | None:
        negation = flag(f"no_{field.name}")
        return [f"{flag(field.name)}/{negation}"]
    return [flag(field.name)]


def _option(field: Field[Any]) -> inspect.Parameter:
    """The parameter from which Typer makes an option, for a field `Annotated[type, help]`."""
    value_type: Any
    value_type, help_text = get_args(field.type)
    default = field.default
    is_repeatable = default == ()
    if is_repeatable:
        value_type = list[str] | None
        default = None
    metavar = "<column>" if help_text.startswith(("A column", "The column")) else None
    option = typer.Option(*_flags(field), help=help_text, metavar=metavar)
    annotation = Annotated[value_type, option]
    return inspect.Parameter(field.name, KEYWORD_ONLY, default=default, annotation=annotation)


def _take_group(group: Any, arguments: dict[str, Any]) -> Any:
    """An instance of this dataclass, whose fields are removed from the arguments."""
    given = {}
    for field in fields(group):
        value = arguments.pop(field.name, None)
        if value is not None:
            given[field.name] = value
    return group(**given)


def _has_a_limit(settings: Any) -> bool:
    """Whether the user has said that a fit may end early."""
    limits = getattr(settings, "max_iter", None), getattr(settings, "max_time", None)
    return any(limit is not None for limit in limits)


def _require_near_optimum(warning: Any) -> None:
    """The library warns as soon as its fits end, and so before a command has written anything."""
    gap = getattr(warning, "gap", 0.0)
    if not gap <= FAR_FROM_OPTIMUM:
        raise InputError(
            f"A fit ended far from the optimum, with a duality gap of {gap:.2e}, so nothing was "
            "written. The warning above says what to change. To accept such a fit, set --max-iter "
            "or --max-time."
        )


@contextmanager
def _reporting_problems(needs_optimum: bool) -> Iterator[None]:
    """Print each warning once, and for a mistake one line in place of a traceback."""
    shown: set[str] = set()

    def show_warning(message: Any, *_: Any, **__: Any) -> None:
        kind = "Note" if isinstance(message, Notice) else "Warning"
        text = f"{kind}: {one_line(message)}"
        if text not in shown:
            shown.add(text)
            typer.echo(text, err=True)
        if needs_optimum:
            _require_near_optimum(message)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show_warning
        try:
            yield
        except BrokenPipeError:  # as under `| head`, which Typer ends quietly
            raise
        except (ValueError, OSError, MemoryError) as error:
            typer.echo(f"Error: {one_line(error)}", err=True)
            raise typer.Exit(1) from None


def command(
    function: Callable[..., None], without: Sequence[str] = (), needs_optimum: bool = True
) -> Callable[..., None]:
    """An argument whose type is a dataclass becomes an option for each field, but for `without`.

    With `needs_optimum`, a fit that ends far from it is an error, unless the user set a limit.
    """
    parameters = []
    groups = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if is_dataclass(parameter.annotation):
            group = parameter.annotation
            groups[name] = group
            parameters += [_option(field) for field in fields(group) if field.name not in without]
        else:
            parameters.append(parameter.replace(kind=KEYWORD_ONLY))

    @functools.wraps(function)
    def run(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = _take_group(group, arguments)
        with _reporting_problems(needs_optimum and not _has_a_limit(arguments.get("settings"))):
            function(**arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
