"""Fitting, comparing and testing. `counts` and `table` are what `read_data` takes."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import Any, Unpack

import attrs

from mptalg.algebra import compose
from mptalg.analysis.equivalence import nested
from mptalg.api import session
from mptalg.api.data import constrained, read_study, refuse_without_counts
from mptalg.api.derived import derived_of
from mptalg.api.lattices import variants_for
from mptalg.api.model import Model, Models, Texts, listed, listed_texts, public, relations_of
from mptalg.core.alignment import distinctly_named
from mptalg.core.checks import check_probability
from mptalg.core.counts import Data
from mptalg.core.results import Row, Table
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError
from mptalg.formats.tables.options import TableOptions
from mptalg.inference import comparison, fitting, resampling, testing
from mptalg.inference.comparison import Comparison
from mptalg.inference.estimates import LEVEL
from mptalg.inference.fitting import Fits
from mptalg.inference.resampling import Bootstrap


@checks_arguments
def fit(
    model: Model,
    counts: Any,
    *,
    derive: Texts = (),
    level: float = LEVEL,
    starts: int | None = None,
    **table: Unpack[TableOptions],
) -> Fits:
    """The maximum likelihood fit to each row, from at least `starts` starts if it needs several.

    `derive` adds functions of the parameters to the estimates, such as "diff = d_high - d_low".
    """
    check_probability(level, "the level")
    if starts is not None:
        fitting.check_starts(starts)
    (model,), data = read_study([model], counts, table)
    derived = tuple(derived_of(derive, model))
    return attrs.evolve(fitting.fit(model, data, starts=starts or 0), derived=derived, level=level)


@checks_arguments
def bootstrap(
    model: Model,
    counts: Any,
    samples: int | None = resampling.SAMPLES,
    *,
    kind: str = "parametric",
    derive: Texts = (),
    level: float = LEVEL,
    seed: int = 0,
    executor: Executor | None = None,
    starts: int | None = None,
    **table: Unpack[TableOptions],
) -> Bootstrap:
    """The p-value of G², standard errors and intervals of each row, from refitted samples."""
    count = resampling.SAMPLES if samples is None else samples
    fits = fit(model, counts, derive=derive, level=level, starts=starts, **table)
    return resampling.bootstrap(fits, count, kind, seed, executor)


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
    return testing.likelihood_ratio(inner, outer, data, samples, kind, seed, executor)


@checks_arguments
def hypotheses(
    models: Models, null: Texts = (), *, counts: Any = None, **table: Unpack[TableOptions]
) -> tuple[Model, Model]:
    """The restricted and the general model: two in either order, or one and constraints on it.

    With `counts`, they have the table's conditions, whose parameters `null` can then name.
    """
    if counts is not None:
        (restricted,), general, _ = _hypotheses_on(models, null, counts, table)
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
    models: Models, null: Texts, counts: Any, table: TableOptions, each: bool = False
) -> tuple[list[Model], Model, Data]:
    """The restricted model, or one for `each` null; the general one; the counts in its order."""
    found, data = read_study(_ordered(models, null), counts, table, shown=False)
    if not (texts := listed_texts(null)):
        return [found[1]], found[0], data
    restricted = [
        constrained(found[0], relations_of(own, (), "--null"), data).named(", ".join(own))
        for own in ([[text] for text in texts] if each else [texts])
    ]
    return restricted, found[0], data


@checks_arguments
def test(
    models: Models,
    counts: Any,
    *,
    null: Texts = (),
    each: bool = False,
    samples: int | None = None,
    kind: str = "parametric",
    seed: int = 0,
    executor: Executor | None = None,
    **table: Unpack[TableOptions],
) -> Table:
    """`likelihood_ratio` of two nested models, or of one model and the constraints in `null`.

    With `each`, every text of `null` is tested by itself. Arrays follow the more general model.
    """
    if each and not (null := listed_texts(null)):
        raise MptError("--each needs hypotheses", help='state each one as --null "a = b"')
    nulls, general, data = _hypotheses_on(models, null, counts, table, each)
    rows: list[Row] = []
    for restricted in nulls:
        inner, outer = distinctly_named([restricted, general])
        own = data.reordered(general, restricted)
        rows += testing.likelihood_ratio(inner, outer, own, samples, kind, seed, executor)
    return Table(rows)


# Otherwise pytest would run it in every test module that imports it.
test.__test__ = False  # type: ignore[attr-defined]
