"""A verdict's words claim no more than was checked, and show why it is so."""

from fractions import Fraction

import pytest

import mptalg


def verdict(text, **options):
    (result,) = mptalg.verify(text, seed=1, **options)
    return result


def test_the_scope_of_models_says_that_it_has_no_constraints():
    result = verdict("property p(M: model) assert leaves(M) >= 2", scope=3, examples=5)
    assert result.scope.startswith("all models with up to 3 leaves, without constraints;")


def test_the_scope_of_a_refutation_keeps_its_reservations():
    result = verdict("property p(A: tree, t: point of A) assert leaves(A) < 3")
    assert result.scope == "all trees with up to 2 leaves hold, at sampled points"


@pytest.mark.parametrize(
    ("claim", "ending"),
    [
        ("1/3 == 0.333333333333", "larger in later digits"),
        ("1.414213562373 == sqrt(2)", "smaller in later digits"),
        ("exp(1/2^40) == 1", "larger in later digits"),
        ("ln(exp(3)) != 3", "3 against 3"),
    ],
)
def test_sides_that_print_alike_say_whether_they_differ(claim, ending):
    result = verdict(f"assert {claim}")
    assert result.verdict == "refuted" and result.detail.endswith(ending)


def test_a_given_that_no_plain_tree_meets_points_to_a_range():
    result = verdict("property p(A: tree) given leaves(A) > 11 assert dim(A) < 3", scope=2)
    assert result.verdict == "undecided" and "`A: tree(11..20)`" in result.detail


@pytest.mark.parametrize("a", [Fraction(0), Fraction(2, 7), Fraction(1)])
def test_exact_information_matches_derivatives_by_hand(a):
    model = mptalg.parse("1/3 ? (a ? (a ? X : Y) : b ? X : Y) : b ? Y : X")
    b, n = Fraction(3, 10), Fraction(5, 2)
    p = (a * a + (1 - a) * b) / 3 + 2 * (1 - b) / 3
    slopes = [(2 * a - b) / 3, (1 - a) / 3 - Fraction(2, 3)]
    assert model.jacobian([a, b]).tolist() == [slopes, [-x for x in slopes]]
    expected = [[n * x * y / (p * (1 - p)) for y in slopes] for x in slopes]
    assert model.fisher([a, b], n).tolist() == expected


def test_a_claim_that_is_nowhere_defined_gets_no_advice_on_ranges():
    result = verdict("property p(A: tree) assert dim(A) / (leaves(A) - leaves(A)) > 0", scope=2)
    assert result.verdict == "undecided" and "range" not in result.detail


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("exp(-1000) > 0", "undecided"),
        ("exp(-1000) == 0", "undecided"),
        ("exp(-400) * exp(-400) > 0", "undecided"),
        ("exp(-10)^100 > 0", "undecided"),
        ("ln(2) / 10^200 / 10^200 > 0", "undecided"),
        ("exp(-1000) == 0 within 0.001", "holds"),
        ("1 + exp(-1000) > 0", "holds"),
        ("exp(-700) > 0", "holds"),
        ("0 * ln(2) == 0", "holds"),
        ("ln(1/10^400) == -400 * ln(10)", "holds"),
        ("ln(10^400) == 400 * ln(10)", "holds"),
    ],
)
def test_underflow_decides_nothing(claim, expected):
    assert verdict(f"assert {claim}").verdict == expected


def test_the_root_of_a_computed_zero_is_a_case_like_any_other():
    result = verdict("property p(n: 1..5) assert sqrt(ln(n)) > 0")
    assert result.verdict == "refuted" and "let n = 1\n" in result.counterexample
    assert verdict("assert sqrt(ln(4))^2 == 2 * ln(2)").verdict == "holds"
    assert verdict("assert sqrt(ln(1/2)) >= 0").verdict == "undecided"
