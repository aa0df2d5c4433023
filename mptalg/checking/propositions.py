"""Propositions 2 to 9 of Wu, Myung and Batchelder (2010), in the forms in which they are true.

`measure` picks the level: "fisher" compares Fisher matrices exactly at the rational point `at`,
"nml" enumerates all data sets of size `n`, and "fia" integrates. Z is exp C_NML.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from mptalg.algebra import compose, naming
from mptalg.algebra.structure import proportional_labels
from mptalg.analysis.complexity import fia
from mptalg.checking.findings import (
    Finding,
    Side,
    determinant,
    enumerated,
    has_full_rank,
    information,
    later,
    measured,
    unmet,
)
from mptalg.checking.premises import (
    Rationals,
    compositions,
    disjoint,
    multinomial_probability,
    point_for,
    preconditions,
)
from mptalg.checking.verdicts import Approximation
from mptalg.core.checks import positive
from mptalg.core.model import Model, Sizes
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError
from mptalg.numeric.fia.volume import ln_beta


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


@checks_arguments
def proposition_3(
    model: Model,
    categories: Sequence[str],
    n: Sizes = 1,
    measure: str = "nml",
    at: Rationals | None = None,
) -> Finding:
    """Merging categories never adds information or complexity.

    The sign is `==` if their probabilities are proportional, and otherwise `<=`.
    """
    if not categories:
        raise MptError("there are no categories to merge")
    merged = naming.merge(model, [(categories, model.find(categories[0])[0][1])])
    failed = unmet(
        preconditions(measure, model)
        | {"the merged model has full rank": measure != "fia" or has_full_rank(merged)}
    )
    sign = "==" if proportional(model, categories) else "<="
    if measure == "fisher":
        point = point_for(at, model)
        return Finding(
            "Proposition 3",
            {"I(merged)": information(merged, point, n=n)},
            sign,
            {"I": information(model, point, n=n)},
            failed,
        )
    # The definition of C_FIA for a lower rank, so that dropping the precondition can be tried.
    left = measured(measure, merged, n) if not failed else lambda _: _volume(merged, n)
    return Finding(
        "Proposition 3", {"C(merged)": left}, sign, {"C": measured(measure, model, n)}, failed
    )


def _volume(model: Model, n: Sizes) -> Approximation:
    found = fia(model, n, method="direct")
    return Approximation.of_complexity(found.value, found.error, model)


def proportional(model: Model, categories: Sequence[str]) -> bool:
    chosen = {cell for category in categories for cell in model.find(category)}
    return all(
        len({first for x, first in proportional_labels(tree).items() if (tree.name, x) in chosen})
        < 2
        for tree in model.resolved
    )


@checks_arguments
def proposition_4(
    first: Model, second: Model, n: int = 1, measure: str = "fia", at: Rationals | None = None
) -> Finding:
    """For `p ? A : B` with a fresh p: C_FIA = C_A + C_B + ½ ln(N/2π) + ln β((S_A+1)/2, (S_B+1)/2).

    For C_NML, Z(N) = Σ_m C(N, m) (m/N)^m (1−m/N)^(N−m) Z_A(m) Z_B(N−m).
    """
    positive(n, "the sample size")
    taken = {
        name for model in (first, second) for name in (*model.written_parameters, *model.labels)
    }
    p = next(name for k in itertools.count() if (name := "p" + "_" * k) not in taken)
    joined = compose.join(p, first, second)
    failed = unmet(
        preconditions(measure, first, second)
        | {
            "the parameters are disjoint": disjoint([first.parameters, second.parameters]),
            "the categories are disjoint": disjoint([first.labels, second.labels]),
        }
    )
    right: Side
    if measure == "fisher":
        point, names = point_for(at, joined), joined.parameters
        root = np.full((len(names), len(names)), Fraction(0))
        root[0, 0] = 1 / (point[p] * (1 - point[p]))
        right = {
            "root": root,
            "p I(A)": point[p] * information(first, point, names),
            "(1-p) I(B)": (1 - point[p]) * information(second, point, names),
        }
        return Finding("Proposition 4", {"I": information(joined, point)}, "==", right, failed)
    if measure == "fia":
        beta = ln_beta(*((len(model.parameters) + 1) / 2 for model in (first, second)))
        right = {
            "C(A)": measured(measure, first, n),
            "C(B)": measured(measure, second, n),
            "ln N": math.log(n / 2 / math.pi) / 2,
            "ln beta": beta,
        }
    else:

        def convolution() -> float:
            parts = (
                (multinomial_probability((m, n - m), (m / n, 1 - m / n)), m) for m in range(n + 1)
            )
            return math.log(
                sum(
                    weight * math.exp(enumerated(first, m) + enumerated(second, n - m))
                    for weight, m in parts
                )
            )

        right = {"convolution": later(convolution)}
    return Finding("Proposition 4", {"C": measured(measure, joined, n)}, "==", right, failed)


def _grafted(base: Model, grafts: Mapping[str, Model]) -> tuple[Model, list[Model]]:
    """Each category's copy gets fresh categories. Also the different trees that were grafted."""
    if not grafts:
        raise MptError("there are no trees to graft")
    copies = [
        (x, naming.rename(tree, [(y, f"{x}_{y}") for y in tree.labels]))
        for x, tree in grafts.items()
    ]
    return compose.replace(base, copies), list(dict.fromkeys(grafts.values()))


