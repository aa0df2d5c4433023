"""Measuring, fitting and comparing. `counts` is anything that `read_data` takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

from mptalg.analysis import complexity, identification
from mptalg.analysis.complexity import Complexity
from mptalg.analysis.identification import Identification
from mptalg.api.files import Models, listed, read_data
from mptalg.api.model import require_model
from mptalg.checking.claims import shared_names
from mptalg.core.alignment import distinctly_named
from mptalg.core.exact import Point
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Table
from mptalg.inference import comparison, fitting, planning, resampling
from mptalg.inference.comparison import Comparison
from mptalg.inference.fitting import Fits
from mptalg.inference.resampling import Bootstrap


def check(model: Model) -> Identification:
    """The rank, whether the model is identified, the parameters that trade off, and a cure."""
    return identification.identify(require_model(model))


def identified(model: Model) -> bool:
    """Whether almost every distribution comes from one parameter point only."""
    return check(model).identified


def dim(model: Model) -> int:
    """The generic rank of the Jacobian."""
    return complexity.dimension(require_model(model))


def disjoint(first: Model, second: Model) -> bool:
    """Whether they have no parameter and no category label in common."""
    return not shared_names(first, second)


def fia(
    model: Model,
    n: Sizes,
    tol: float = complexity.FIA_TOL,
    seed: int = 0,
    method: str = "auto",
    *,
    budget: float = complexity.BUDGET,
) -> Complexity:
    """C_FIA, to the standard error `tol` if that takes at most `budget` nominal CPU seconds.

    `method="direct"` integrates without structural shortcuts.
    """
    return complexity.fia(require_model(model), n, tol, seed, method, budget)


def nml(
    model: Model,
    n: Sizes,
    tol: float = complexity.NML_TOL,
    seed: int = 0,
    method: str = "auto",
    *,
    budget: float | None = None,
    executor: Executor | None = None,
) -> Complexity:
    """C_NML: exact where that takes seconds, and otherwise estimated to the standard error `tol`.

    `method` may insist on "exact" or "estimate"; "direct" fits every data set without shortcuts.
    """
    return complexity.nml(require_model(model), n, tol, seed, method, budget, executor)


def fit(model: Model, counts: Any, *, pool: bool = False, by: str | Sequence[str] = ()) -> Fits:
    """The maximum likelihood fit to each row."""
    return fitting.fit(model, read_data(counts, model, by=by, pool=pool))


def compare(
    models: Models,
    counts: Any,
    *,
    criterion: str = "auto",
    pool: bool = False,
    by: str | Sequence[str] = (),
    tol: float | None = None,
    seed: int = 0,
) -> Comparison:
    """Model selection for each row and for their sum. Arrays follow the first model."""
    found = listed(models)
    return comparison.compare(
        found, read_data(counts, found[0], by=by, pool=pool), criterion, tol, seed
    )


def bootstrap(
    model: Model,
    counts: Any,
    samples: int = resampling.SAMPLES,
    *,
    kind: str = "parametric",
    level: float = 0.95,
    seed: int = 0,
    executor: Executor | None = None,
) -> Bootstrap:
    """The p-value of G², standard errors and intervals of each row, from refitted samples."""
    return resampling.bootstrap(fit(model, counts), samples, kind, level, seed, executor)


def likelihood_ratio(
    restricted: Model,
    general: Model,
    counts: Any,
    *,
    samples: int | None = None,
    kind: str = "parametric",
    seed: int = 0,
    executor: Executor | None = None,
) -> Table:
    """The ΔG² test of each row. It uses the bootstrap wherever the chi-square is not valid."""
    models = distinctly_named(listed([restricted, general]))
    return resampling.likelihood_ratio(
        models[0], models[1], read_data(counts, restricted), samples, kind, seed, executor
    )


def recovery(
    models: Models,
    n: Sizes,
    samples: int = 200,
    *,
    at: Mapping[str, Point] | None = None,
    seed: int = 0,
) -> Table:
    """How often each criterion picks each model, for data from each of them."""
    return planning.recovery(listed(models), n, samples, at, seed)
