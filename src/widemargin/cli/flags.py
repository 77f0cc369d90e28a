"""Turns each dataclass of options into flags, and back."""

import functools
import inspect
import shlex
from collections.abc import Callable, Sequence
from dataclasses import Field, fields, is_dataclass
from typing import Annotated, Any, get_args

import typer

from .errors import reporting_problems

KEYWORD_ONLY = inspect.Parameter.KEYWORD_ONLY


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _flags(field: Field[Any]) -> list[str]:
    if field.name == "C":
        return ["--C", "-C"]
    value_type, _ = get_args(field.type)
    if field.default is True or value_type == bool | None:
        return [f"{_flag(field.name)}/{_flag('no_' + field.name)}"]
    return [_flag(field.name)]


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
    values = {field.name: arguments.pop(field.name, None) for field in fields(group)}
    return group(**{name: value for name, value in values.items() if value is not None})


def with_flags(
    function: Callable[..., None], without: Sequence[str], needs_optimum: bool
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
        has_a_limit = any(arguments.get(limit) is not None for limit in ("max_iter", "max_time"))
        for name, group in groups.items():
            arguments[name] = _take_group(group, arguments)
        with reporting_problems(needs_optimum and not has_a_limit):
            function(**arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def command_line(words: list[str], *groups: Any) -> str:
    """These words, and then the options that are not at their defaults, and always the seed."""
    words = list(words)
    for group in groups:
        for field in fields(group):
            name, value = field.name, getattr(group, field.name)
            if value == field.default and name != "random_state":
                continue
            if isinstance(value, bool):
                words.append(_flag(name if value else f"no_{name}"))
            else:
                for item in value if isinstance(value, list) else [value]:
                    words += [_flag(name), str(item)]
    return shlex.join(words)
