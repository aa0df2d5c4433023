"""C_FIA and C_NML of any model: the right method for each part, and never a raw wrong integral."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor

import attrs

from mptalg.algebra.design import Design, alike
from mptalg.algebra.structure import independent_parts
from mptalg.analysis.derivation import Effort, derive
from mptalg.analysis.volumes import log_volume, log_volume_by_faces
from mptalg.core.checks import check_choice, generator, positive
from mptalg.core.model import Model, Sizes
from mptalg.errors import UnavailableError
from mptalg.numeric.fia.integral import Estimate
from mptalg.numeric.fia.volume import check_widths
from mptalg.numeric.nml import estimate as nml_estimate
from mptalg.numeric.nml import exact as nml_exact
from mptalg.numeric.nml.data_sets import count_text
from mptalg.symbolic.rank import generic_rank
from mptalg.symbolic.volumes.quantities import ln

FIA_TOL, NML_TOL = 1e-3, 1e-2
FIA_METHODS = ("auto", "direct")
NML_METHODS = ("auto", "exact", "direct", "estimate")
BUDGET = 60.0
"""Nominal CPU seconds, counted in operations and not on a clock, so that results reproduce."""
EXACT_BUDGET = 10_000.0
_NANOSECONDS = 1e9
# Below this tolerance an integral takes longer than any search for a closed form.
_FINE_TOL = 5e-5


@attrs.frozen
class Complexity:
    """A complexity in nats. `error` is a standard error, and 0 for an exact value."""

    measure: str
    value: float
    error: float
    method: str
    """"exact", "qmc" (an integral) or "estimate" (sampled data sets)."""
    n: tuple[float, ...]
    notes: tuple[str, ...] = ()
    """Reductions that were applied, and a tolerance that was not reached."""

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        error = f" ± {self.error:.1g}" if self.error else ""
        return "; ".join([f"{self.measure} = {self.value:.6f}{error} ({self.method})", *self.notes])


def checked_measures(given: Sequence[str]) -> tuple[str, ...]:
    """One of "fia" and "nml", or several."""
    measures = (given,) if isinstance(given, str) else tuple(given)
    for measure in measures:
        check_choice(measure, ("fia", "nml"), "measure")
    return measures


def dimension(model: Model, n: Sizes = 1) -> int:
    """The generic rank of the trees that have observations."""
    design = Design.of(model, model.sizes(n))
    return generic_rank(design.equations, design.parameters).rank


def fia(
    model: Model,
    n: Sizes,
    tol: float | None = None,
    seed: int = 0,
    method: str = "auto",
    budget: float = BUDGET,
) -> Complexity:
    """C_FIA = (r/2) ln(N/2π) + ln of the Fisher volume of the model's distributions."""
    check_choice(method, FIA_METHODS, "method")
    sizes, rng = model.sizes(n), generator(seed)
    tol = positive(FIA_TOL if tol is None else tol, "tol")
    budget = _NANOSECONDS * positive(budget, "the budget")
    design = Design.of(model, sizes)
    check_widths(design)
    effort = Effort.THOROUGH if tol < _FINE_TOL else Effort.QUICK
    derivation = derive(design, effort if method == "auto" else Effort.NONE)
    remainders, notes = derivation.remainders, derivation.notes
    estimates = [Estimate(ln(derivation.factors) - derivation.rank / 2 * math.log(2 * math.pi))]
    for part in remainders:
        share = tol / part.copies / math.sqrt(len(remainders))
        full_rank = part.rank == len(part.design.parameters)
        measure = log_volume if full_rank else log_volume_by_faces
        value, error = measure(part.design, share, rng, budget / len(remainders), notes)
        estimates.append(Estimate(part.copies * value, part.copies * error))
    return _total("C_FIA", estimates, "qmc", sizes, tol, notes)


def nml(
    model: Model,
    n: Sizes,
    tol: float | None = None,
    seed: int = 0,
    method: str = "auto",
    budget: float | None = None,
    executor: Executor | None = None,
    exact_share: float = 0.4,
) -> Complexity:
    """C_NML = ln of the maximised likelihood, summed over all data sets.

    "auto" spends up to `exact_share` of the budget on an exact value before it prefers an estimate.
    """
    check_choice(method, NML_METHODS, "method")
    sizes, rng = model.whole_sizes(n), generator(seed)
    if budget is None:
        budget = EXACT_BUDGET if method in ("exact", "direct") else BUDGET
    tol = positive(NML_TOL if tol is None else tol, "tol")
    budget = _NANOSECONDS * positive(budget, "the budget")
    design = Design.of(model, sizes)
    groups = alike([design] if method == "direct" and design.sizes else independent_parts(design))
    reach = budget * (exact_share if method == "auto" else 1) / max(len(groups), 1)
    plans = [
        None if method == "estimate"
        else nml_exact.enumerated(part, grouping=0) if method == "direct"
        else nml_exact.plan(part, reach)
        for part, *_ in groups
    ]  # fmt: skip
    exact = [plan if plan and plan.cost <= reach else None for plan in plans]
    if method in ("exact", "direct") and None in exact:
        raise UnavailableError(
            f"an exact C_NML is out of reach: there are "
            f"{count_text(nml_exact.number_of_data_sets(design))} data sets",
            help="the default method estimates it, with a standard error",
        )
    estimates = []
    for group, plan in zip(groups, exact):
        if plan:
            value, error = plan.run(executor)
        else:
            share = tol / len(group) / math.sqrt(exact.count(None))
            value, error = nml_estimate.estimate(group[0], share, rng, budget / exact.count(None))
        estimates.append(Estimate(len(group) * value, len(group) * error))
    return _total("C_NML", estimates, "estimate", sizes, tol, [])


def _total(
    measure: str,
    estimates: Iterable[Estimate],
    inexact: str,
    sizes: tuple[float, ...],
    tol: float,
    notes: list[str],
) -> Complexity:
    estimates = list(estimates)
    value, error = math.fsum(e.value for e in estimates), math.hypot(*(e.error for e in estimates))
    if error > tol:
        notes.append(f"the budget ended at a standard error of {error:.2g}, above tol = {tol:g}")
    return Complexity(measure, value, error, inexact if error else "exact", sizes, tuple(notes))
