"""Functions of the parameters: their text, values, errors and intervals."""

import numpy as np
import pytest

import mptalg
from mptalg.api.derived import derived_of
from mptalg.core.derived import Quantities, gradient

THREE = mptalg.parse("{ tree x = a ? A : B  tree y = b ? A : B  tree z = c ? A : B }")


def test_arithmetic_has_the_usual_precedence_and_exact_slopes():
    model = THREE.where("c = 1 - a")
    texts = ["u = -a^2 + (b - c) / 2 / b, v = u * c", "w = (a - b)^(-2)"]
    quantities = Quantities(model, derived_of(texts, model))
    a, b = 0.3, 0.8
    theta, u = np.array([[a, b]]), -(a**2) + (b - 1 + a) / 2 / b
    assert quantities.names == ("a", "b", "c", "u", "v", "w")
    assert quantities.values(theta)[0] == pytest.approx([a, b, 1 - a, u, u * (1 - a), 4])
    slopes = gradient(quantities.values, theta, [0, 1])[0]
    assert slopes[3] == pytest.approx([-2 * a + 1 / (2 * b), (1 - a) / (2 * b * b)])
    assert slopes[5] == pytest.approx([16, -16])
    assert quantities.divisors(theta, "v")[0] == pytest.approx([2, b])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a - b", "has no name"),
        ("a = b", "is taken"),
        ("x = a, x = b", "is taken"),
        ("x <= a", "defines no quantity"),
        ("a - b = x", "defines no quantity"),
        ("x = a - d", "no parameter `d`"),
        ("x = x", "no parameter `x`"),
        ("x = __import__('os')", "."),
        ("", "."),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(mptalg.MptError, match=message):
        derived_of([text], THREE)


COUNTS = [30, 70, 120, 80, 0, 50]


def test_errors_and_covariances_follow_the_delta_method():
    fits = mptalg.fit(THREE, COUNTS, derive=["diff = b - a", "ratio = b / a"])
    a, b, var_a, var_b = 0.3, 0.6, 0.21 / 100, 0.24 / 200
    assert fits.estimates[0] == pytest.approx({"a": a, "b": b, "c": 0, "diff": 0.3, "ratio": 2})
    slopes = np.array([[1, 0], [0, 1], [-1, 1], [-b / a**2, 1 / a]])
    known = np.ix_([0, 1, 3, 4], [0, 1, 3, 4])
    assert fits.covariance[0][known] == pytest.approx(slopes * [var_a, var_b] @ slopes.T)
    assert np.isnan(fits.covariance[0, 2]).all()
    assert fits.standard_errors["diff"] == pytest.approx(np.sqrt(var_a + var_b))
    (row,) = fits.rows(covariance=True)
    assert row["covariance"]["a"]["diff"] == pytest.approx(-var_a)


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_difference_has_the_interval_of_zou_and_donner(level):
    fits = mptalg.fit(THREE, COUNTS, derive="diff = b - a, edge = a - c", level=level)
    assert fits.intervals["a"] == pytest.approx(mptalg.fit(THREE, COUNTS).profile(level)["a"])
    (a_low, a_high), (b_low, b_high), (_, c_high), diff, edge = fits.intervals.array[0]
    low, high = np.hypot(0.6 - b_low, a_high - 0.3), np.hypot(b_high - 0.6, 0.3 - a_low)
    assert diff == pytest.approx([0.3 - low, 0.3 + high])
    assert edge == pytest.approx([0.3 - np.hypot(0.3 - a_low, c_high), a_high])
    assert np.isnan(fits.standard_errors["edge"]).all()


def test_a_ratio_is_unbounded_where_its_divisor_can_vanish():
    derive = ["pole = b / (a - 0.28)", "later = pole + 1", "edge = b / c"]
    limits = mptalg.fit(THREE, [30, 70, 120, 80, 0, 50], derive=derive).intervals[0]
    assert limits["pole"] == limits["later"] == [-np.inf, np.inf]
    assert limits["edge"] == [pytest.approx(0.6 / limits["c"][1], rel=0.01), np.inf]


def test_an_order_holds_in_the_intervals_and_missing_values_spread():
    fits = mptalg.fit(THREE.where("b < a"), [30, 70, 120, 80, 0, 0], derive="x = a - b, y = a * c")
    low, high = fits.intervals[0]["x"]
    assert low == pytest.approx(0, abs=1e-6) and high > 0.01
    assert np.isnan([fits.estimates[0]["y"], *fits.intervals[0]["y"]]).all()


def test_the_bootstrap_covers_formulas_and_derived_quantities():
    model, counts = THREE.where("c = a * b"), [30, 70, 120, 80, 10, 40]
    result = mptalg.bootstrap(model, counts, 2000, derive="diff = b - a", level=0.9)
    assert result.standard_errors[0] == pytest.approx(result.fits.standard_errors[0], rel=0.06)
    assert result.intervals.array == pytest.approx(result.fits.intervals.array, abs=0.01)
    assert result.covariance == pytest.approx(result.fits.covariance, abs=2e-4)
