"""Closed forms of C_FIA against known values and against direct integration."""

import math
import os
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from sympy import Symbol, log, pi, sqrt

import mptalg
from mptalg import explain, parse
from tests import naive
from tests.models import STUDY, binomials, multinomial

pytestmark = pytest.mark.filterwarnings("ignore::mptalg.MptWarning")

n, s, t = Symbol("n_main"), Symbol("n_s"), Symbol("n_t")
FOLD = "(a ? (a ? S : D) : (a ? D : S))"


def at_sizes(e, sizes):
    return float(e.fia.subs(dict(zip(e.sizes.values(), sizes))))


@pytest.mark.parametrize(
    ("text", "volume", "rank", "rule"),
    [
        ("a ? X : b ? Y : Z", 2 * pi * n, 2, "Proposition 4"),
        ("1/4 ? (a ? X : Y) : (b ? U : V)", pi**2 * n * sqrt(3) / 4, 2, "Proposition 2"),
        ("extend(a ? X : Y, b ? U : V)", pi**2 * n, 2, "Proposition 7"),
        ("layer(a ? X : b ? Y : Z, 3)", 2 * pi * 3 * n, 2, "Proposition 3"),
        ("{ tree s = a ? X : Y  tree t = a ? U : V }", pi * sqrt(s + t), 1, "Proposition 8"),
        (
            "{ tree s = a ? X : Y  tree t = b ? X : Y } where a < b",
            pi**2 * sqrt(s * t) / 2,
            2,
            "Order",
        ),
        ("a ? X : Y where 1/4 < a < 3/4", pi * sqrt(n) / 3, 1, "Order"),
        ("a ? X : b ? Y : Z where a > b", 2 * pi * n * (1 - 2 / pi), 2, "determinant"),
        (
            "{ tree s = a ? (b ? X : Y) : Z  tree t = a ? U : V }",
            2 * pi * sqrt(s * (s + t)),
            2,
            "determinant",
        ),
        # Its determinant is (s + t) / (1 − d²).
        (
            "{ tree s = d ? X : 1/2 ? X : Y  tree t = d ? Y : 1/2 ? X : Y }",
            pi * sqrt(s + t) / 2,
            1,
            "determinant",
        ),
        (
            "{ tree s = D ? H : g ? H : M  tree t = D ? C : g ? F : C }",
            pi**2 * sqrt(s * t) / 2,
            2,
            "inverse",
        ),
        ("p ? X : q ? (1/2 ? X : Y) : Z", pi * n, 2, "inverse"),
        # These are not identified.
        (FOLD, pi * sqrt(n) / 2, 1, "from 0.5 to 1"),
        (
            "equations { X = 4*a*(1-a)^3 + a^4, Y = 1 - 4*a*(1-a)^3 - a^4 }",
            pi * sqrt(n),
            1,
            "from 0 to 1",
        ),
        ("a ? (b ? X : Y) : Y where a < 1/2, b < 1/2", pi * sqrt(n) / 3, 1, "from 0 to 0.25"),
        (
            f"{{ tree s = b ? Z : {FOLD}  tree t = b ? U : V }}",
            pi * sqrt(s * (s + t)),
            2,
            "symmetry",
        ),
        (
            "{ tree s = D ? H : g ? H : M  tree t = E ? C : g ? F : C }",
            pi**2 * sqrt(s * t) / 2,
            2,
            "equivalent",
        ),
    ],
)
def test_known_volumes(text, volume, rank, rule):
    e = explain(model := parse(text))
    sizes = [30, 70][: len(model.trees)]
    value = float((log(volume) - rank * log(2 * pi) / 2).subs({n: 30, s: 30, t: 70}))
    assert at_sizes(e, sizes) == pytest.approx(value, abs=1e-12)
    assert float(explain(model, sizes).fia) == pytest.approx(value, abs=1e-12)
    assert any(rule in step for step in e.derivation), e.derivation
    found = mptalg.fia(model, sizes)
    assert (found.value, found.error) == (pytest.approx(value, abs=1e-12), 0)
    assert mptalg.fia(model, sizes, 0.01, method="direct").error > 0


def test_formulas_are_written_as_in_the_papers():
    assert explain(multinomial(3)).fia == log(n / (2 * pi)) + log(2 * pi)
    large = explain(multinomial(101), 10**6).fia
    assert len(str(large)) < 100
    assert float(large) == pytest.approx(mptalg.fia(multinomial(101), 10**6).value)


