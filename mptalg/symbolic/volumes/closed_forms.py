"""The Fisher volume of a design that no proposition splits, where algebra gives it.

Each way measures the set of distributions, or first proves that the parameters cover it once.
"""

from __future__ import annotations

from typing import NamedTuple

from mptalg.algebra.design import Design
from mptalg.core.constraints import UNIT
from mptalg.core.notation import number_text
from mptalg.errors import listing, plural
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.formulas.information import Information, size_variable
from mptalg.symbolic.formulas.inverses import quick_inverse
from mptalg.symbolic.proofs.plain import Variable
from mptalg.symbolic.volumes.coverage import binomial_reach, covered_region
from mptalg.symbolic.volumes.elementary import is_elementary, root_integral
from mptalg.symbolic.volumes.folding import folded, symmetric_names
from mptalg.symbolic.volumes.quantities import HALF, Arc, Powers, Size, UnknownSize, multinomial

_ONCE = "each distribution is counted once"


class ClosedForm(NamedTuple):
    rule: str
    reason: str
    volume: Powers
    note: str | None = None
    """For a design that is not identified, how that was allowed for."""


def closed_form(design: Design, rank: int, budget: Budget) -> ClosedForm | None:
    """It raises `OutOfBudget`."""
    if len(design.equations) == 2 and (found := _by_reach(design, budget)):
        return found
    if rank < len(design.parameters):
        return None
    names = symmetric_names(design, budget)
    model = design.model
    if names:
        design = folded(design, names, budget)
    found = _by_determinant(design, budget) or _by_region(design, budget)
    if not found or not names:
        return found
    reason = f"by symmetry, 4θ(1-θ) takes the place of {listing(names)}; then {found.reason}"
    spans = (model.constraints.ranges.get(x, UNIT) for x in names)
    twins = any(low < HALF < high for low, high in spans)
    return ClosedForm(found.rule, reason, found.volume, f"many-to-one; {_ONCE}" if twins else None)


def _by_reach(design: Design, budget: Budget) -> ClosedForm | None:
    if (reach := binomial_reach(design.model, budget)) is None:
        return None
    low, high = map(number_text, reach.span)
    fault = "not identified" if len(design.parameters) > 1 else "many-to-one"
    return ClosedForm(
        "Equation 6, on the probability",
        f"two categories, and the probability of one runs from {low} to {high}",
        [(Arc(*reach.span), 1), (Size(design.sizes[0]), HALF)],
        f"{fault}; {_ONCE}" if reach.turns or len(design.parameters) > 1 else None,
    )


def _by_determinant(design: Design, budget: Budget) -> ClosedForm | None:
    unknown = any(isinstance(size, UnknownSize) for size in design.sizes)
    information = Information(design.model, None if unknown else design.sizes, budget)
    determinant = information.determinant()
    model = design.model
    if not is_elementary(determinant, model.parameters):
        return None
    if not quick_inverse(model).fixed.issuperset(model.parameters):
        return None
    sizes: dict[Variable, Size] = {
        size_variable(k): Size(size) for k, size in enumerate(design.sizes) if unknown
    }
    products = information.products
    volume = root_integral(determinant, products, model.parameters, model.constraints, sizes)
    if volume is None:
        return None
    return ClosedForm("Equation 6", "the determinant factors into elementary integrals", volume)


def _by_region(design: Design, budget: Budget) -> ClosedForm | None:
    model = design.model
    if len(model.parameters) < len(model.cells) - len(model.trees):
        return None
    inverse = quick_inverse(model).formulas
    region = len(inverse) == len(model.parameters) and covered_region(model, inverse, budget)
    if not region:
        return None
    whole = [x for tree, n in design.trees for x in multinomial(len(tree.labels), n)]
    orders = plural(region.relations, "order or bound", "orders and bounds")
    return ClosedForm(
        "Equation 6, on the probabilities",
        f"its inverse shows that it has all distributions that obey {orders} on the probabilities"
        if region.relations
        else "its inverse shows that it has all distributions",
        [*whole, *region.share],
    )
