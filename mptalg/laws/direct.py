"""The laws that are stated in Python: Lemma 1, Propositions 1 and 2, and the unnumbered results."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from mptalg.algebra import compose, naming
from mptalg.analysis import equivalence
from mptalg.analysis.complexity import dimension
from mptalg.analysis.identification import identify
from mptalg.checking.findings import (
    Finding,
    Side,
    determinant,
    enumerated,
    information,
    later,
    measured,
    unmet,
    values_for,
)
from mptalg.checking.premises import (
    Rationals,
    compositions,
    multinomial_probability,
    point_for,
    preconditions,
    ways,
)
from mptalg.checking.verdicts import Exact
from mptalg.core import exact
from mptalg.core.checks import positive
from mptalg.core.constraints import Relation
from mptalg.core.evidence import Verdict
from mptalg.core.model import Model, Sizes, single
from mptalg.core.residues import GenericPoint
from mptalg.core.signatures import checks_arguments
from mptalg.core.tree import Fork, Leaf, Node
from mptalg.errors import MptError


def _tables(rows: Sequence[int], columns: Sequence[int]) -> Iterator[tuple[tuple[int, ...], ...]]:
    if not rows:
        if not any(columns):
            yield ()
        return
    for row in compositions(rows[0], len(columns)):
        if min(left := [total - count for total, count in zip(columns, row)]) >= 0:
            yield from ((row, *rest) for rest in _tables(rows[1:], left))


@checks_arguments
def lemma_1(rows: Sequence[int], columns: Sequence[int]) -> Finding:
    """Over all tables with these margins, the rows' coefficients sum to that of the columns."""
    if not len(columns) or min([*rows, *columns]) < 0:
        raise MptError("a table needs a column, and margins from 0 up")
    total = sum(math.prod(map(ways, table)) for table in _tables(rows, columns))
    failed = unmet({"the margins have the same total": sum(rows) == sum(columns)})
    return Finding(
        "Lemma 1", {"tables": Fraction(total)}, "==", {"columns": Fraction(ways(columns))}, failed
    )


def source_monitoring(detect_new: bool) -> Model:
    """1HTM-4, or with the parameter D3 for detecting new items 2HTM-5."""
    guess: list[Node] = [Fork("g"), Leaf("A"), Leaf("B")]
    unsure: list[Node] = [Fork("b"), *guess, Leaf("New")]
    old = [single([Fork("D"), Fork("d"), Leaf(source), *guess, *unsure]) for source in "AB"]
    new = single([Fork("D3"), Leaf("New"), *unsure] if detect_new else unsure)
    return compose.forest([("fromA", old[0]), ("fromB", old[1]), ("new", new)])


@checks_arguments
def proposition_1(n: Sizes = 1, measure: str = "fisher", at: Rationals | None = None) -> Finding:
    """1HTM-4 and 2HTM-5 have the same distributions, and so the same C_NML.

    At the exact level, the paper's map takes the point `at` of 2HTM-5 to one of 1HTM-4 with the
    same probabilities. A value outside the cube would be an error.
    """
    small, large = source_monitoring(False), source_monitoring(True)
    preconditions(measure, allowed=("fisher", "nml"))
    if measure == "nml":
        return Finding(
            "Proposition 1",
            {"C(1HTM-4)": measured(measure, small, n)},
            "==",
            {"C(2HTM-5)": measured(measure, large, n)},
        )
    point = point_for(at, large)
    detect, source, bias, new = (point[name] for name in ("D", "d", "b", "D3"))
    memory = (bias * new + detect * (1 - bias)) / (bias * new + 1 - bias)
    mapped = {"D": memory, "d": source * detect / memory, "b": bias * (1 - new), "g": point["g"]}

    def p(model: Model, values: Mapping[str, Fraction]) -> Exact:
        return np.array(exact.probabilities(model, values_for(model, values)))

    left = {"1HTM-4 at the same values": p(small, point), "map": p(small, mapped) - p(small, point)}
    return Finding("Proposition 1", left, "==", {"2HTM-5": p(large, point)})


@checks_arguments
def proposition_2(
    model: Model, n: Sizes, measure: str = "fia", at: Rationals | None = None
) -> Finding:
    """Several trees have the C_FIA of one tree that enters tree k with probability c_k = N_k/N.

    For C_NML the sizes become random: Z_pooled(N) = Σ Mult(m; N, c) Z_trees(m).
    """
    sizes = model.whole_sizes(n)
    positive(sum(sizes), "the total sample size")
    total, pooled = sum(sizes), naming.pool(model, sizes)
    failed = unmet(preconditions(measure, model) | {"every tree has observations": all(sizes)})
    left: Side
    right: Side
    if measure == "fisher":
        point = point_for(at, model)
        left, right = (
            {"I(pooled)": information(pooled, point, n=total)},
            {"I(trees)": information(model, point, n=sizes)},
        )
    elif measure == "fia":
        left, right = (
            {"C(pooled)": measured(measure, pooled, total)},
            {"C(trees)": measured(measure, model, sizes)},
        )
    else:
        shares = [size / total for size in sizes]

        def mixture() -> float:
            splits = compositions(total, len(sizes))
            return math.log(
                sum(
                    multinomial_probability(m, shares) * math.exp(enumerated(model, m))
                    for m in splits
                )
            )

        left = {"C(pooled)": measured(measure, pooled, total)}
        at_sizes = measured(measure, model, sizes)
        right = {"C(trees)": at_sizes, "random sizes": later(lambda: mixture() - at_sizes(0).value)}
    return Finding("Proposition 2", left, "==", right, failed)


