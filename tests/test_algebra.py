import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mptalg
from mptalg import MptError, parse
from mptalg import strategies as some
from mptalg.algebra.design import Design
from mptalg.analysis import twins
from mptalg.symbolic.formulas.inverses import Inverse
from tests import naive
from tests.models import binomials

RATE = parse("s ? Sure : Unsure")
DETECT = parse("D ? Hit : g ? Hit : Miss")
WRITTEN = parse("equations { Hit = D + (1-D)*g, Miss = (1-g)*(1-D) }")
PRELUDE = "let R = s ? Sure : Unsure  let T = D ? Hit : g ? Hit : Miss  model m = "

pytestmark = pytest.mark.filterwarnings("ignore::mptalg.MptWarning")


@pytest.mark.parametrize(
    ("text", "built", "expected"),
    [
        ("1/4 ? R : X", mptalg.join(0.25, RATE, "X"), "0.25 ? (s ? Sure : Unsure) : X"),
        (
            "replace(T, Hit -> Miss, Miss -> R)",
            DETECT.replace(Hit="Miss", Miss=RATE),
            "D ? Miss : g ? Miss : s ? Sure : Unsure",
        ),
        (
            "extend(R, q ? A : B)",
            mptalg.extend(RATE, parse("q ? A : B")),
            "s ? (q ? Sure_A : Sure_B) : q ? Unsure_A : Unsure_B",
        ),
        ("layer(a ? X : Y, 2)", parse("a ? X : Y").layer(2), "a ? (a ? X_X : X_Y) : a ? Y_X : Y_Y"),
        (
            "merge(T, [Hit, Miss] -> Any)",
            DETECT.merge(["Hit", "Miss"], "Any"),
            "D ? Any : g ? Any : Any",
        ),
        (
            "split(R, Sure, 3)",
            RATE.split("Sure", 3),
            "s ? (1/3 ? Sure_1 : 0.5 ? Sure_2 : Sure_3) : Unsure",
        ),
        (
            "unorder(T where D < g)",
            DETECT.where("D < g").unorder(),
            "D_rel ? (g ? Hit : g ? Hit : Miss) : g ? Hit : Miss",
        ),
        (
            "pool({tree x = R tree y = R}, [1, 3])",
            mptalg.forest(x=RATE, y=RATE).pool([1, 3]),
            "0.25 ? (s ? x_Sure : x_Unsure) : s ? y_Sure : y_Unsure",
        ),
        (
            "conditions(T, [a, b], share = [g])",
            DETECT.conditions(["a", "b"], ["g"]),
            "{tree main_a = D_a ? Hit : g ? Hit : Miss tree main_b = D_b ? Hit : g ? Hit : Miss}",
        ),
        (
            "rename(T, D -> g, g -> D, Hit -> `1`)",
            DETECT.rename(D="g", g="D", Hit="1"),
            "g ? `1` : D ? `1` : Miss",
        ),
        ('bmpt("aAb1C")', mptalg.bmpt("a A b 1 C"), "a ? A : b ? `1` : C"),
    ],
)
def test_each_operator_in_the_language_and_in_python(text, built, expected):
    assert parse(PRELUDE + text) == built == parse(expected)


@pytest.mark.parametrize(
    "operator",
    [
        lambda m: m.replace(Hit=RATE),
        lambda m: RATE.replace(Sure=m),
        lambda m: m.extend(m),
        lambda m: m.layer(3),
        lambda m: m.split("Miss", 2),
        lambda m: m.where("0.2 < D < g").unorder(),
        lambda m: m.conditions(["a", "b"]).pool([1, 2]),
        lambda m: m.where("g = 0").rename(D="E"),
    ],
)
def test_operators_treat_equations_like_the_tree(operator):
    tree, equations = operator(DETECT), operator(WRITTEN)
    at = {name: Fraction(k + 2, 11) for k, name in enumerate(tree.parameters)}
    assert dict(zip(tree.categories, tree.probabilities(at))) == dict(
        zip(equations.categories, equations.probabilities(at))
    )


def test_the_order_of_constraints_never_matters():
    constraints = ["a = b", "b = c", "c < d", "e = 1/2", "d < e"]
    models = {binomials("abcde").where(*order) for order in itertools.permutations(constraints)}
    assert [model.parameters for model in models] == [("c", "d")]


def test_a_tie_keeps_the_name_that_is_never_on_the_left():
    model = binomials("abc")
    assert model.where("c = b").parameters == ("a", "b")
    assert model.where("c = b, b = c, a = b").parameters == ("a",)
    assert model.where("a = b").where("a < c") == model.where("a = b, b < c")
    dotted = parse(
        "{tree x = a ? X : b ? X : Y  tree y = `a.1` ? X : `b.1` ? X : Y} where a = b, a.1 < b.1"
    )
    assert dotted.parameters == ("b", "a.1", "b.1")


