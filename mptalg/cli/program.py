"""How a function becomes a command."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import attrs
import typer
from typer.core import TyperCommand

from mptalg import api
from mptalg.api import session
from mptalg.cli import output
from mptalg.errors import MptError

# Every other path on a command line is an input, which no output may replace.
_OUTPUTS = ("out", "target")

app = typer.Typer(
    name="mptalg",
    help="Write, measure, fit and compare multinomial processing tree models.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(asked: bool) -> None:
    if asked:
        output.say(f"mptalg {api.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    pass


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Otherwise the last of two values would win without a word."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, uses in Counter(given).items():
            if uses > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise MptError(f"{option.opts[0]} is given {uses} times", help="give it once")
        return super().parse_args(ctx, args)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Add a command. A parameter whose type is an attrs class stands for that class's fields."""
    parameters = inspect.signature(function).parameters
    groups = {name: x.annotation for name, x in parameters.items() if attrs.has(x.annotation)}

    def flattened() -> Iterator[inspect.Parameter]:
        for name, parameter in parameters.items():
            if name in groups:
                yield from inspect.signature(groups[name]).parameters.values()
            else:
                yield parameter

    @functools.wraps(function)
    def run(**given: Any) -> None:
        for name, value in given.items():
            values = value if isinstance(value, list) else [value]
            session.protect(*(x for x in values if isinstance(x, Path) and name not in _OUTPUTS))
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in attrs.fields_dict(group)})
        function(**given)

    flat = [x.replace(kind=x.KEYWORD_ONLY) for x in flattened()]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {x.name: x.annotation for x in flat}
    app.command(function.__name__.removesuffix("_"), cls=_Command)(run)
    return function
