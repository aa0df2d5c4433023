"""Fitting, comparing and testing. `counts` and `table` are what `read_data` takes."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import Any, Unpack

from mptalg.algebra import compose
from mptalg.analysis.equivalence import nested
from mptalg.api import session
from mptalg.api.data import constrained, read_study, refuse_without_counts
from mptalg.api.lattices import variants_for
from mptalg.api.model import Model, Models, Texts, listed, listed_texts, public, relations_of
from mptalg.core.alignment import distinctly_named
from mptalg.core.counts import Data
from mptalg.core.results import Table
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError
from mptalg.formats.tables.options import TableOptions
from mptalg.inference import comparison, fitting, resampling
from mptalg.inference.comparison import Comparison
from mptalg.inference.fitting import Fits
from mptalg.inference.resampling import Bootstrap


@checks_arguments
def fit(
    model: Model, counts: Any, *, starts: int | None = None, **table: Unpack[TableOptions]
) -> Fits:
    """The maximum likelihood fit to each row, from at least `starts` starts if it needs several."""
    if starts is not None:
        fitting.check_starts(starts)
    (model,), data = read_study([model], counts, table)
    return fitting.fit(model, data, starts=starts or 0)


@checks_arguments
def bootstrap(
    model: Model,
    counts: Any,
    samples: int | None = resampling.SAMPLES,
    *,
    kind: str = "parametric",
    level: float = 0.95,
    seed: int = 0,
    executor: Executor | None = None,
    starts: int | None = None,
    **table: Unpack[TableOptions],
) -> Bootstrap:
    """The p-value of G², standard errors and intervals of each row, from refitted samples."""
    count = resampling.SAMPLES if samples is None else samples
    fits = fit(model, counts, starts=starts, **table)
    return resampling.bootstrap(fits, count, kind, level, seed, executor)


@checks_arguments
def compare(
    models: Models,
    counts: Any,
    *,
    criterion: str = "auto",
    tries: Texts = (),
    tol: float | None = None,
    seed: int = 0,
    **table: Unpack[TableOptions],
) -> Comparison:
    """Model selection for each row and for their sum. Arrays follow the first model.

    With `tries`, the choice is among the models' `variants`.
    """
    found, data = read_study(listed(models), counts, table)
    result = comparison.compare(variants_for(found, tries, data), data, criterion, tol, seed)
    for note in result.notes:
        session.note(note)
    return result


@checks_arguments
def likelihood_ratio(
    restricted: Model,
    general: Model,
    counts: Any,
    *,
    samples: int | None = None,
    kind: str = "parametric",
    seed: int = 0,
    executor: Executor | None = None,
    **table: Unpack[TableOptions],
) -> Table:
    """The ΔG² test of each row. It uses the bootstrap wherever the chi-square is not valid."""
    found, data = read_study([restricted, general], counts, table, shown=False)
    inner, outer = distinctly_named(found)
    return resampling.likelihood_ratio(inner, outer, data, samples, kind, seed, executor)


@checks_arguments
def hypotheses(
    models: Models, null: Texts = (), *, counts: Any = None, **table: Unpack[TableOptions]
) -> tuple[Model, Model]:
    """The restricted and the general model: two in either order, or one and constraints on it.

    With `counts`, they have the table's conditions, whose parameters `null` can then name.
    """
    if counts is not None:
        restricted, general, _ = _hypotheses_on(models, null, counts, table)
        return restricted, general
    refuse_without_counts(table)
    found, texts = _ordered(models, null), listed_texts(null)
    if not texts:
        return found[1], found[0]
    restricted = public(compose.where(found[0], relations_of(texts, (), "--null")))
    return restricted.named(", ".join(texts)), found[0]


def _ordered(models: Models, null: Texts) -> list[Model]:
    """The general model and, without constraints in `null`, the restricted one."""
    found = listed(models)
    if len(found) != (1 if listed_texts(null) else 2):
        raise MptError(
            f"a test needs two models, or one and --null, but there are {len(found)}",
            help='pick them with --model NAME, or state the hypothesis as --null "a = b"',
        )
    return found[::-1] if len(found) == 2 and nested(found[0], found[1]).holds else found


def _hypotheses_on(
    models: Models, null: Texts, counts: Any, table: TableOptions
) -> tuple[Model, Model, Data]:
    """The restricted model, the general one, and the counts in the order of that."""
    found, data = read_study(_ordered(models, null), counts, table, shown=False)
    if not (texts := listed_texts(null)):
        return found[1], found[0], data
    restricted = constrained(found[0], relations_of(texts, (), "--null"), data)
    return restricted.named(", ".join(texts)), found[0], data


@checks_arguments
def test(
    models: Models,
    counts: Any,
    *,
    null: Texts = (),
    samples: int | None = None,
    kind: str = "parametric",
    seed: int = 0,
    executor: Executor | None = None,
    **table: Unpack[TableOptions],
) -> Table:
    """`likelihood_ratio` of two nested models, or of one model and the constraints in `null`.

    Arrays follow the more general model.
    """
    restricted, general, data = _hypotheses_on(models, null, counts, table)
    inner, outer = distinctly_named([restricted, general])
    data = data.reordered(general, restricted)
    return resampling.likelihood_ratio(inner, outer, data, samples, kind, seed, executor)


# Otherwise pytest would run it in every test module that imports it.
test.__test__ = False  # type: ignore[attr-defined]
