"""Many-to-one models: `check` and `fia` agree and are right, or say that they cannot tell."""

import math
import os

import numpy as np
import pytest

import mptalg
from mptalg.algebra.design import Design
from mptalg.algebra.symmetry import symmetries
from mptalg.analysis import derivation, identification, reduction, strata, twins
from mptalg.numeric.fia import fibre, overlap
from mptalg.numeric.fia.integral import integrate
from mptalg.numeric.fia.integrand import Integrand
from mptalg.symbolic.formulas import inverses
from mptalg.symbolic.identification import exact_twins
from tests import awkward, naive

FOLD = "(a ? (a ? S : D) : (a ? D : S))"
MIXTURE = "(p ? layer(a ? C : E, 3) : layer(b ? C : E, 3))"
THREE_CLASSES = "(p ? layer(a ? C : E, 5) : q ? layer(b ? C : E, 5) : layer(c ? C : E, 5))"


def without_proofs(monkeypatch):
    def nothing(model):
        return inverses.Inverse(model, (), complete=False)

    monkeypatch.setattr(identification, "quick_inverse", nothing)
    monkeypatch.setattr(twins, "unsolved", lambda model: frozenset(model.parameters))
    for module in identification, twins:
        monkeypatch.setattr(module, "thorough_inverse", nothing)
    monkeypatch.setattr(twins, "_search", twins._search.__wrapped__)
    monkeypatch.setattr(exact_twins, "by_symmetry", lambda *arguments: None)
    monkeypatch.setattr(exact_twins, "by_solving", lambda *arguments: None)


@pytest.fixture(params=["proved", "numerical"])
def evidence(request, monkeypatch):
    """The numerical search is the fallback, and must be right by itself."""
    if request.param == "numerical":
        without_proofs(monkeypatch)
    return request.param


def assert_matches(found, value, bound=5e-5):
    assert abs(found.value - value) <= 4 * found.error + bound, found


def assert_are_twins(model, twins):
    points = np.array([[point[name] for name in model.parameters] for point in twins])
    assert np.abs(points[0] - points[1]).max() > 1e-9
    assert (naive.slacks(model, points) >= 0).all()
    first, second = naive.probabilities(model, points)
    assert first == pytest.approx(second, rel=1e-10, abs=0)


def says_many_to_one(found):
    return any(note.startswith("many-to-one") for note in found.notes)


@pytest.mark.parametrize("method", ["auto", "direct"])
def test_twins_multiply_over_conditions(method):
    model = mptalg.parse(f"s ? Z : {FOLD}").conditions(list("123456789"), share=["s"])
    found = mptalg.fia(model, 100, method=method)
    assert found.error <= 1e-3 and says_many_to_one(found)
    assert_matches(found, 18.7919)
    constraints, lossless = mptalg.check(model).cure
    assert lossless and mptalg.identified(model.where(constraints))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (f"{FOLD} where 0.49 < a < 0.51", -6.4404),
        (f"{FOLD} where 0.499 < a < 0.501", -11.0456),
        ("equations { X = a^10*(1-a)^10, Y = 1 - a^10*(1-a)^10 }", -4.8547),
    ],
)
@pytest.mark.parametrize("method", ["auto", "direct"])
def test_folds_in_narrow_ranges_and_rare_categories(text, value, method):
    model = mptalg.parse(text)
    assert_matches(mptalg.fia(model, 100, method=method), value)
    found = mptalg.check(model)
    assert (found.identified, found.evidence) == (False, "proved")
    assert_are_twins(model, found.twins)


def test_folds_in_an_order():
    free = mptalg.parse(f"s ? Z : {FOLD}").conditions(list("12345"), share=["s"])
    whole = mptalg.fia(free, 100)
    # The distances from 1/2 first fall and then rise, as they do in 2^4 of their 5! orders.
    found = mptalg.fia(free.where("a_1 < a_2 < a_3 < a_4 < a_5"), 100, tol=5e-3)
    assert_matches(found, whole.value + math.log(16 / 120), 4 * whole.error)