def test_constraints_survive_operators():
    model = (
        DETECT.where("D < g < 0.7")
        .layer(2)
        .conditions(["x", "y"], share=["g"])
        .rename(g="h")
        .pool(1)
    )
    assert model.constraints.order == (("D_x", "h"), ("D_y", "h"))
    assert model.constraints.ranges["D_x"] == (0, Fraction(7, 10))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mptalg.join("p", DETECT.where("g = 0.5"), DETECT), "one part has `g = 0.5`"),
        (lambda: mptalg.join("g", DETECT.where("g = D"), "X"), "one part has `g = D`"),
        (lambda: mptalg.join("Hit", DETECT, "X"), "both a parameter and a category"),
        (lambda: parse("a ? X : b ? X_1 : Y").split("X", 2), "`X_1` would stand for more than one"),
        (lambda: parse("a ? X : X_Y").extend(parse("b ? Y_Z : Z")), "`X_Y_Z` would stand"),
        (lambda: parse("a ? X : a_u ? X : Y").conditions(["u"], ["a_u"]), "`a_u` would stand"),
        (lambda: DETECT.rename(D="g"), "more than one parameter"),
        (lambda: DETECT.rename(Hit="Miss"), "more than one category"),
        (
            lambda: binomials("abcd").where("a < c, a < d, b < c, b < d").unorder(),
            "no model without order",
        ),
    ],
)
def test_nothing_is_tied_or_merged_silently(make, message):
    with pytest.raises(MptError, match=message):
        make()


@pytest.mark.parametrize(
    "order",
    [
        "a < b < c",
        "a < b, a < c",
        "a < c, b < c",
        "a < b < d, a < c < d",
        "a < c, b < c, b < d",
        "0.2 < a < b < 0.9",
        "a < b, a < 0.4",
    ],
)
def test_unorder_keeps_every_distribution(order):
    ordered = binomials("abcd").where(order)
    free = ordered.unorder()
    assert not free.constraints and len(free.parameters) == 4
    assert mptalg.equivalent(ordered, free)


def test_a_change_to_one_tree_keeps_the_order_of_the_others():
    assert binomials("ab").rename({"a.X": "Z"}).categories == ("a.Z", "a.Y", "b.X", "b.Y")


def test_categories_have_one_order_in_all_trees():
    text = "model m = { tree x = a ? A : B  tree y = a ? B : b ? C : A }"
    assert parse(text).categories == ("x.A", "x.B", "y.A", "y.B", "y.C")
    assert parse("categories C, B, A " + text).categories == ("x.B", "x.A", "y.C", "y.B", "y.A")
    assert parse(text).replace({"y.A": "D"}).categories == ("x.A", "x.B", "y.B", "y.C", "y.D")


@given(some.models(constants=True), st.data())
def test_probabilities_and_derivatives_against_the_naive_walk(model, data):
    at = data.draw(some.points(model))
    theta, sizes = np.array(list(at.values()), dtype=float), [3, 5, 7][: len(model.trees)]
    assert model.probabilities(theta) == pytest.approx(naive.probabilities(model, theta))
    assert model.jacobian(theta) == pytest.approx(naive.jacobian(model, theta).T)
    assert model.fisher(theta, sizes) == pytest.approx(naive.fisher(model, theta, sizes))
    assert sum(model.probabilities(at)) == len(model.trees)


@given(some.models(constants=True))
def test_the_exact_rank_against_singular_values(model):
    jacobian = naive.jacobian(
        model, np.random.default_rng(0).uniform(0.3, 0.7, len(model.parameters))
    )
    vectors, values, _ = np.linalg.svd(jacobian)
    found, rank = mptalg.check(model), int((values > 1e-11).sum())
    moving = {x for x, row in zip(model.parameters, vectors[:, rank:]) if np.abs(row).sum() > 1e-7}
    assert found.rank == rank
    assert {name for group in found.trade_offs for name in group} == moving


@given(some.trees(identified=True, constants=True))
def test_a_search_finds_no_twins_where_identification_is_proved(tree):
    assert mptalg.check(tree).method == "exact"
    model = Design.of(tree, [1]).model
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(twins, "thorough_inverse", lambda model: Inverse(model, (), complete=False))
        assert twins._search.__wrapped__(model, frozenset(model.parameters)).twins is None


def test_models_are_values():
    model = DETECT.where("D < g")
    assert pickle.loads(pickle.dumps(model)) == model == model.named("other")
    assert len({model, parse(str(model)), DETECT}) == 2
    with pytest.raises(AttributeError):
        model.trees = ()
