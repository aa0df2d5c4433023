"""Fits, comparisons and tests on the terminal."""

import math
from collections.abc import Iterable

from mptalg import api
from mptalg.api.reports import Row, cell_text
from mptalg.cli import output
from mptalg.errors import printable

# With more data sets, a table of estimates for each would no longer fit a screen.
MOST_IN_DETAIL = 3


def _with_bounded_p(row: Row) -> Row:
    if row["method"] != "bootstrap":
        return row
    p = cell_text(row["p"]) if row["as_extreme"] else f"< {1 / row['samples']:.2g}"
    return {**row, "p": p, "method": f"bootstrap ({row['as_extreme']:,} of {row['samples']:,})"}


def overview(rows: Iterable[Row]) -> None:
    columns = "model", "dataset", "columns", "g2", "df", "p", "method", "estimates", "notes"
    output.table(map(_with_bounded_p, rows), columns)
    output.note("standard errors and intervals come with --json, -o FILE or --pool")


def fits(rows: Iterable[Row]) -> None:
    for k, row in enumerate(rows):
        if k:
            output.say("")
        _show_fit(row)


def _data_set(row: Row) -> str:
    columns = ", ".join(f"{key} {value}" for key, value in row.get("columns", {}).items() if value)
    return f"data set {row['dataset']} ({columns})" if columns else f"data set {row['dataset']}"


def _p_text(row: Row) -> str:
    """With its method. A bootstrap that finds nothing as extreme only bounds p."""
    if row["method"] != "bootstrap":
        return f"p = {cell_text(row['p'])}" + (f" ({row['method']})" if row["method"] else "")
    extreme, samples = row["as_extreme"], row["samples"]
    figure = f"p = {cell_text(row['p'])}" if extreme else f"p < {1 / samples:.2g}"
    return f"{figure} ({extreme:,} of {samples:,})"


def _bootstrap_text(row: Row) -> str:
    beside = ""
    if not math.isnan(row["chi_square_p"]):
        beside = f" (the chi-square gives {cell_text(row['chi_square_p'])})"
    return (
        f"p is from a bootstrap of the fitted model{beside}. Standard errors and percentile "
        f"intervals are from {row['samples']:,} {row['bootstrap']} samples."
    )


def _show_fit(row: Row) -> None:
    figures = (
        f"G² = {cell_text(row['g2'])}, df = {row['df']}, "
        f"{_p_text(row)}, X² = {cell_text(row['x2'])}"
    )
    output.say(
        printable(
            f"{row['model']}, {_data_set(row)}: {figures}, "
            f"ln L = {cell_text(row['log_likelihood'])}"
        )
    )
    output.table(
        {
            "parameter": name,
            "estimate": value,
            "se": row["standard_errors"][name],
            **dict(zip(("2.5%", "97.5%"), row.get("intervals", {}).get(name, ()))),
        }
        for name, value in row["estimates"].items()
    )
    if "bootstrap" in row:
        output.say(_bootstrap_text(row))
    for note in row["notes"]:
        output.say(printable(note))


def comparison(result: api.Comparison, rows: Iterable[Row]) -> None:
    if result.pooled:
        _show_persons(result)
    _show_choice(list(rows)[-len(result.fits) :])


def _show_persons(result: api.Comparison) -> None:
    data = result.fits[0].data
    output.table(
        {
            **about,
            "N": f"{size:.10g}",
            "N′": None if math.isnan(bound) else f"{bound:.10g}",
            "by": by.upper(),
            "best": " = ".join(best) or None,
        }
        for about, size, bound, by, best in zip(
            data.descriptions(),
            data.counts[:-1].sum(axis=1),
            result.minimum_n,
            result.criterion,
            result.best,
        )
    )
    output.say("\nData sets won:")
    output.table(result.wins())
    output.say("")


def _show_choice(rows: list[Row]) -> None:
    chooser = rows[0]["criterion"]
    output.say(printable(f"For {_data_set(rows[0])}:"))
    output.table(
        {
            **{
                key: None if key in ("fia", "nml") and math.isnan(row[key]) else row[key]
                for key in ("model", "g2", "df", "aic", "bic", "fia", "nml")
            },
            f"delta_{chooser}": row["delta"][chooser],
            f"weight_{chooser}": round(row["weight"][chooser], 4),
        }
        for row in rows
    )
    best = [row["model"] for row in rows if row["best"]]
    verdict = (
        f"Best: {best[0]}"
        if len(best) == 1
        else f"A tie between {', '.join(best)}"
        if best
        else "No choice"
    )
    output.say(printable(f"{verdict}, by {chooser.upper()} ({rows[0]['reason']})."))


def tests(rows: Iterable[Row]) -> None:
    rows = list(rows)
    columns = ["model", "against", "dataset", "columns", "delta_g2", "df", "p", "method"]
    resampled = [row for row in rows if row["method"] == "bootstrap"]
    if resampled:
        columns += ["chi_square_p", "intervals"]
    output.table(map(_with_bounded_p, rows), [*columns, "notes"])
    for row in resampled:
        output.say(
            printable(f"For {_data_set(row)}, {_p_text(row)} by bootstrap, as {row['reason']}.")
        )