def test_twins_of_many_conditions_are_divided_out():
    model = parse(f"s ? Z : {FOLD}").conditions(list("123456789"), share=["s"])
    found = mptalg.fia(model, 100)
    assert (found.value, found.error) == (pytest.approx(18.7919, abs=5e-5), 0)


def test_alike_parts_are_reduced_once_and_keep_their_own_sizes():
    one = parse("{ tree s = D ? H : g ? H : M  tree t = E ? C : g ? F : C }")
    e = explain(one.conditions(["x", "y"]))
    assert "`g_y`" in e.derivation[-1] and len(e.fia.free_symbols) == 4
    apart = (mptalg.fia(one, sizes, method="direct") for sizes in ([10, 20], [30, 70]))
    assert at_sizes(e, [10, 20, 30, 70]) == pytest.approx(sum(x.value for x in apart), abs=5e-3)


def test_an_order_that_is_no_forest():
    e = explain(binomials("abcd").where("a < c, a < d, b < c, b < d, d < 1/2"), 100)
    direct = mptalg.fia(e.model, 100, method="direct")
    assert float(e.fia) == pytest.approx(direct.value, abs=4 * direct.error)


def test_what_is_left_to_integrate_is_named(sources, pairs):
    e = explain(sources["m7"], STUDY)
    assert e.fia is None and "equivalent model where" in e.derivation[1]
    assert "left to integrate: 6 dimensions" in e.derivation[-1]
    lists = explain(pairs["combined"].conditions(["x", "y", "z"]), 50)
    assert "once for 3 alike parts" in lists.derivation[-1]


def test_twins_that_no_symmetry_explains_get_no_closed_form():
    # Its determinant is elementary, but it covers some distributions twice and others once.
    cubic = "(a ? (a ? (a ? Y : X) : Y) : Y)"
    assert explain(parse(f"{{ tree s = b ? Z : {cubic}  tree t = b ? U : V }}")).fia is None


def promising_model(rng):
    """Few repeated categories and many ties, constants, orders and bounds."""
    names, labels = "abcd"[: rng.integers(1, 5)], iter(range(100))

    def grow(leaves):
        if leaves == 1:
            return f"C{0 if rng.random() < 0.25 else next(labels)}"
        if leaves == 4 and rng.random() < 0.5:
            x, (u, v, w) = rng.choice(list(names)), (grow(1) for _ in range(3))
            return f"({x} ? ({x} ? {u} : {v}) : ({x} ? {v} : {rng.choice([u, w])}))"
        weight = (
            Fraction(int(rng.integers(1, 4)), 4) if rng.random() < 0.15 else rng.choice(list(names))
        )
        left = int(rng.integers(1, leaves))
        return f"({weight} ? {grow(left)} : {grow(leaves - left)})"

    trees = (f"tree t{k} = {grow(int(rng.integers(2, 6)))}" for k in range(rng.integers(1, 4)))
    model = parse(f"{{ {'  '.join(trees)} }}")
    for _ in range(rng.integers(0, 3) if model.parameters else 0):
        sides = [*rng.choice(model.parameters, 2)]
        if rng.random() < 0.5:
            sides[rng.integers(2)] = f"{rng.integers(1, 10)}/10"
        try:
            model = model.where(" < ".join(sides))
        except mptalg.MptError:
            continue
    return model


def test_closed_forms_of_generated_models_against_direct_integration():
    count, rng = int(os.environ.get("MPTALG_EXPLAINED_MODELS", 40)), np.random.default_rng(2)
    rules, scores = Counter(), []
    for k in range(count):
        model = promising_model(rng) if k % 4 else mptalg.api.model.public(naive.random_model(rng))
        if (e := explain(model)).fia is None or not model.parameters:
            continue
        sizes = [30, 70, 11][: len(model.trees)]
        value, auto = at_sizes(e, sizes), mptalg.fia(model, sizes, 1e-5)
        assert (auto.value, auto.error) == (pytest.approx(value, abs=1e-9), 0), str(model)
        try:
            direct = mptalg.fia(model, sizes, method="direct", budget=2)
        except mptalg.UnavailableError:
            rules["no direct value"] += 1
            continue
        scores.append(abs(value - direct.value) / (direct.error + 1e-9))
        assert scores[-1] < 5, (str(model), value, direct)
        rules.update({step.partition(":")[0] for step in e.derivation[1:]})
    print(f"{len(scores)} closed forms, largest |z| {max(scores):.1f}: {dict(rules)}")
    assert len(scores) > count / 4 and math.isfinite(sum(scores))
