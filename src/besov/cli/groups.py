"""Options that travel together: a verb takes a dataclass of them as one parameter."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any

import typer

INPUT, OUTPUT, MODEL = "Input", "Output", "Model"


def option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def grouped(verb: Callable[..., None]) -> Callable[..., None]:
    """Return a verb as Typer wants it, with a parameter for each option of its groups and of theirs."""

    @functools.wraps(verb)
    def command(**given: Any) -> None:
        _call(verb, given)

    options = list(_options(verb))
    vars(command)["__signature__"] = inspect.Signature(options)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in options}
    return command


def _options(group: Any) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(group).parameters.values():
        if is_dataclass(parameter.annotation):
            yield from _options(parameter.annotation)
        else:
            yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)


def _call(group: Any, given: Mapping[str, Any]) -> Any:
    arguments = {
        name: _call(parameter.annotation, given) if is_dataclass(parameter.annotation) else given[name]
        for name, parameter in inspect.signature(group).parameters.items()
    }
    return group(**arguments)