def test_a_rare_branch_is_not_measured_by_a_model_that_only_seems_equivalent():
    model = mptalg.parse("1/10000000 ? (1/2 ? (a ? X : Y) : (b ? X : Y)) : Y where a < 0.3")
    value = math.log(20 * math.asin(math.sqrt(0.65e-7)) / math.sqrt(2 * math.pi))
    assert_matches(mptalg.fia(model, 100), value, 1e-12)
    assert_matches(mptalg.fia(model, 100, method="direct"), value)


@pytest.mark.parametrize(
    "text",
    [
        f"{MIXTURE} where a > 0.48, b < 0.52",
        f"{MIXTURE} where a > 0.49999, b < 0.50001",
        # Only a and b can change places, which changes the weights by more than a symmetry.
        f"{THREE_CLASSES} where 0.2 < a < 0.52, 0.48 < b < 0.8, c > 0.9",
        f"{THREE_CLASSES} where 0.2 < a < 0.502, 0.498 < b < 0.8, c > 0.9",
        "a ? (a ? (a ? Y : X) : Y) : Y where a < 0.667",
        "a ? (a ? (a ? Y : X) : Y) : Y where a < 0.66668",
        "a ? (a ? (a ? Y : X) : Y) : Y where 0.6666 < a < 0.6667",
    ],
)
def test_twins_in_a_small_region(text, evidence):
    model = mptalg.parse(text)
    found = mptalg.check(model)
    assert (found.identified, found.evidence) == (False, evidence)
    assert_are_twins(model, found.twins)
    assert says_many_to_one(mptalg.fia(model, 100, tol=0.01))


@pytest.mark.parametrize(
    "text",
    [
        f"{MIXTURE} where a > 0.5, b < 0.5",
        f"{MIXTURE} where a < b",
        f"{THREE_CLASSES} where a < b < c",
        f"{FOLD} where a < 0.5",
    ],
)
def test_regions_that_only_touch_their_twins_are_identified(text, evidence):
    model = mptalg.parse(text)
    found = mptalg.check(model)
    # No formula is found for three classes.
    assert found.identified and (found.evidence == evidence or THREE_CLASSES in text)
    assert not mptalg.fia(model, 100, tol=0.01).notes


def test_exchangeable_classes_count_once():
    model = mptalg.parse(THREE_CLASSES)
    value, error = naive.fia(model, [100], 40_000)
    assert_matches(mptalg.fia(model, 100, tol=3e-3), value - math.log(6), 4 * error)


def test_a_mixture_is_integrated_in_each_order_of_its_classes():
    classes = [f"layer({name} ? C : E, 7)" for name in "abcd"]
    model = mptalg.parse("p ? {} : q ? {} : r ? {} : {}".format(*classes))
    design, rng = Design.of(model, [100]), np.random.default_rng(0)
    blocks = fibre.blocks_of(design.model, design.parameters)
    found = strata.integral_by_orders(design, blocks, 5e-3, rng, 6e9)
    one = integrate(Integrand(Design.of(model.where("a < b < c < d"), [100])), 3e-3, rng, 6e9)
    assert found.error <= 5e-3
    assert_matches(found, one.value + math.log(24), 4 * one.error)


def test_twins_that_rounding_makes_are_never_reported():
    # The second tree tells a from 1−a, but only in the twentieth digit.
    faint = f"1/100000000000000000000 ? (a ? (a ? (a ? S : D) : D) : D) : {FOLD}"
    model = mptalg.parse(f"{{ tree one = {FOLD}  tree two = {faint} }}")
    (block,) = fibre.blocks_of(model, ["a"])
    theta = np.array([[0.2], [0.3]])
    other = block.fibres(theta, 16, np.random.default_rng(0)).other
    assert other == pytest.approx(1 - theta) and block.confirmed(theta, other) is None
    assert mptalg.check(model).verdict != "refuted"


