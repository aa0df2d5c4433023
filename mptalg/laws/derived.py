"""Lemmas 2 and 3 and Propositions 3 to 9, whose formulas stand in the `.mpt` files of proofs/.

Here they get their variables, the names of their terms, and their preconditions. A law's C_FIA is
the integral as it stands, so full rank is enough where a property asks for `identified`.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

import attrs

from mptalg.algebra import compose, naming
from mptalg.checking import claims, features
from mptalg.checking.features import Family
from mptalg.checking.findings import Finding, has_full_rank, unmet
from mptalg.checking.premises import Rationals, disjoint, preconditions
from mptalg.core.checks import positive
from mptalg.core.model import Model, Sizes
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError
from mptalg.language.environment import Scope
from mptalg.laws.statements import finding


def _by_category(model: Model, numbers: Mapping[str, int]) -> Family:
    """0 for the categories that are not named."""
    cells = {cell: number for x, number in numbers.items() for cell in model.find(x)}
    keys = zip(features.categories(model), model.cells)
    return Family({x: Fraction(cells.get(cell, 0)) for x, cell in keys})


def _by_place(items: Iterable[Model | Fraction]) -> Family:
    return Family({str(place): item for place, item in enumerate(items, start=1)})


def _sizes(model: Model, n: Sizes) -> tuple[Fraction, ...]:
    return tuple(map(Fraction, model.sizes(n)))


@checks_arguments
def lemma_2(model: Model, at: Rationals | None = None) -> Finding:
    """The Fisher information is Σ_j (1/p_j) u_j u_jᵀ, with u_j = Σ_i p_ij (a_ij/θ − b_ij/(1−θ))."""
    terms = ["successes", "failures", "cross terms"]
    return finding("Lemma 2", "fisher", {"M": model}, "I", terms, at=at)


@checks_arguments
def lemma_3(base: Model, category: str, scion: Model, at: Rationals | None = None) -> Finding:
    """Replacing a category of probability p₀ by B gives I = I_A + p₀ I_B."""
    k = _by_category(base, {category: 1})
    case: Scope = {"A": base, "k": k, "B": Family(dict.fromkeys(k.members, scion))}
    failed = unmet({"the categories are disjoint": disjoint([base.labels, scion.labels])})
    return finding("Lemma 3", "fisher", case, "I", ["I(A)", "p I(B)"], failed, at)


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
    k = _by_category(model, dict.fromkeys(categories, 1))
    case: Scope = {"A": model, "k": k, "n": _sizes(model, n)}
    symbol = "I" if measure == "fisher" else "C"
    found = finding("Proposition 3", measure, case, f"{symbol}(merged)", [symbol], failed, at)
    return found.with_sign("==") if claims.proportional(model, categories).holds else found


@checks_arguments
def proposition_4(
    first: Model, second: Model, n: int = 1, measure: str = "fia", at: Rationals | None = None
) -> Finding:
    """For `p ? A : B` with a fresh p: C_FIA = C_A + C_B + ½ ln(N/2π) + ln β((S_A+1)/2, (S_B+1)/2).

    For C_NML, Z(N) = Σ_m C(N, m) (m/N)^m (1−m/N)^(N−m) Z_A(m) Z_B(N−m), where Z is exp C_NML.
    """
    positive(n, "the sample size")
    taken = {
        name for model in (first, second) for name in (*model.written_parameters, *model.labels)
    }
    p = next(name for k in itertools.count() if (name := "p" + "_" * k) not in taken)
    failed = unmet(
        preconditions(measure, first, second)
        | {
            "the parameters are disjoint": disjoint([first.parameters, second.parameters]),
            "the categories are disjoint": disjoint([first.labels, second.labels]),
        }
    )
    left, *right = {
        "fisher": ["I", "root", "p I(A)", "(1-p) I(B)"],
        "fia": ["C", "C(A)", "C(B)", "ln N", "ln beta"],
        "nml": ["C", "convolution"],
    }[measure]
    case: Scope = {"A": first, "B": second, "p": p, "n": Fraction(n)}
    return finding("Proposition 4", measure, case, left, right, failed, at)


def _grafting(base: Model, grafts: Mapping[str, Model], n: int) -> Scope:
    if not grafts:
        raise MptError("there are no trees to graft")
    compose.by_cell(base, grafts.items())
    scions = list(dict.fromkeys(grafts.values()))
    k = _by_category(base, {x: scions.index(tree) + 1 for x, tree in grafts.items()})
    return {"A": base, "k": k, "B": _by_place(scions), "n": Fraction(n)}


@checks_arguments
def proposition_5(
    base: Model,
    grafts: Mapping[str, Model],
    n: int = 1,
    measure: str = "fia",
    at: Rationals | None = None,
) -> Finding:
    """Grafting trees B_k with S_k parameters: C_FIA ≤ C_A + Σ C_k + ½ Σ S_k ln(S_k/ΣS)."""
    case, parts = _grafting(base, grafts, n), [base, *dict.fromkeys(grafts.values())]
    failed = unmet(
        preconditions(measure, *parts, allowed=("fisher", "fia"))
        | {"the parameters are disjoint": disjoint(model.parameters for model in parts)}
    )
    left, *right = {"fisher": ["det I", "parts", "gap"], "fia": ["C", "C(A)", "C(B{})", "gap"]}[
        measure
    ]
    return finding("Proposition 5", measure, case, left, right, failed, at)


@checks_arguments
def proposition_6(base: Model, grafts: Mapping[str, Model], n: int) -> Finding:
    """Grafting any trees B_k: C_NML ≤ C_A(N) + the largest Σ C_k(n_k) with Σ n_k = N."""
    return finding("Proposition 6", "nml", _grafting(base, grafts, n), "C", ["C(A)", "grafts"])


@checks_arguments
def nml_never_falls(model: Model, n: Sizes) -> Finding:
    """One more observation in each tree never lowers C_NML."""
    case: Scope = {"M": model, "N": _by_place(_sizes(model, n))}
    found = finding("Proposition 6", "never_falls", case, "C(N)", ["C(N+1)"])
    return attrs.evolve(found, statement="C_NML never falls")


@checks_arguments
def proposition_7(
    first: Model, second: Model, n: int = 1, measure: str = "nml", at: Rationals | None = None
) -> Finding:
    """`extend(A, B)` has the sum of their complexities."""
    is_apart = measure == "fisher" or disjoint([first.parameters, second.parameters])
    failed = unmet(
        preconditions(measure, first, second) | {"the parameters are disjoint": is_apart}
    )
    case: Scope = {"A": first, "B": second, "n": Fraction(n)}
    symbol = "I" if measure == "fisher" else "C"
    terms = [f"{symbol}(A)", f"{symbol}(B)"]
    return finding("Proposition 7", measure, case, symbol, terms, failed, at)


@checks_arguments
def proposition_8(
    model: Model, layers: int, n: int = 1, measure: str = "fia", at: Rationals | None = None
) -> Finding:
    """d layers are a sample of dN: C_FIA grows by (S/2) ln d, and C_NML is that of A at dN."""
    failed = unmet(preconditions(measure, model))
    left, *right = {
        "fisher": ["I", "I(A)", "further layers"],
        "fia": ["C", "C(A)", "ln d"],
        "nml": ["C", "C(A, dN)"],
    }[measure]
    case: Scope = {"A": model, "d": Fraction(layers), "n": Fraction(n)}
    return finding("Proposition 8", measure, case, left, right, failed, at)


@checks_arguments
def proposition_9(
    model: Model, n: Sizes = 1, measure: str = "fisher", at: Rationals | None = None
) -> Finding:
    """det I ≤ Π m_s/(θ_s(1−θ_s)), with m_s = Σ_k N_k · (most uses of θ_s on a branch of tree k)."""
    failed = unmet(preconditions(measure, model, allowed=("fisher", "fia")))
    positive(sum(model.sizes(n)), "the total sample size")
    case: Scope = {"M": model, "N": _by_place(_sizes(model, n))}
    left = "det I" if measure == "fisher" else "C"
    return finding("Proposition 9", measure, case, left, ["Bernoullis", "repeats"], failed, at)
