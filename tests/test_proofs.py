"""Proofs of nesting and identification, against hand results and independent computation."""

import itertools
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
import sympy

import mptalg
from mptalg import parse
from mptalg.analysis.equivalence import nested_by_proof
from mptalg.core.constraints import Constraints
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import Ring
from mptalg.symbolic.arithmetic.signs import Signs
from mptalg.symbolic.formulas.invariants import invariants
from mptalg.symbolic.formulas.inverses import inverse
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.plain import Ratio, constant
from tests import naive, tree_pairs
from tests.models import RATINGS, binomials, multinomial

TWO_THRESHOLD_SOURCES = parse("""{
    tree A = D1 ? (d1 ? A : a ? A : B) : b ? (g ? A : B) : N
    tree B = D2 ? (d2 ? B : a ? A : B) : b ? (g ? A : B) : N
    tree new = D3 ? N : b ? (g ? A : B) : N
}""")
# For each one-high-threshold model, those that have all its distributions.
ABOVE = {
    "m4": "m5a m5b m5c m6a m6b m6c m7",
    "m5a": "m6a m6b m7",
    "m5b": "m5a m6a m6b m6c m7",
    "m5c": "m6b m6c m7",
    "m6a": "m5a m6b m7",
    "m6b": "m7",
    "m6c": "m6b m7",
    "m7": "m6b",
}


def value_of(expression, point):
    return float(expression.subs(point))


def assert_map_is_right(inner, outer, images, points=3):
    order = [inner.categories.index(name) for name in outer.categories]
    for theta in tree_pairs.points_of(inner, np.random.default_rng(0), points):
        point = {sympy.Symbol(x): sympy.Rational(t) for x, t in zip(inner.parameters, theta)}
        phi = np.array([value_of(images[x], point) for x in outer.parameters])
        assert (phi >= 0).all() and (phi <= 1).all() and (naive.slacks(outer, phi) >= -1e-12).all()
        assert naive.probabilities(outer, phi) == pytest.approx(
            naive.probabilities(inner, theta)[order], abs=1e-10
        )


def test_proposition_1_is_proved_with_its_map(sources, thresholds):
    first, second = sources["m4"], thresholds["two5"]
    answer = mptalg.equivalent(first, second)
    assert answer and answer.evidence == "proved"
    assert_map_is_right(first, second, answer.map)
    assert_map_is_right(second, first, answer.inverse_map)


def test_all_pairs_of_source_models_are_proved(sources):
    for inner, outer in itertools.permutations(ABOVE, 2):
        answer = mptalg.nested(sources[inner], sources[outer])
        assert (bool(answer), answer.evidence) == (outer in ABOVE[inner].split(), "proved")
        assert (answer.map is None) == (answer.witness is not None) == (not answer)


@pytest.mark.parametrize(
    ("inner", "outer"), [("m7", "m6b"), ("m6a", "m5a"), ("m5b", "m5a"), ("m6c", "m6b")]
)
def test_two_source_memories_become_one(sources, inner, outer):
    first, second = sources[inner], sources[outer]
    images = mptalg.nested(first, second).map
    a, d1, d2 = (sympy.Symbol(first.constraints.meaning(x)) for x in ("a", "d1", "d2"))
    d = d1 - a * d1 + a * d2
    assert sympy.cancel(images[second.constraints.meaning("d1")] - d) == 0
    assert sympy.cancel(images["a"] - a * (1 - d2) / (1 - d)) == 0
    assert_map_is_right(first, second, images, points=1)


def test_a_root_in_a_map_can_be_evaluated():
    (image,) = mptalg.nested(
        parse("p ? X : Y"), parse("a ? (a ? (a ? X : Y) : Y) : Y")
    ).map.values()
    for p in 0, 0.125, sympy.Rational(1, 3), sympy.sqrt(2) / 2, 1:
        assert float((1 + image).subs("p", p)) == pytest.approx(1 + float(p) ** (1 / 3), rel=1e-14)
    assert image.evalf().free_symbols == {sympy.Symbol("p")}


def test_an_order_holds_by_way_of_a_parameter_that_is_not_identified():
    free = parse("{ tree s = a ? X : Y  tree t = b ? U : V }")
    outer = parse("{ tree s = a ? X : z ? Y : Y  tree t = b ? U : V } where a < z < b")
    answer = nested_by_proof(free, outer)
    assert answer.verdict == "refuted" and answer.witness.point["a"] > answer.witness.point["b"]
    assert nested_by_proof(free.where("a < b"), outer).verdict == "holds"


