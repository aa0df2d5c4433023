"""C_FIA and C_NML, of one design or of many."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, Unpack, overload

from mptalg.analysis import complexity
from mptalg.analysis.complexity import Complexity
from mptalg.api.data import read_study, refuse_without_counts
from mptalg.api.model import Model, Models, listed
from mptalg.core import limits
from mptalg.core.model import Sizes
from mptalg.core.results import Row, Table
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError, UnavailableError, concerning
from mptalg.formats.tables.options import TableOptions
from mptalg.numeric.fit.optimum import Likelihood

Measure = Callable[[Model, Sizes], Complexity]

# Sums of counts that are not whole differ by rounding only beyond this many decimals.
_SIZE_DECIMALS = 9


@overload
def fia(
    model: Model,
    n: Sizes,
    tol: float | None = ...,
    seed: int = ...,
    method: str = ...,
    *,
    budget: float | None = ...,
) -> Complexity: ...
@overload
def fia(
    model: Iterable[Model] | Mapping[str, Model],
    n: Sizes | None = ...,
    tol: float | None = ...,
    seed: int = ...,
    method: str = ...,
    *,
    budget: float | None = ...,
    counts: Any = ...,
    **table: Unpack[TableOptions],
) -> Table: ...
@checks_arguments
def fia(
    model: Models,
    n: Sizes | None = None,
    tol: float | None = complexity.FIA_TOL,
    seed: int = 0,
    method: str = "auto",
    *,
    budget: float | None = None,
    counts: Any = None,
    **table: Unpack[TableOptions],
) -> Complexity | Table:
    """C_FIA, to the standard error `tol` if that takes at most `budget` nominal CPU seconds.

    `method="direct"` integrates without structural shortcuts. A list or mapping of models, or
    `counts` in place of `n`, gives a row for each model and each different set of sizes.
    """
    seconds = complexity.BUDGET if budget is None else budget
    limits.BUDGET.check(seconds)

    def measure(one: Model, sizes: Sizes) -> Complexity:
        return complexity.fia(one, sizes, tol, seed, method, seconds)

    return _measured(measure, model, n, counts, table)


@overload
def nml(
    model: Model,
    n: Sizes,
    tol: float | None = ...,
    seed: int = ...,
    method: str = ...,
    *,
    budget: float | None = ...,
    executor: Executor | None = ...,
) -> Complexity: ...
@overload
def nml(
    model: Iterable[Model] | Mapping[str, Model],
    n: Sizes | None = ...,
    tol: float | None = ...,
    seed: int = ...,
    method: str = ...,
    *,
    budget: float | None = ...,
    executor: Executor | None = ...,
    counts: Any = ...,
    **table: Unpack[TableOptions],
) -> Table: ...
@checks_arguments
def nml(
    model: Models,
    n: Sizes | None = None,
    tol: float | None = complexity.NML_TOL,
    seed: int = 0,
    method: str = "auto",
    *,
    budget: float | None = None,
    executor: Executor | None = None,
    counts: Any = None,
    **table: Unpack[TableOptions],
) -> Complexity | Table:
    """C_NML: exact where that takes seconds, and otherwise estimated to the standard error `tol`.

    `method` may insist on "exact" or "estimate"; "direct" fits every data set without shortcuts.
    Several models and `counts` are as for `fia`.
    """
    limits.BUDGET.check(budget or 0)

    def measure(one: Model, sizes: Sizes) -> Complexity:
        return complexity.nml(one, sizes, tol, seed, method, budget, executor)

    return _measured(measure, model, n, counts, table)


def _measured(
    measure: Measure, models: Models, n: Sizes | None, counts: Any, table: TableOptions
) -> Complexity | Table:
    if counts is None:
        refuse_without_counts(table)
        n = required_sizes(n)
        if isinstance(models, Model):
            return measure(models, n)
    elif n is not None:
        raise MptError("give either sample sizes or data, not both")
    jobs = []
    for given in listed(models):
        model, designs = (given, [n]) if n is not None else _sizes_in(counts, given, table)
        with concerning(model.name):
            jobs += [(model, sizes) for sizes in dict.fromkeys(map(model.sizes, designs))]
    return Table([_row(measure, model, sizes) for model, sizes in jobs])


def required_sizes(n: Sizes | None) -> Sizes:
    if n is None:
        raise MptError(
            "sample sizes are needed",
            help="give one for each tree, as --n 250,250,500 (in Python, `n`)",
        )
    return n


def _sizes_in(counts: Any, model: Model, table: TableOptions) -> tuple[Model, list[Sizes]]:
    (model,), data = read_study([model], counts, table, shown=False)
    totals = Likelihood(model).totals(data.counts)
    return model, list(totals.round(_SIZE_DECIMALS).tolist())


def _row(measure: Measure, model: Model, sizes: tuple[float, ...]) -> Row:
    """One value that cannot be had does not cost the others."""
    row: Row = {"model": model.name, "n": sizes, "value": None, "error": None, "method": None}
    try:
        found = measure(model, sizes)
    except UnavailableError as error:
        return row | {"reason": error.reason, "notes": ()}
    figures = {"value": found.value, "error": found.error, "method": found.method}
    return row | figures | {"reason": None, "notes": found.notes}
