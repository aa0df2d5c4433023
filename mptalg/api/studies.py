"""Fitting, comparing and testing. `counts` and `table` are what `read_data` takes."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import Any, Unpack

from mptalg.algebra import compose
from mptalg.analysis.equivalence import nested
from mptalg.api import session
from mptalg.api.data import read_data, read_unshown
from mptalg.api.model import Model, Models, Texts, listed, listed_texts, public, relations_of
from mptalg.core.alignment import distinctly_named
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
    return fitting.fit(model, read_data(counts, model, **table), starts=starts or 0)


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
    tol: float | None = None,
    seed: int = 0,
    **table: Unpack[TableOptions],
) -> Comparison:
    """Model selection for each row and for their sum. Arrays follow the first model."""
    found = listed(models)
    result = comparison.compare(found, read_data(counts, found[0], **table), criterion, tol, seed)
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
    inner, outer = distinctly_named([restricted, general])
    data = read_unshown(counts, restricted, table)
    return resampling.likelihood_ratio(inner, outer, data, samples, kind, seed, executor)


@checks_arguments
def hypotheses(models: Models, null: Texts = ()) -> tuple[Model, Model]:
    """The restricted and the general model: two in either order, or one and constraints on it."""
    found, texts = listed(models), listed_texts(null)
    if len(found) != (1 if texts else 2):
        raise MptError(
            f"a test needs two models, or one and --null, but there are {len(found)}",
            help='pick them with --model NAME, or state the hypothesis as --null "a = b"',
        )
    if texts:
        restricted = compose.where(found[0], relations_of(texts, (), "--null"))
        return public(restricted).named(", ".join(texts)), found[0]
    first, second = found
    return (first, second) if nested(first, second).holds else (second, first)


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
    restricted, general = hypotheses(models, null)
    data = read_unshown(counts, general, table).reordered(general, restricted)
    inner, outer = distinctly_named([restricted, general])
    return resampling.likelihood_ratio(inner, outer, data, samples, kind, seed, executor)


# Otherwise pytest would run it in every test module that imports it.
test.__test__ = False  # type: ignore[attr-defined]