def _saturated_nml(categories: int, n: int) -> float:
    return math.log(
        sum(
            multinomial_probability(x, [count / n for count in x])
            for x in compositions(n, categories)
        )
    )


@checks_arguments
def ubmpt(tree: Model, n: int = 1, measure: str = "fia", at: Rationals | None = None) -> Finding:
    """A tree with J leaves, J categories and J−1 parameters is the multinomial, whatever its shape.

    C_FIA = ((J−1)/2) ln(N/2π) + (J/2) ln π − ln Γ(J/2).
    """
    positive(n, "the sample size")
    count = len(compose.only_tree(tree).labels)
    failed = unmet(
        preconditions(measure, tree)
        | {
            "each category has one leaf": tree.size == count,
            "each fork has a free parameter of its own": len(tree.parameters) == tree.size - 1
            and not tree.constraints,
        }
    )
    right: Side
    if measure == "fisher":
        point = values_for(tree, point_for(at, tree))
        slopes = np.array(exact.jacobian(tree, point))[:-1]
        multinomial = determinant(slopes.T.dot(slopes)) / math.prod(
            exact.probabilities(tree, point)
        )
        return Finding(
            "uBMPT",
            {"det I": determinant(information(tree, point))},
            "==",
            {"multinomial": multinomial},
            failed,
        )
    if measure == "fia":
        right = {
            "ln N": (count - 1) / 2 * math.log(n / 2 / math.pi),
            "ln pi": count / 2 * math.log(math.pi),
            "ln Gamma": -math.lgamma(count / 2),
        }
    else:
        right = {"multinomial": _saturated_nml(count, n)}
    return Finding("uBMPT", {"C": measured(measure, tree, n)}, "==", right, failed)


@checks_arguments
def ubmpt_is_largest(tree: Model, n: int) -> Finding:
    """No tree with J categories has a larger C_NML than the multinomial."""
    positive(n, "the sample size")
    right = {"multinomial": _saturated_nml(len(compose.only_tree(tree).labels), n)}
    return Finding("The uBMPT is largest", {"C": measured("nml", tree, n)}, "<=", right)


@checks_arguments
def nesting(inner: Model, outer: Model, n: Sizes, measure: str = "nml") -> Finding:
    """A nested model has no larger C_NML; nor a larger C_FIA, if the dimensions are equal."""
    failed = unmet(
        preconditions(measure, inner, outer, allowed=("nml", "fia"))
        | {
            "the first model is nested in the second": equivalence.nested(inner, outer).verdict
            == Verdict.HOLDS,
            "the dimensions are equal": measure == "nml" or dimension(inner) == dimension(outer),
            "the first model is identified": measure == "nml"
            or identify(inner).verdict == Verdict.HOLDS,
        }
    )
    return Finding(
        "Nesting",
        {"C(inner)": measured(measure, inner, n)},
        "<=",
        {"C(outer)": measured(measure, outer, n)},
        failed,
    )


@checks_arguments
def order_constraint(model: Model, chain: Sequence[str], n: Sizes, measure: str = "fia") -> Finding:
    """Ordering K exchangeable parameters lowers C_FIA by ln K!, and C_NML by strictly less."""
    ordered = compose.where(
        model, [Relation(low, "<", high) for low, high in itertools.pairwise(chain)]
    )
    failed = unmet(
        preconditions(measure, model, allowed=("nml", "fia"))
        | {
            "the parameters are exchangeable": all(
                _exchangeable(model, n, *pair) for pair in itertools.pairwise(chain)
            ),
            "there are at least two of them": len(set(chain)) == len(chain) > 1,
        }
    )
    left = {"C": measured(measure, model, n), "ln K!": -math.lgamma(len(chain) + 1)}
    return Finding(
        "Order constraint",
        left,
        "==" if measure == "fia" else "<",
        {"C(ordered)": measured(measure, ordered, n)},
        failed,
    )


def _exchangeable(model: Model, n: Sizes, first: str, second: str) -> bool:
    """Whether swapping them only permutes categories, and trees of equal size."""
    swapped, point = (
        naming.rename(model, [(first, second), (second, first)]),
        GenericPoint(model.equations),
    )

    def trees(which: Model) -> Counter[object]:
        values = (sorted(map(point.value, tree.equations.values())) for tree in which.resolved)
        return Counter(zip(model.sizes(n), map(tuple, values)))

    return swapped.constraints == model.constraints and trees(model) == trees(swapped)
