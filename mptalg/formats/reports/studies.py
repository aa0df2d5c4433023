"""What people are shown of fits, tests and comparisons: which figures, and in what arrangement."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mptalg.core.exhibits import Exhibit, Interval, Small, is_missing
from mptalg.core.results import MOST_IN_DETAIL, Row, exhibit, is_alias
from mptalg.errors import plural


class Style(NamedTuple):
    """How the figures in captions and remarks are written."""

    number: Callable[[float], str]
    p: Callable[[float], str]
    """With its sign, as in "= 0.031" or "< .001"."""
    for_print: bool = False
    """In print, a caption says what a table is, and figures go into the note below it."""


def exhibits(rows: Iterable[Row], style: Style) -> Iterator[Exhibit]:
    """The tables for these rows, which may be of several kinds."""
    for kind, group in itertools.groupby(rows, _kind):
        yield from kind(list(group), style)


def is_study(row: Row) -> bool:
    """Whether its exhibits leave some of the row's values out."""
    return _kind(row) is not _plain


def is_summary(row: Row) -> bool:
    """Whether it sums up other rows, and so has no place among them."""
    return _kind(row) is _summaries


def _kind(row: Row) -> Callable[[Sequence[Row], Style], Iterator[Exhibit]]:
    kinds = {
        ("estimates", "g2"): _fits,
        ("against", "delta_g2"): _tests,
        ("best", "aic"): _choices,
        ("estimate", "constraint"): _long,
        ("summed", "mean"): _summaries,
        ("mean", "sd", "interval"): _posteriors,
    }
    return next((kind for keys, kind in kinds.items() if row.keys() >= set(keys)), _plain)


def _plain(rows: Sequence[Row], style: Style) -> Iterator[Exhibit]:
    yield exhibit(rows)


def _fits(rows: Sequence[Row], style: Style) -> Iterator[Exhibit]:
    for _, group in itertools.groupby(rows, lambda row: row["model"]):
        own = list(group)
        if len(own) > MOST_IN_DETAIL and "covariance" not in own[0]:
            yield overview(own, style)
            continue
        for row in own:
            yield _fit(row, style, alone=len(own) == 1)
            if "covariance" in row:
                yield _covariance(row)


def _summaries(rows: Sequence[Row], style: Style) -> Iterator[Exhibit]:
    for _, group in itertools.groupby(rows, lambda row: row["summed"]["model"]):
        own = list(group)
        total = own[0]["summed"]
        caption = f"Summed over {total['datasets']:,} data sets: "
        caption += f"G² = {style.number(total['g2'])}, df = {total['df']}"
        caption += f", {_p_text(total, style)}" if total["method"] else ""
        remarks = list(total["notes"])
        if style.for_print:
            remarks.insert(0, caption)
            caption = (
                f"Means and standard deviations of the estimates of the model {total['model']}"
            )
        lines = (_picked(row, "parameter", "mean", "sd", "datasets") for row in own)
        yield Exhibit.of(lines, caption, remarks)


def _posteriors(rows: Sequence[Row], style: Style) -> Iterator[Exhibit]:
    """Any table of a latent-trait fit. What holds for the whole fit goes below it."""

    def line(row: Row) -> Row:
        cells = _picked(row, "dataset", "columns", "parameter", "with", "predictor", "level")
        cells |= {**_picked(row, "mean", "sd"), "95% CrI": Interval(*row["interval"])}
        if row.get("sigma_interval"):
            cells |= {"sigma": row["sigma"], "95% CrI of σ": Interval(*row["sigma_interval"])}
        ess = round(row["ess"]) if _has(row, "ess") else None
        return cells | _picked(row, "level_mean") | {"ess": ess} | _picked(row, "r_hat", "notes")

    first, remarks = rows[0], ["Posterior means, with central credible intervals (CrI)."]
    if "converged" in first:
        caption = f"Group means of the latent-trait model {first['model']}"
        remarks += [
            "σ is the standard deviation of the persons, in probits.",
            f"Predictive checks: T1 p {style.p(first['p_t1'])}, T2 p {style.p(first['p_t2'])}.",
            f"The chains {'converged' if first['converged'] else 'did NOT converge'}, "
            f"with {plural(first['divergences'], 'divergence')}.",
        ]
    elif "with" in first:
        caption = "Correlations of the latent traits"
    else:
        caption = "Effects, in probits" if "predictor" in first else "Estimates for each person"
    yield exhibit(map(line, rows), caption, remarks)