def test_what_floating_point_cannot_resolve_is_undecided(monkeypatch):
    # All of b's effect lies in the fifteenth digit of a sum with a.
    bent = "(b ? (b ? (b ? Y : X) : Y) : Y)"
    cubed = "(a ? (a ? (a ? Y : X) : Y) : Y)"
    trees = f"tree one = {cubed}  tree two = 1/1000000000000000 ? {bent} : {cubed}"
    model = mptalg.parse(f"{{ {trees} }} where 0.3 < a < 0.6")
    found = mptalg.check(model)
    assert (found.verdict, found.evidence) == ("refuted", "proved")
    without_proofs(monkeypatch)
    found = mptalg.check(model)
    assert found.verdict == "undecided" and "did not converge" in found.summary()
    assert mptalg.check([model])[0]["identified"] is None
    with pytest.raises(mptalg.UnavailableError, match="undecided"):
        mptalg.identified(model)
    with pytest.raises(mptalg.UnavailableError):
        mptalg.fia(model, 100, budget=0.2)


def test_a_range_too_narrow_to_compute_is_refused():
    with pytest.raises(mptalg.UnavailableError, match="range of `a` is too narrow"):
        mptalg.fia(mptalg.parse("a ? X : Y where 0.5 < a < 0.500000000000001"), 100)


def test_a_search_that_misses_twins_widens_the_error_and_keeps_the_value(monkeypatch):
    design = Design.of(mptalg.parse(THREE_CLASSES), [1])
    (block,) = fibre.blocks_of(design.model, design.parameters)
    monkeypatch.setattr(fibre, "_DOUBLINGS", 0)
    monkeypatch.setattr(overlap, "_TUNING_SHARE", 0)
    found = overlap.overlap([block], Integrand(design), 0.02, np.random.default_rng(0), 2e9)
    assert found.missed > 0.1
    assert_matches(found.log_share, -math.log(6))


def test_a_reduction_that_runs_out_of_budget_says_so(sources):
    assert reduction.reduce(Design.of(sources["m7"], [1, 1, 1]).model, budget=0) == (None, False)


def test_symmetries_keep_every_probability():
    rng, count = np.random.default_rng(0), 0
    models = [naive.random_model(rng) for _ in range(200)]
    for model in [*models, mptalg.parse(MIXTURE), mptalg.parse(THREE_CLASSES)]:
        point = dict(zip(model.parameters, rng.random(len(model.parameters))))
        for found in symmetries(model.equations, model.parameters):
            image = point | {
                x: 1 - point[y] if flip else point[y] for x, (y, flip) in found.items()
            }
            first, second = naive.probabilities(model, [[*point.values()], [*image.values()]])
            assert image != point and first == pytest.approx(second)
            count += 1
    assert count > 50


def test_awkward_models_get_their_known_value_or_a_refusal(monkeypatch):
    # Most of their pieces have closed forms, and this is about the integrals.
    monkeypatch.setattr(derivation, "closed_form", lambda *arguments: None)
    count, refused = int(os.environ.get("MPTALG_AWKWARD_MODELS", 24)), []
    for seed in range(count):
        model, value, has_twins = awkward.model(seed)
        checked = mptalg.check(model)
        try:
            found = mptalg.fia(model, awkward.N, seed=seed, budget=1)
        except mptalg.UnavailableError as error:
            refused.append((seed, error.reason))
            continue
        assert abs(found.value - value) <= 4 * found.error + 1e-6, (seed, found, value)
        if not checked.trade_offs and checked.verdict != "undecided":
            assert checked.identified != has_twins == says_many_to_one(found), seed
        if checked.twins:
            assert_are_twins(model, checked.twins)
    print(f"{len(refused)} of {count} refused: {refused}")
    assert len(refused) <= count / 8
