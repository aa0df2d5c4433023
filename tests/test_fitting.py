import math
import os

import numpy as np
import pytest
from scipy import stats

import mptalg
from mptalg.api.model import public
from tests import naive
from tests.models import binomials

# MPTALG_TREES=2000 runs the full comparison.
TREES = int(os.environ.get("MPTALG_TREES", 150))


def test_never_below_a_brute_force_search():
    for seed in range(TREES):
        rng = np.random.default_rng(seed)
        model = public(naive.random_model(rng))
        for size in rng.integers(1, 8), rng.integers(50, 2000):
            counts = naive.random_counts(rng, model, size)
            theta = mptalg.fit(model, counts).optimum.theta[0]
            assert (naive.slacks(model, theta) >= -1e-12).all(), seed
            assert naive.kernel(model, counts, theta) >= naive.best_kernel(model, counts) - 1e-6, (
                seed
            )


def test_a_narrow_global_optimum(sources):
    counts = [1, 0, 9, 8, 2, 0, 20, 0, 0]
    fits = mptalg.fit(sources["m4"], [counts] * 500)
    assert fits.optimum.kernel == pytest.approx(-27.163, abs=1e-3)


def test_published_estimates(ageing):
    model, counts = ageing
    fits = mptalg.fit(model, counts)
    assert (fits.g2[0], fits.df[0], fits.p[0]) == pytest.approx(
        (0.15539, 2, math.exp(-0.15539 / 2)), abs=1e-5
    )
    expected = {
        "c_young": 0.44813,
        "c_old": 0.41563,
        "r_young": 0.50209,
        "r_old": 0.25263,
        "u_young": 0.25431,
        "u_old": 0.15793,
    }
    assert fits.estimates[0] == pytest.approx(expected, abs=1e-5)
    assert [fits.standard_errors[x][0] for x in ("r_young", "r_old")] == pytest.approx(
        [0.07298, 0.06107], abs=1e-5
    )
    p = model.probabilities(fits.estimates[0])
    trees = np.split(np.arange(12), [4, 6, 10])
    assert fits.log_likelihood[0] == pytest.approx(
        sum(stats.multinomial.logpmf(counts[t], 400, p[t]) for t in trees)
    )
    assert fits.x2[0] == pytest.approx(stats.chisquare(counts, 400 * p).statistic)


@pytest.mark.parametrize("where", ["", "r_young < r_old", "u_old < u_young < 0.26"])
def test_each_interval_ends_where_a_refit_loses_the_critical_deviance(ageing, where):
    model, counts = ageing[0].where(where), ageing[1]
    fits = mptalg.fit(model, counts)
    for name, ends in fits.intervals[0].items():
        for end in ends:
            if end not in (0, 1, 0.26):
                loss = mptalg.fit(model.where(f"{name} = {end:.12f}"), counts).g2[0] - fits.g2[0]
                assert loss == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-3)


def test_intervals_at_the_boundary_are_honest():
    fits = mptalg.fit(binomials("a"), [[20, 0], [0, 0]])
    assert fits.intervals["a"] == pytest.approx(np.array([[0.90843, 1], [0, 1]]), abs=1e-5)
    assert np.isnan(fits.standard_errors["a"]).all()


def test_orders_and_bounds():
    fits = mptalg.fit(
        binomials("abc").where("a < b, b < c"), [[30, 70, 50, 50, 70, 30], [70, 30, 50, 50, 60, 40]]
    )
    assert np.asarray(fits.estimates) == pytest.approx(
        np.array([[0.3, 0.5, 0.7], [0.6, 0.6, 0.6]]), abs=1e-6
    )
    bounded = mptalg.fit(binomials("a").where("a < 0.5"), [70, 30])
    assert (bounded.estimates[0]["a"], bounded.g2[0]) == pytest.approx((0.5, 16.4566), abs=1e-4)


def test_an_active_order_hides_the_chi_square_p():
    fits = mptalg.fit(
        binomials("abc").where("a < b, c = a"), [[30, 70, 50, 50, 35, 65], [70, 30, 50, 50, 60, 40]]
    )
    assert np.isnan(fits.p).tolist() == [False, True]
    assert "bootstrap" in fits.notes[1][0]
    assert fits.estimates[0] == pytest.approx({"a": 0.325, "b": 0.5, "c": 0.325}, abs=1e-6)


def test_a_saddle_at_one_half():
    fits = mptalg.fit(mptalg.parse("equations { X = a^2 + (1-a)^2, Y = 2*a*(1-a) }"), [90, 10])
    assert fits.g2[0] == 0
    assert abs(fits.estimates[0]["a"] - 0.5) == pytest.approx(0.4472, abs=1e-4)
    assert fits.intervals[0]["a"][0] < 0.05 and fits.intervals[0]["a"][1] > 0.95