@pytest.mark.parametrize(
    ("inner", "outer"),
    [
        ("t ? X : Y", "a ? (a ? X : Y) : Y"),
        ("t ? X : Y", "a ? (a ? (a ? X : Y) : Y) : Y"),
        ("s ? X : t ? Y : Z", "a ? (a ? X : b ? Y : Z) : b ? Y : Z"),
        ("t ? X : Y", "1/2 ? (a ? X : Y) : b ? X : Y where a < b"),
        ("t ? X : Y where 1/4 < t < 1/2", "a ? (a ? Y : X) : a ? X : Y"),
        ("1 ? X : t ? Y : Z", "a ? (b ? Y : Z) : X"),
        ("0 ? (t ? Y : Z) : X", "a ? (b ? Y : Z) : a ? X : X where b < 0.3"),
        (
            "{ tree s = a ? X : Y  tree t = a ? (k ? X : Y) : Y }",
            "{ tree s = p ? X : Y  tree t = q ? X : Y } where q < p",
        ),
        (
            "{ tree s = p ? X : Y  tree t = q ? X : Y } where q < p",
            "{ tree s = a ? X : Y  tree t = a ? (k ? X : Y) : Y }",
        ),
        ("a ? X : b ? Y : Z where b = 1 - a", "a ? X : b ? Y : Z"),
    ],
)
def test_maps_with_roots_faces_and_orders(inner, outer):
    inner, outer = parse(inner), parse(outer)
    answer = pickle.loads(pickle.dumps(mptalg.nested(inner, outer)))
    assert answer and answer.evidence == "proved"
    assert_map_is_right(inner, outer, answer.map)


@pytest.mark.parametrize("constraints", [False, True])
def test_generated_pairs_agree_with_a_numerical_search(constraints):
    rng, proved = np.random.default_rng(0), 0
    for inner, outer in tree_pairs.pairs(40, seed=1, constraints=constraints):
        if (answer := nested_by_proof(inner, outer)) is not None:
            proved += 1
            assert not tree_pairs.contradicts(answer, inner, outer, rng, points=1)
            if answer:
                assert_map_is_right(inner, outer, answer.map, points=1)
    assert proved >= 38


def test_the_numerical_search_would_see_a_wrong_answer():
    wide, rng = parse("a ? X : Y"), np.random.default_rng(0)
    narrow = wide.where("a < 0.1")
    assert tree_pairs.contradicts(mptalg.nested(narrow, wide), wide, narrow, rng)
    assert tree_pairs.contradicts(mptalg.nested(wide, narrow), wide, wide, rng)


def test_a_counterexample_is_exact():
    model = parse("d ? X : g ? X : Y")
    answer = mptalg.equivalent(model.where("g = 0.3333"), model.where("g = 1/3"))
    d = answer.witness.point["d"]
    assert answer.evidence == "proved" and 0 <= d + (1 - d) * Fraction("0.3333") < Fraction(1, 3)


def test_generated_models_are_proved_identified_or_have_exact_twins():
    rng, kinds = random.Random(2), set()
    for _ in range(150):
        model = parse(tree_pairs.tree_text(rng, rng.randint(2, 4)))
        found = mptalg.check(model)
        kinds.add((found.verdict, found.evidence, found.twins is None))
        if found.exact_twins:
            first, second = (
                np.array([float(p[x]) for x in model.parameters]) for p in found.exact_twins
            )
            assert np.abs(first - second).max() > 1e-6 and ((second > 0) & (second < 1)).all()
            assert naive.probabilities(model, first) == pytest.approx(
                naive.probabilities(model, second), abs=1e-14
            )
    assert kinds >= {
        ("holds", "proved", True),
        ("refuted", "proved", True),
        ("refuted", "proved", False),
    }


def test_twins_across_overlapping_bounds_are_exact():
    text = "(p ? layer(a ? C : E, 3) : layer(b ? C : E, 3)) where a > 0.48, b < 0.52"
    found = mptalg.check(parse(text))
    first, second = found.exact_twins
    assert not found.identified and found.evidence == "proved" and first["a"] != first["b"]
    assert second == {"p": 1 - first["p"], "a": first["b"], "b": first["a"]}


def test_check_names_where_identification_is_lost():
    found = mptalg.check(TWO_THRESHOLD_SOURCES.where("d1 = d2, a = g"))
    assert found.summary() == "generically identified (proved)"
    assert found.lost_on[0] == "D1 = D2" and "D1 = D2" in found.explanation()[1]
    faces = [f"{x} = {end}" for x in found.parameters for end in (0, 1)]
    ties = [f"{x} = {y}" for x, y in itertools.combinations(found.parameters, 2)]
    for constraint in [*faces, *ties]:
        model = found.model.where(constraint)
        theta = np.random.default_rng(0).uniform(0.2, 0.8, len(model.parameters))
        deficient = np.linalg.matrix_rank(naive.jacobian(model, theta), 1e-10) < len(theta)
        assert deficient == (constraint in found.lost_on)