def _covariance(row: Row) -> Exhibit:
    bound = row.get("constraints", {})
    names = [name for name in row["covariance"] if not is_alias(bound.get(name))]
    lines = (
        {"parameter": x, "columns": {y: Small(row["covariance"][x][y]) for y in names}}
        for x in names
    )
    return exhibit(lines, "Covariance of the estimates")


def _fit(row: Row, style: Style, alone: bool) -> Exhibit:
    figures = [
        f"G² = {style.number(row['g2'])}",
        f"df = {row['df']}",
        *([] if is_missing(row["p"]) else [_p_text(row, style)]),
        f"X² = {style.number(row['x2'])}",
        f"ln L = {style.number(row['log_likelihood'])}",
    ]
    if row["df"] and _has(row, "effect_size"):
        figures.append(f"w = {style.number(row['effect_size'])}")
    remarks = [*_sampling([row], style), *_resampling(row, style), *row["notes"]]
    caption = f"{row['model']}, {data_set(row)}: {', '.join(figures)}"
    if style.for_print:
        caption = f"Estimates of the model {row['model']}"
        caption += "" if alone else f" for {data_set(row)}"
        remarks.insert(0, ", ".join(figures))
    names = sorted(row["estimates"], key=lambda x: is_alias(row.get("constraints", {}).get(x)))
    return Exhibit.of((_estimate(row, name) for name in names), caption, remarks)


def _has(row: Row, key: str) -> bool:
    return not is_missing(row.get(key))


def _estimate(row: Row, name: str) -> Row:
    cells = {"estimate": row["estimates"][name], "se": row["standard_errors"][name]}
    if "intervals" in row:
        cells[_interval_name(row)] = Interval(*row["intervals"][name])
    return _parameter(name, row.get("constraints", {}).get(name), cells)


def _parameter(name: str, meaning: str | None, cells: Row) -> Row:
    """A tied or fixed parameter has no figures of its own."""
    return {
        "parameter": name if meaning is None else f"{name} = {meaning}",
        **(dict.fromkeys(cells, "") if is_alias(meaning) else cells),
    }


def _long(rows: Sequence[Row], style: Style) -> Iterator[Exhibit]:
    def line(row: Row) -> Row:
        name, cells = row["parameter"], _picked(row, "estimate", "se")
        if "low" in row:
            cells[_interval_name(row)] = Interval(row["low"], row["high"])
        meaning = row["constraint"] and row["constraint"].removeprefix(f"{name} = ")
        about = _picked(row, "model", "dataset", "columns")
        return about | _parameter(name, meaning, cells) | _picked(row, "notes")

    yield exhibit(map(line, rows), "Estimates" if style.for_print else "")


def _interval_name(row: Row) -> str:
    return f"{100 * row.get('level', 0.95):.10g}% CI"


def overview(rows: Sequence[Row], style: Style) -> Exhibit:
    """The fits of one model, with a row for each data set."""
    lines = (
        {
            **_picked(row, "model", "dataset", "columns", "g2", "df"),
            **_p_cells(row),
            **_picked(row, "estimates", "constraints", "notes"),
        }
        for row in rows
    )
    caption = f"Fits of the model {rows[0]['model']}" if style.for_print else ""
    return exhibit(lines, caption, _sampling(rows, style))


def _tests(rows: Sequence[Row], style: Style) -> Iterator[Exhibit]:
    resampled = [row for row in rows if row["method"] == "bootstrap"]
    lines = (
        {
            **_picked(row, "model", "against", "dataset", "columns", "delta_g2", "df"),
            **_p_cells(row),
            **({"chi_square_p": row["chi_square_p"]} if resampled else {}),
            "w": row.get("effect_size"),
            **_picked(row, "design_effect"),
            **{_interval_name(row): Interval(*x) for x in row.get("intervals", {}).values()},
            "notes": [*row["notes"], *_why_resampled(row, style)],
        }
        for row in rows
    )
    filled = (
        {k: None if is_missing(x) and k != "p" else x for k, x in row.items()} for row in lines
    )
    caption = "Likelihood ratio tests" if style.for_print else ""
    yield exhibit(filled, caption, _sampling(rows, style, effects=False))


def _why_resampled(row: Row, style: Style) -> list[str]:
    if row["method"] != "bootstrap":
        return []
    return [f"{_p_text(row, style)} by bootstrap, as {row['reason']}."]


def _choices(rows: Sequence[Row], style: Style) -> Iterator[Exhibit]:
    groups = [list(group) for _, group in itertools.groupby(rows, lambda row: row["dataset"])]
    if len(groups) > MOST_IN_DETAIL:
        keys = "model", "dataset", "columns", "g2", "df", "aic", "bic", "fia", "nml", "criterion"
        yield exhibit(_picked(row, *keys, "best") for group in groups[:-1] for row in group)
        groups = groups[-1:]
    for group in groups:
        yield from choice(group, style)


