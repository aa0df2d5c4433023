from fractions import Fraction

import numpy as np
import pytest

import mptalg
from mptalg import syntax, verify
from tests import naive

PRELUDE = """
model m = a ? X : b ? X : a ? Y : Z
model two = { tree s = a ? X : Y  tree u = b ? X : Z } where a < b
let t = point(a -> 1/3, b -> 3/4)
let I = fisher(m, t)
"""


def verdict(claim):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mptalg.api.session.warn", lambda _: None)
        return verify(f"{PRELUDE}assert {claim}")[0]


@pytest.mark.parametrize(
    "claim",
    [
        "prob(m, X, t) == 1/3 + 2/3 * 3/4 and t[b] == 3/4",
        "gradient(m, X, t) == unit(a) / 4 + 2/3 * unit(b)",
        "det(I) == I[a, a] * I[b, b] - I[a, b]^2",
        "fisher(two, t, [2, 3]) == 9 * outer(unit(a)) + 16 * outer(unit(b))",
        "outer(unit(a), unit(b)) != outer(unit(b), unit(a))",
        "psd(I) and I > 0 and not psd(-I) and I <= 2 * I and not outer(unit(a) + unit(b)) > 0",
        "not psd(outer(unit(a), unit(b)))",
        "det(fisher(a ? (b ? X : Y) : Y, t)) == 0",
        "sqrt(2) * sqrt(8) == 4 and sqrt(2)^3 > 2 and -1 * sqrt(3) < -1 * sqrt(2)",
        "sqrt(10^40 + 1) > 10^20 and max([sqrt(2), 1.4]) == sqrt(2)",
        "uses(m, a) == 2 and uses(m where a = b, a) == 3 and leaves(two) == 4 and depth(m) == 3",
        "sum([]) == 0 and product([]) == 1 and all([]) and not any([]) and min(2, 3) == 2",
        "sum([binomial(3, k) for k in 0..4]) == 8 and len(compositions(3, 3)) == 10",
        "sum([prob(two, Y, t) for Y in categories(two)]) == len(trees(two))",
        "sum([prob(i, t) * (successes(i, a) + 2 * failures(i, a)) for i in branches(m, X)]) == 4/3",
        "proportional(split(m, X, 2), [X_1, X_2]) and not proportional(m, [X, Y])",
        "disjoint(categories(m), parameters(m)) and not disjoint([m, c ? V : W, c ? S : T])",
        "disjoint(m, family(1 -> c ? V : W)) and not disjoint(family(1 -> V, 2 -> V))",
        "family(X -> 2)[X] == 2",
    ],
)
def test_exact_claims_are_proved_and_their_denials_refuted(claim):
    found, denied = verdict(claim), verdict(f"not ({claim})")
    assert (found.verdict, found.evidence) == ("holds", "proved")
    assert (denied.verdict, denied.evidence) == ("refuted", "proved")


def test_inexact_functions_carry_their_errors():
    assert verdict("exp(nml(a ? X : Y, 2)) == 5/2").verdict == "holds"
    assert verdict("sqrt(2) + sqrt(3) > pi").evidence == "numerical"
    assert verdict("max(fia(m, 9), 0) == fia(m, 9) and min([ln(2), 1]) < 0.7").verdict == "holds"


def test_the_information_is_that_of_the_definition():
    expected = naive.fisher(
        mptalg.parse("a ? X : b ? X : a ? Y : Z"), np.array([1 / 3, 3 / 4]), [1]
    )
    for (r, s), x in np.ndenumerate(expected.reshape(2, 2)):
        claim = f"I[{'ab'[r]}, {'ab'[s]}] == {Fraction(x)} within 1e-5"
        assert verdict(claim).verdict == "holds"


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("I == 1", "a matrix and a number"),
        ("I * I == I", "only be multiplied"),
        ("I + unit(a) == I", "a vector and a matrix"),
        ("det(unit(a)) == 0", "not a vector"),
        ("I == I within 0.1", "exactly"),
        ("I[a, c] == 0", "no entry for `c`"),
        ("t[c] == 0", "no value for `c`"),
        ("t > 0", "found a point"),
        ("prob(two, X, t) > 0", "several trees"),
        ("prob(two, Y, point(a -> 1, b -> 0)) > 0", "break the constraint"),
        ("point(a -> 2)[a] > 0", "between 0 and 1"),
        ("min([]) > 0", "empty list"),
        ("sqrt(-1) > 0", "negative"),
        ("binomial(10^9, 10^8) > 0", "limit"),
        ("len(compositions(100, 100)) > 0", "limit"),
    ],
)
def test_mistakes_are_named(claim, message):
    with pytest.raises(mptalg.MptError, match=message):
        verdict(claim)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ("A: tree(1..3)", "2 to 200 leaves"),
        ("t: point", "unknown kind"),
        ("A: tree of B", "unknown kind"),
        ("t: point of A, A: tree", "not an earlier variable"),
        ("n: 1..3, X: category of n", "found a number"),
        ("A: tree, B[X]: tree for Y in categories(A)", "no family"),
    ],
)
def test_bad_variables(variables, message):
    with pytest.raises(mptalg.MptError, match=message):
        verify(f"property p({variables}) assert 1 < 2")


def test_variables_are_printed_as_they_are_read():
    text = (
        "property p(A: tree(2..8), over: tree over A, M: model(4..6), of: parameter of M, "
        "k[X]: 0..2 for X in categories(A), B[j]: tree(2..3) for j in 1..2, "
        "t: point of (q ? A : over))\n  assert t[of] > 0\n"
    )
    assert syntax.unparse(syntax.parse(text)) == text