@pytest.mark.parametrize("name", ["2a", "a-b", "where", "x y"])
def test_cures_and_losses_can_follow_where(name):
    model = parse(f"d ? X : `{name}` ? X : Y")
    assert mptalg.check(model.where(mptalg.check(model).cure.constraints)).identified
    model = parse(f"`{name}` ? X : g ? Y : Z")
    (loss,) = mptalg.check(model).lost_on
    assert not mptalg.check(model.where(loss)).identified


def test_losses_are_named_in_each_of_many_conditions():
    trees = (
        f"tree old{k} = D{k} ? H : g{k} ? H : M  tree new{k} = D{k} ? C : g{k} ? F : C"
        for k in range(40)
    )
    found = mptalg.check(parse(f"{{ {' '.join(trees)} }} where g0 < g1"))
    assert found.lost_on == tuple(f"D{k} = 1" for k in range(40))
    assert found.explanation()[1].endswith("D15 = 1; and 24 more")


def test_a_second_root_that_always_lies_outside_is_no_twin():
    found = mptalg.check(parse(RATINGS))
    assert found.identified and found.evidence == "proved" and "r2 = q2" in found.lost_on


def test_large_simple_models_are_proved():
    wide, deep = binomials([f"a{k}" for k in range(2000)]), multinomial(300)
    for model, tie in (wide, "a0 = a1"), (deep, "p0 = p7"):
        assert mptalg.check(model).evidence == "proved"
        assert mptalg.nested(model.where(tie), model).evidence == "proved"
    trees = (
        f"tree old{k} = D{k} ? H : g ? H : M  tree new{k} = D{k} ? C : g ? F : C" for k in range(60)
    )
    conditions = parse(f"{{ {' '.join(trees)} }}")
    assert mptalg.check(conditions).evidence == "proved"
    answer = mptalg.nested(conditions, conditions.where("D3 < D40"))
    assert not answer and answer.evidence == "proved"


def test_invariants_number_the_codimension_or_say_so(sources):
    for name, degrees in {"m4": [1, 2], "m5a": [1], "m5c": [3], "m6c": []}.items():
        found = invariants(sources[name])
        assert found.complete
        assert [max(sum(k for _, k in m) for _, m in f) for f in found.formulas] == degrees
    assert not invariants(sources["m5c"], operations=1000).complete


def test_later_formulas_use_earlier_parameters_where_that_is_shorter():
    model = parse("""{
        tree pairs = c ? (r ? E1 : E4) : u ? (u ? E2 : E3) : u ? E3 : E4
        tree singles = u ? F1 : F2
    }""")
    e1 = model.categories.index("pairs.E1")
    assert inverse(model).formulas["r"] == Ratio(((1, ((e1, 1),)),), ((1, (("c", 1),)),))


@pytest.mark.parametrize(
    ("function", "constraints", "sign"),
    [
        (lambda a, b, c: 1 - a * b * c, "", 1),
        (lambda a, b, c: 1 - 3 * a + 3 * a * a + b * c, "", 1),
        (lambda a, b, c: 27 * a * a * (1 - a) - 4, "", -1),
        (lambda a, b, c: (a - b) ** 2 + a * (1 - c), "", 1),
        (lambda a, b, c: b - a * c, "", None),
        (lambda a, b, c: b - a * c, "a < b", 1),
        (lambda a, b, c: c * c - a * b, "a < b < c", 1),
        (lambda a, b, c: c - a, "a < b < c", 1),
        (lambda a, b, c: a + b - 1, "a > 0.6, b > 0.4", 1),
        (lambda a, b, c: a + b - 1, "a > 0.6, b > 0.39999", None),
    ],
)
def test_signs(function, constraints, sign):
    model = parse("a ? X : b ? Y : c ? Z : W")
    model = model.where(constraints) if constraints else model
    ring = Ring("abc", Budget(10**7))
    poly = function(*(ring[x] for x in "abc"))
    found = Signs(ring, model.constraints).signed(poly)
    assert (found and found[0]) == sign
    if found:
        ratio = Ratio(ring.plain(sign * poly), constant(1))
        assert checker.never_negative(
            model, ratio, (found[1], Signs(ring, Constraints()).positive(ring.one))
        )


def test_a_budget_refuses_before_the_work():
    model = multinomial(60)
    with pytest.raises(OutOfBudget):
        Ring(model.parameters, Budget(10**6)).probabilities(model)
