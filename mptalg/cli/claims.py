"""The command that checks claims."""

from collections.abc import Iterable
from typing import Annotated

from typer import Exit, Option

from mptalg import api
from mptalg.api.reports import Row
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.cli.program import command
from mptalg.errors import printable


@command
def verify(
    file: o.File,
    *,
    scope: Annotated[
        int | None,
        Option(help="Check all trees up to this many leaves. Default: 5, within a budget."),
    ] = None,
    examples: Annotated[
        int | None,
        Option(help="Generated cases for each property. Default: 1,000, within a budget."),
    ] = None,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    report: o.Report,
) -> None:
    """Check each `assert` and `property` of a .mpt file."""
    with api.cluster(scheduler) as executor:
        results = api.verify(file, scope=scope, examples=examples, seed=seed, executor=executor)
    report.emit(results.rows(), show=_show)
    if not results:
        raise Exit(1)


def _show(rows: Iterable[Row]) -> None:
    for row in rows:
        verdict = f"{row['verdict']} ({row['evidence']})"
        output.say(printable(f"line {row['line']}: {verdict}: {row['claim']}"))
        lines = [row["detail"], row["scope"] and f"scope: {row['scope']}"]
        if row["counterexample"]:
            lines.append("the smallest counterexample found:")
            lines += (f"  {line}" for line in row["counterexample"].splitlines())
        for line in filter(None, lines):
            output.say(f"  {printable(line)}")