def choice(rows: Sequence[Row], style: Style) -> Iterator[Exhibit]:
    """The models of a comparison on one data set; for a sum, first on the persons behind it."""
    chooser, sums = rows[0]["criterion"], [row.get("for_persons") for row in rows]
    grounds = f"by {chooser.upper()} ({rows[0]['reason']})."
    verdicts = [f"{_verdict(rows, '')}, {grounds}"]
    if summed := [{"model": row["model"], **own} for row, own in zip(rows, sums) if own]:
        yield Exhibit.of(
            ({**_criteria(row), **_picked(row, "wins", "ties")} for row in summed),
            "Summed over the persons:",
        )
        wins = [f" (it wins {x['wins']:,} alone)" for x in summed if x["best"]]
        verdicts = [
            f"{_verdict(summed, ' for the persons')}, by summed {summed[0]['criterion'].upper()}"
            f"{wins[0] if len(wins) == 1 else ''}.",
            f"{_verdict(rows, ' for the summed counts')}, {grounds}",
        ]
    lines = (
        {
            **_criteria(row),
            f"delta_{chooser}": row["delta"][chooser],
            f"weight_{chooser}": round(row["weight"][chooser], 4),
        }
        for row in rows
    )
    yield Exhibit.of(
        lines, f"For {data_set(rows[0])}:", [*_sampling(rows, style, False), *verdicts]
    )


def _criteria(row: Row) -> Row:
    figures = _picked(row, "model", "g2", "df", "p", "aic", "bic", "fia", "nml")
    return {key: None if is_missing(value) else value for key, value in figures.items()}


def _verdict(rows: Sequence[Row], whom: str) -> str:
    best = [row["model"] for row in rows if row["best"]]
    if len(best) == 1:
        return f"Best{whom}: {best[0]}"
    return f"A tie{whom} between {', '.join(best)}" if best else f"No choice{whom}"


def _picked(row: Row, *keys: str) -> Row:
    return {key: row[key] for key in keys if key in row}


def data_set(row: Row) -> str:
    known = {key: x for key, x in row.get("columns", {}).items() if x is not None and x != ""}
    columns = ", ".join(f"{key} {value}" for key, value in known.items())
    if list(known.values()) == [row["dataset"]]:
        return columns
    return f"data set {row['dataset']} ({columns})" if columns else f"data set {row['dataset']}"


def _p_cells(row: Row) -> dict[str, Any]:
    """A bootstrap that finds nothing as extreme only bounds p."""
    if row["method"] != "bootstrap":
        return _picked(row, "p", "method")
    return {
        "p": row["p"] if row["as_extreme"] else f"< {1 / row['samples']:.2g}",
        "method": f"bootstrap ({row['as_extreme']:,} of {row['samples']:,})",
    }


def _p_text(row: Row, style: Style) -> str:
    if row["method"] != "bootstrap":
        return f"p {style.p(row['p'])} ({row['method']})"
    extreme, samples = row["as_extreme"], row["samples"]
    figure = style.p(row["p"]) if extreme else f"< {1 / samples:.2g}"
    return f"p {figure} ({extreme:,} of {samples:,})"


def _resampling(row: Row, style: Style) -> list[str]:
    if "bootstrap" not in row:
        return []
    beside = ""
    if _has(row, "chi_square_p"):
        beside = f" (the chi-square gives {style.p(row['chi_square_p']).removeprefix('= ')})"
    return [
        f"p is from a bootstrap of the fitted model{beside}. Standard errors and percentile "
        f"intervals are from {row['samples']:,} {row['bootstrap']} samples."
    ]


def _sampling(rows: Sequence[Row], style: Style, effects: bool = True) -> list[str]:
    """What the errors and p of summed counts rest on, once for each data set."""
    sums = {row["dataset"]: row for row in rows if row.get("persons", 0) > 1}
    remarks = []
    for name, row in sums.items():
        persons, test = plural(row["persons"], "person"), row["heterogeneity"]
        text = f"The {persons} are" if row["unit"] == "person" else f"The trials of {persons} are"
        text += " the sampling units"
        if effects and _has(row, "design_effect"):
            text += f" (design effect {style.number(row['design_effect'])})"
        if _has(test, "p"):
            text += f". Heterogeneity: X² = {style.number(test['x2'])}, "
            text += f"df = {test['df']}, p {style.p(test['p'])}"
        remarks.append(f"Data set {name}: t{text[1:]}." if len(sums) > 1 else f"{text}.")
    return remarks