def test_an_empty_tree_drops_out():
    fits = mptalg.fit(
        mptalg.parse("{ tree x = a ? X : Y  tree y = a ? X : b ? X : Y }"), [70, 30, 0, 0]
    )
    assert fits.df[0] == 0
    assert fits.estimates[0] == pytest.approx({"a": 0.7, "b": math.nan}, nan_ok=True)


def test_what_the_data_cannot_determine_has_no_number(sources):
    product = mptalg.fit(mptalg.parse("a ? (b ? X : Y) : Y"), [[0, 10], [10, 0], [5, 5]])
    assert np.isnan(product.estimates).tolist() == [[True, True], [False, False], [True, True]]
    # Nothing is detected here, so nothing tells about the memory for sources.
    blind = mptalg.fit(sources["m4"], [2, 2, 16, 2, 2, 16, 10, 10, 20]).estimates[0]
    assert blind["D1"] == 0 and math.isnan(blind["d1"]) and blind["g"] == pytest.approx(0.5)
    seven = mptalg.fit(sources["m7"], [60, 20, 20, 25, 50, 25, 10, 12, 78]).estimates[0]
    assert {name for name, value in seven.items() if math.isnan(value)} == {"d1", "d2", "a"}


def test_zero_cells_impossible_categories_and_tiny_models():
    assert np.isfinite(mptalg.fit(mptalg.parse("a ? (a ? X : Y) : Z"), [5, 0, 2.5]).g2[0])
    impossible = mptalg.fit(mptalg.parse("a ? X : b ? Y : Z where b = 1"), [70, 30, 1])
    assert impossible.g2[0] == math.inf and "main.Z" in impossible.notes[0][0]
    constant = mptalg.fit(mptalg.parse("1/2 ? X : Y"), [70, 30])
    assert (constant.g2[0], constant.df[0], constant.intervals[0]) == (
        pytest.approx(16.4566, abs=1e-4),
        1,
        {},
    )


@pytest.mark.parametrize("scale", [1e-3, 1e3, 1e9])
def test_the_scale_of_the_counts_does_not_move_the_estimates(ageing, scale):
    model, counts = ageing
    assert mptalg.fit(model, counts * scale).estimates[0] == pytest.approx(
        mptalg.fit(model, counts).estimates[0], abs=1e-6
    )


def test_a_negative_count_names_its_place():
    with pytest.raises(mptalg.MptError, match=r"row 2, column `a\.Y`"):
        mptalg.fit(binomials("a"), [[1, 2], [3, -1]])


def test_a_parameter_called_p_keeps_apart_from_the_p_value():
    frame = mptalg.fit(mptalg.parse("p ? (p ? X : Y) : Z"), [5, 10, 20]).to_pandas()
    assert (
        frame["estimates.p"][0] == pytest.approx(0.4) and frame["p"][0] != frame["estimates.p"][0]
    )


@pytest.mark.parametrize(
    ("text", "counts", "undetermined"),
    [
        ("{ tree s = a ? (b ? X : Y) : Y  tree t = c ? U : V }", [9995, 5, 5, 0], "ab"),
        (
            "{ tree s = a ? (b ? X : Y) : Y  tree t = c ? (a ? U : V) : W }",
            [995, 5, 0, 0, 10],
            "ab",
        ),
        ("a ? (b ? X : Y) : c ? X : Y where b < 0.5, c < 0.5", [60, 40], "abc"),
        (
            "{ tree s = z ? U : V  tree o = d ? H : g ? H : M  tree n = d ? C : g ? F : C }",
            [1e8, 1e8, 7, 3, 8, 2],
            "",
        ),
        ("a ? X : b ? X : a ? Y : Z", [0, 0, 0], "ab"),
    ],
)
def test_short_ridges_distant_optima_and_uneven_trees(text, counts, undetermined):
    estimates = mptalg.fit(mptalg.parse(text), counts).estimates[0]
    assert {name for name, value in estimates.items() if math.isnan(value)} == set(undetermined)


def test_a_cube_reaches_zero():
    fits = mptalg.fit(mptalg.parse("a ? (a ? (a ? W : X) : X) : X"), [0, 20])
    assert fits.estimates[0]["a"] == 0 and fits.on_boundary[0]


def test_a_formula_has_its_value_at_the_estimates():
    fits = mptalg.fit(binomials("ab").where("b = 1 - a"), [30, 70, 60, 40])
    assert fits.estimates[0] == pytest.approx({"a": 0.35, "b": 0.65})
    assert fits.standard_errors["b"] == pytest.approx(np.sqrt(0.35 * 0.65 / 200))
    assert fits.intervals["b"][0] == pytest.approx(1 - fits.intervals["a"][0, ::-1])
