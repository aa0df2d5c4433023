"""The `mptalg` command. Exit status: 0 fine, 1 a claim fails or a value is missing, 2 bad input."""

import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import mptalg
from mptalg.cli import exploring, models, output, planning, studies
from mptalg.errors import MptError, UnavailableError

app = typer.Typer(
    name="mptalg",
    help="Write, measure, fit and compare multinomial processing tree models.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    models.check,
    models.fia,
    models.nml,
    studies.fit,
    studies.compare,
    studies.test,
    planning.simulate,
    planning.power,
    planning.recovery,
    models.verify,
    exploring.enumerate_trees,
    exploring.survey,
    exploring.search,
    models.draw,
    exploring.plot,
    models.convert,
    models.fmt,
):
    app.command(command.__name__.removesuffix("_trees"))(command)


def _version(asked: bool) -> None:
    if asked:
        output.say(f"mptalg {mptalg.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def run() -> None:
    """The entry point of the process."""
    # Collecting the objects of Numba's import, also at exit, would take a fifth of a short run.
    gc.set_threshold(200_000)
    try:
        main()
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(encoding="utf-8")
    try:
        with output.session():
            app(arguments, prog_name="mptalg")
    except MptError as error:
        output.warn(str(error))
        sys.exit(1 if isinstance(error, UnavailableError) else 2)
    except MemoryError:
        output.warn("error: there is not enough memory for this job")
        sys.exit(2)