@checks_arguments
def proposition_5(
    base: Model,
    grafts: Mapping[str, Model],
    n: int = 1,
    measure: str = "fia",
    at: Rationals | None = None,
) -> Finding:
    """Grafting trees B_k with S_k parameters: C_FIA ≤ C_A + Σ C_k + ½ Σ S_k ln(S_k/ΣS)."""
    whole, scions = _grafted(base, grafts)
    failed = unmet(
        preconditions(measure, base, *scions, allowed=("fisher", "fia"))
        | {
            "the parameters are disjoint": disjoint(model.parameters for model in (base, *scions)),
        }
    )
    counts = [len(scion.parameters) for scion in scions if scion.parameters]
    share = math.prod(
        (Fraction(count, sum(counts)) ** count for count in counts), start=Fraction(1)
    )
    if measure == "fisher":
        point = point_for(at, whole)
        parts = math.prod(determinant(information(model, point)) for model in (base, *scions))
        right: Side = {"parts": Fraction(parts), "gap": (share - 1) * parts}
        return Finding(
            "Proposition 5", {"det I": determinant(information(whole, point))}, "<=", right, failed
        )
    right = {"C(A)": measured(measure, base, n), "gap": math.log(share) / 2}
    right = {
        **right,
        **{f"C(B{k + 1})": measured(measure, scion, n) for k, scion in enumerate(scions)},
    }
    return Finding("Proposition 5", {"C": measured(measure, whole, n)}, "<=", right, failed)


@checks_arguments
def proposition_6(base: Model, grafts: Mapping[str, Model], n: int) -> Finding:
    """Grafting any trees B_k: C_NML ≤ C_A(N) + the largest Σ C_k(n_k) with Σ n_k = N."""
    whole, scions = _grafted(base, grafts)
    whole.whole_sizes(n)
    best = later(
        lambda: max(sum(map(enumerated, scions, sizes)) for sizes in compositions(n, len(scions)))
    )
    return Finding(
        "Proposition 6",
        {"C": measured("nml", whole, n)},
        "<=",
        {"C(A)": measured("nml", base, n), "grafts": best},
    )


@checks_arguments
def nml_never_falls(model: Model, n: Sizes) -> Finding:
    """One more observation in each tree never lowers C_NML."""
    larger = [size + 1 for size in model.whole_sizes(n)]
    return Finding(
        "C_NML never falls",
        {"C(N)": measured("nml", model, n)},
        "<=",
        {"C(N+1)": measured("nml", model, larger)},
    )


@checks_arguments
def proposition_7(
    first: Model, second: Model, n: int = 1, measure: str = "nml", at: Rationals | None = None
) -> Finding:
    """`extend(A, B)` has the sum of their complexities."""
    whole = compose.extend(first, second)
    failed = unmet(
        preconditions(measure, first, second)
        | {
            "the parameters are disjoint": measure == "fisher"
            or disjoint([first.parameters, second.parameters]),
        }
    )
    if measure == "fisher":
        point = point_for(at, whole)
        left, a, b = (
            information(model, point, whole.parameters) for model in (whole, first, second)
        )
        return Finding("Proposition 7", {"I": left}, "==", {"I(A)": a, "I(B)": b}, failed)
    right = {"C(A)": measured(measure, first, n), "C(B)": measured(measure, second, n)}
    return Finding("Proposition 7", {"C": measured(measure, whole, n)}, "==", right, failed)


@checks_arguments
def proposition_8(
    model: Model, layers: int, n: int = 1, measure: str = "fia", at: Rationals | None = None
) -> Finding:
    """d layers are a sample of dN: C_FIA grows by (S/2) ln d, and C_NML is that of A at dN."""
    layered, failed = compose.layer(model, layers), unmet(preconditions(measure, model))
    right: Side
    if measure == "fisher":
        point = point_for(at, model)
        one = information(model, point)
        right = {"I(A)": one, "further layers": (layers - 1) * one}
        return Finding(
            "Proposition 8",
            {"I": information(layered, point, model.parameters)},
            "==",
            right,
            failed,
        )
    if measure == "fia":
        right = {
            "C(A)": measured(measure, model, n),
            "ln d": len(model.parameters) / 2 * math.log(layers),
        }
    else:
        right = {"C(A, dN)": measured(measure, model, layers * n)}
    return Finding("Proposition 8", {"C": measured(measure, layered, n)}, "==", right, failed)


@checks_arguments
def proposition_9(
    model: Model, n: Sizes = 1, measure: str = "fisher", at: Rationals | None = None
) -> Finding:
    """det I ≤ Π m_s/(θ_s(1−θ_s)), with m_s = Σ_k N_k · (most uses of θ_s on a branch of tree k)."""
    failed = unmet(preconditions(measure, model, allowed=("fisher", "fia")))
    positive(sum(model.sizes(n)), "the total sample size")
    most = dict.fromkeys(model.parameters, Fraction(0))
    for tree, size in zip(model.resolved, model.sizes(n)):
        atoms = [
            atom for terms in tree.equations.values() for _, factors in terms for atom in factors
        ]
        for name in tree.parameters:
            most[name] += Fraction(size) * max((a + b for x, a, b in atoms if x == name), default=0)
    once = Fraction(sum(model.sizes(n))) ** len(most)
    repeats = math.prod(most.values()) / once
    if measure == "fisher":
        point = point_for(at, model)
        bernoullis = once / math.prod(point[x] * (1 - point[x]) for x in most)
        right: Side = {"Bernoullis": bernoullis, "repeats": (repeats - 1) * bernoullis}
        return Finding(
            "Proposition 9",
            {"det I": determinant(information(model, point, n=n))},
            "<=",
            right,
            failed,
        )
    right = {
        "Bernoullis": (math.log(once) + len(most) * math.log(math.pi / 2)) / 2,
        "repeats": math.log(repeats) / 2,
    }
    return Finding("Proposition 9", {"C": measured(measure, model, n)}, "<=", right, failed)
