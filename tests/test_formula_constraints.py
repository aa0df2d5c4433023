"""Parameters that are polynomials in others."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mptalg
from mptalg import MptError, parse
from mptalg import strategies as some
from tests import naive
from tests.models import binomials

FOUR = binomials("abcd")
FORMULAS = ["1 - {0}", "{0} * {1}", "{0}^2", "1 - {0}*{1}", "{0} + {1} - {0}*{1}", "{0}/2 + 1/4",
            "({0} + {1})/2", "3*{0}*(1 - {0})", "({0} - {1})^2/2 + {0}*{1}"]  # fmt: skip


def as_equations(tree):
    rows = (
        f"{label} = "
        + " + ".join(
            "*".join([f"({c})", *(f"{x}^{a}*(1-{x})^{b}" for x, a, b in factors)])
            for c, factors in terms
        )
        for label, terms in tree.trees[0].equations.items()
    )
    return parse(f"equations {{ {', '.join(rows)} }}")


@settings(max_examples=60)
@given(some.trees(constants=True), st.sampled_from(FORMULAS), st.booleans(), st.data())
def test_the_tree_has_the_probabilities_of_the_formula(tree, formula, binary, data):
    name, *others = tree.parameters
    text = formula.format(*(data.draw(st.sampled_from([*others, "k", "m"])) for _ in range(2)))
    model = (tree if binary else as_equations(tree)).substitute({name: text})
    at = data.draw(some.points(model))
    expected = naive.probabilities(model, [float(at[x]) for x in model.parameters])
    assert model.probabilities(at).astype(float) == pytest.approx(expected)
    assert name not in model.parameters and (model.resolved[0].is_binary or not binary)
    assert parse(str(model)) == model == pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize(
    ("written", "same"),
    [
        ("b = 1 - a, b = 0.3", "a = 0.7, b = 0.3"),
        ("b = 1 - a, b < 0.3", "b = 1 - a, a > 0.7"),
        ("b = 1 - a, c = 1 - d, b < c", "b = 1 - a, c = 1 - d, d < a"),
        ("c = a * b, c < a", "c = a * b"),
        ("c = a * b, b = 1", "c = a, b = 1"),
        ("c = a + b, b = 1 - a", "c = 1, b = 1 - a"),
        ("c = 1 - a, c = 1 - b", "c = 1 - a, a = b"),
        ("1 - a = b, c = b, d = c * a", "d = a - a^2, b = 1 - a, c = 1 - a"),
    ],
)
def test_a_defined_name_stays_usable_in_any_order(written, same):
    at_once, parts = FOUR.where(written), written.split(", ")
    assert FOUR.where(*reversed(parts)) == at_once
    other = FOUR.where(same)
    assert set(at_once.parameters) == set(other.parameters)
    assert at_once.constraints.inequalities() == other.constraints.inequalities()
    at = dict(zip("abcd", (Fraction(4, 5), Fraction(1, 3), Fraction(1, 5), Fraction(1, 7))))
    at = {name: at[name] for name in other.parameters}
    assert at_once.probabilities(at).tolist() == other.probabilities(at).tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("c = a + b", "not a probability: it is 2 at a = 1, b = 1"),
        ("c = a - b", "it is -1 at a = 0, b = 1"),
        ("c = 2 * a, a < 0.6", "it is 1.2 at a = 0.6"),
        ("c = 2 * a, a < 0.5", "`unorder` first"),
        ("c = 4 * a * (1 - a)", "cannot be written as a tree"),
        ("c = a + b, a = 0.7, b = 0.6", "it is 1.3"),
        ("a = a * b", "in terms of itself"),
        ("a = 1 - b, b = a * c", "in terms of one another"),
        ("b = a / 2, b = 0.8", "contradicts"),
        ("c = a * b, c < 0.5", "no order or bound"),
        ("a * b = c * d", "no tie or fixed value"),
        ("c = a * k", "no parameter `k`"),
    ],
)
def test_what_is_no_probability_or_no_constraint(text, message):
    with pytest.raises(MptError, match=f":1:\\d+(.|\n)*{message}"):
        FOUR.where(text)


def test_formulas_survive_the_operators():
    model = parse("a ? X : b ? Y : Z").substitute(b="k * a")
    assert model.rename(k="m", b="c") == parse("a ? X : c ? Y : Z").substitute(c="m * a")
    assert model.conditions(["u", "v"], share=["k"]).parameters == ("a_u", "k", "a_v")
    assert model.conditions(["u", "v"], share=["b"]).parameters == ("a", "k")
    assert mptalg.join("p", model, model).layer(2).parameters == ("p", "a", "k")
    with pytest.raises(MptError, match="another uses `b`"):
        mptalg.join("b", model, "W")
    with pytest.raises(MptError, match="its formula makes `b`"):
        model.probabilities({"a": 0.5, "k": 0.5, "b": 0.5})


def test_tied_names_outlast_unorder():
    model = FOUR.where("c = a, d = b, a < b").unorder()
    assert model.parameters == ("a_rel", "b") and parse(str(model)) == model
    assert mptalg.equivalent(model, FOUR.where("c = a, d = b, a < b"))
    assert model.where("d = 1/2, c < 1/4").constraints.inequalities() == [("a_rel", 0.5)]
    estimates = mptalg.fit(model, [20, 80, 50, 50, 20, 80, 50, 50]).estimates[0]
    assert estimates == pytest.approx(
        {"a_rel": 0.4, "a": 0.2, "b": 0.5, "c": 0.2, "d": 0.5}, abs=1e-6
    )


def test_a_name_that_unorder_freed_can_be_taken_again():
    free = parse("a ? X : b ? Y : Z where a = b < 0.5").unorder()
    assert mptalg.join("a", "W", free).parameters == ("a", "b_rel")
    assert free.rename(b_rel="b").where("b = 1, a = 1/2").probabilities([]).tolist() == [
        0.5,
        0.25,
        0.25,
    ]
    assert free.conditions(["u", "v"]).where("a_u = b_v").parameters == ("b_rel_v",)


def test_a_complement_leaves_one_binomial():
    model = binomials("ab").where("b = 1 - a")
    assert mptalg.fia(model, 50).value == pytest.approx(math.log(100 * math.pi / 2) / 2, abs=3e-3)
    assert mptalg.fit(model, [30, 70, 60, 40]).estimates[0] == pytest.approx({"a": 0.35, "b": 0.65})


@pytest.mark.parametrize("suffix", [".eqn", ".model", ".bmpt"])
@pytest.mark.filterwarnings("ignore::mptalg.MptWarning")
def test_other_formats_get_the_formula_written_out(tmp_path, suffix):
    model = parse("a ? X : b ? Y : Z").substitute(b="1 - k * a")
    again = mptalg.load(*mptalg.save(model, tmp_path / f"m{suffix}"))
    at = {"a": 0.3, "k": 0.6}
    assert again.probabilities(at) == pytest.approx(np.array([0.3, 0.7 * 0.82, 0.7 * 0.18]))


def test_no_interaction_in_ageing(ageing):
    free, counts = ageing
    shared = free.substitute(c_old="k * c_young", r_old="k * r_young")
    row = mptalg.likelihood_ratio(shared, free, counts)[0]
    assert (row["delta_g2"], row["df"]) == (pytest.approx(1.1442, abs=1e-4), 1)
    estimates = mptalg.fit(shared, counts).estimates[0]
    assert estimates["c_old"] == pytest.approx(estimates["k"] * estimates["c_young"])
