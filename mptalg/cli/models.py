"""Commands about a model alone: check, fia, nml, verify, fmt, convert and draw."""

import itertools
import os
import tempfile
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Exit, Option

from mptalg.analysis import complexity
from mptalg.analysis.identification import identify
from mptalg.api import figures
from mptalg.api.files import verify_contents
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.core import limits
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Row
from mptalg.errors import MptError, UnavailableError, listing, plural, printable
from mptalg.formats.files import read_source, write_files
from mptalg.formats.models import exports
from mptalg.language.formatter import format_program
from mptalg.language.verifier import EXAMPLES
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.plots import trees


def check(
    file: o.File,
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """Validate a file, and say whether each model is identified."""
    contents = o.contents_of(file)
    only_claims = (
        not contents.models and not model and contents.module and contents.module.has_claims
    )
    models = [] if only_claims else o.models_of([file], model, where, restrictions)
    report, rows = output.Report(as_json, out), list[Row]()
    for one in models:
        found = identify(one)
        listed = [{"name": name, "categories": list(labels)} for name, labels in one.layout.items()]
        rows.append(
            {
                "model": one.name,
                "trees": listed
                if as_json or (out and out.suffix.lower() == ".json")
                else list(one.layout),
                "parameters": list(one.parameters),
                "rank": found.rank,
                "identified": found.identified,
                "trade_offs": [list(group) for group in found.trade_offs],
                "notes": found.explanation() + _lookalikes(one),
            }
        )

    def show(_: Iterable[Row]) -> None:
        for one, row in zip(models, rows):
            sizes = (
                plural(len(one.trees), "tree"),
                plural(len(one.cells), "category", "categories"),
                plural(len(one.parameters), "parameter"),
            )
            output.say(printable(f"{one.name}: {', '.join(sizes)}, rank {row['rank']}"))
            for line in [f"parameters: {', '.join(one.parameters) or 'none'}", *row["notes"]]:
                output.say(
                    textwrap.fill(
                        printable(line), 100, initial_indent="  ", subsequent_indent="    "
                    )
                )
        if only_claims:
            output.say("no mistakes and no models; `mptalg verify` checks the claims")

    report.emit(rows, show=show)


def _lookalikes(model: Model) -> list[str]:
    """Such a typo still sums to 1, so nothing else would show it."""
    return [
        f"tree `{tree}` has categories that differ only in case: {listing(alike)}"
        for tree, labels in model.layout.items()
        for _, group in itertools.groupby(sorted(labels, key=str.casefold), str.casefold)
        if len(alike := list(group)) > 1
    ]


def _complexities(
    name: str,
    measure: Callable[[Model, Sizes], complexity.Complexity],
    models: list[Model],
    n: str | None,
    data: Callable[[Model], np.ndarray] | None,
    report: Callable[[], output.Report],
) -> None:
    if n is not None and data is not None:
        raise MptError("give either --n or --data, not both")
    jobs = []
    for model in models:
        designs = (
            [o.sizes_of(n)]
            if data is None
            else Likelihood(model).totals(data(model)).round(9).tolist()
        )
        try:
            jobs += [(model, sizes) for sizes in dict.fromkeys(map(model.sizes, designs))]
        except MptError as error:
            first = error.diagnostics[0]
            raise MptError(f"in `{model.name}`: {first.message}", help=first.help) from None
    target, rows = report(), list[Row]()
    for model, sizes in jobs:
        row: Row = {"model": model.name, "n": sizes, "value": None, "error": None, "method": None}
        try:
            found = measure(model, sizes)
            rows.append(
                row
                | {
                    "value": found.value,
                    "error": found.error,
                    "method": found.method,
                    "reason": None,
                    "notes": found.notes,
                }
            )
        except UnavailableError as error:
            rows.append(row | {"reason": error.reason, "notes": ()})

    def show(_: Iterable[Row]) -> None:
        output.table(
            {
                "model": r["model"],
                "n": _short(r["n"]),
                name: r["value"],
                "error": r["error"],
                "method": r["method"],
            }
            for r in rows
        )
        for row in rows:
            for remark in filter(None, [row["reason"], *row["notes"]]):
                output.say(printable(f"{row['model']}: {remark}"))

    target.emit(rows, show=show)
    if any(row["value"] is None for row in rows):
        raise Exit(1)


def _short(sizes: tuple[float, ...]) -> str:
    return (
        ",".join(map(str, sizes))
        if len(sizes) <= 10
        else f"{sum(sizes):.10g} in {len(sizes)} trees"
    )


def fia(
    file: o.File,
    n: o.N = None,
    data: o.DataOption = None,
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    pool: o.Pool = False,
    by: o.By = None,
    sheet: o.Sheet = None,
    tol: o.Tol = None,
    seed: o.Seed = 0,
    method: Annotated[str, Option(help="auto, or direct for no structural shortcut.")] = "auto",
    budget: o.Budget = None,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """The complexity C_FIA, with its standard error."""
    seconds = complexity.BUDGET if budget is None else budget
    _complexities(
        "C_FIA",
        lambda one, sizes: complexity.fia(one, sizes, tol, seed, method, seconds),
        o.models_of([file], model, where, restrictions),
        n,
        (lambda one: o.data_of(data, one, by, pool, sheet).counts) if data else None,
        lambda: output.Report(as_json, out),
    )


def nml(
    file: o.File,
    n: o.N = None,
    data: o.DataOption = None,
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    pool: o.Pool = False,
    by: o.By = None,
    sheet: o.Sheet = None,
    tol: o.Tol = None,
    seed: o.Seed = 0,
    method: Annotated[
        str, Option(help="auto, exact, estimate, or direct for no structural shortcut.")
    ] = "auto",
    budget: o.Budget = None,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """The complexity C_NML: exact where that takes seconds, otherwise estimated."""
    with o.executor_at(scheduler) as executor:
        _complexities(
            "C_NML",
            lambda one, sizes: complexity.nml(
                one,
                sizes,
                tol,
                seed,
                method,
                budget,
                executor,
            ),
            o.models_of([file], model, where, restrictions),
            n,
            (lambda one: o.data_of(data, one, by, pool, sheet).counts) if data else None,
            lambda: output.Report(as_json, out),
        )


def verify(
    file: o.File,
    examples: Annotated[int, Option(help="Generated cases for each property.")] = EXAMPLES,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """Check each `assert` and `property` of a .mpt file."""
    contents, report = o.contents_of(file), output.Report(as_json, out)
    with tempfile.TemporaryDirectory() as folder:
        # Hypothesis would leave a folder of its own in the working directory.
        os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", folder)
        results = verify_contents(contents, examples, seed)

    def show(rows: Iterable[Row]) -> None:
        for row in rows:
            output.say(printable(f"line {row['line']}: {row['verdict']}: {row['claim']}"))
            lines = [row["detail"]] + [
                "the smallest counterexample found:",
                *(f"  {x}" for x in (row["counterexample"] or "").splitlines()),
            ] * bool(row["counterexample"])
            for line in filter(None, lines):
                output.say(f"  {printable(line)}")

    report.emit(results.rows(), show=show)
    if not results:
        raise Exit(1)


def fmt(
    files: o.Files,
    write: Annotated[
        bool, Option("--write", "-w", help="Rewrite the files, and print nothing.")
    ] = False,
    only_check: Annotated[
        bool, Option("--check", help="List the files that would change; exit 1 if any.")
    ] = False,
) -> None:
    """Print .mpt files with regular spacing and indentation. Comments stay."""
    for file in files:
        if file.suffix.lower() != ".mpt":
            raise MptError(f"`{file}` is not a .mpt file", help="`mptalg convert` makes one of it")
    sources = {file: read_source(file, limits.FILE_SIZE) for file in files}
    texts = {file: format_program(source) for file, source in sources.items()}
    changed = [file for file in files if texts[file] != sources[file].text]
    if only_check:
        for file in changed:
            output.say(printable(str(file)))
        raise Exit(int(bool(changed)))
    if write:
        write_files({file: [texts[file]] for file in changed})
    else:
        output.say("".join(texts.values()), end="")


def convert(
    file: o.File,
    target: Annotated[
        Path,
        Argument(
            help="Its suffix picks .mpt, .eqn, .model or .txt (easy), .bmpt or .tex.",
            show_default=False,
        ),
    ],
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    force: o.Force = False,
) -> None:
    """Write a model in another format."""
    models = o.models_of([file], model, where, restrictions)
    result = exports.export(models, target)
    for path in result.files:
        output.check_target(path)
    result.write(overwrite=force)
    for note in result.notes:
        output.note(note)


def draw(
    file: o.File,
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    out: Annotated[
        Path | None, Option("--output", "-o", help="A .svg, .png, .pdf, .tex (TikZ) or .txt file.")
    ] = None,
) -> None:
    """Draw the trees of each model, in the terminal or in a file."""
    models = o.models_of([file], model, where, restrictions)
    if out:
        figures.draw(o.one_model(models, file), output.check_target(out))
        return
    titles = [f"model {printable(one.name)}\n\n" * (len(models) > 1) for one in models]
    output.say("\n".join(title + trees.as_text(one) for title, one in zip(titles, models)), end="")
