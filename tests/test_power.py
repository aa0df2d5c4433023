import itertools

import numpy as np
import pytest
from scipy import stats

import mptalg
from mptalg.inference import rejection
from mptalg.inference.recovery import uniform_points
from mptalg.numeric.fit.optimum import Likelihood
from tests.models import binomials, multinomial

TWO = binomials("ab")


def rejection_rate(null, truth, sizes):
    """Of `likelihood_ratio` itself over all data sets, and the error that its bootstraps leave."""
    x, y = (grid.ravel() for grid in np.meshgrid(*(range(size + 1) for size in sizes)))
    chance = stats.binom.pmf(x, sizes[0], truth[0]) * stats.binom.pmf(y, sizes[1], truth[1])
    counts = np.c_[x, sizes[0] - x, y, sizes[1] - y][chance > 1e-5]
    rows, chance = mptalg.likelihood_ratio(TWO.where(null), TWO, counts), chance[chance > 1e-5]
    p = np.array([row["p"] for row in rows])
    near = np.array([row["method"] == "bootstrap" for row in rows]) & (np.abs(p - 0.05) < 0.015)
    return chance @ (p <= 0.05), np.linalg.norm(chance[near]) / 2


@pytest.mark.parametrize(
    ("null", "truth", "sizes"),
    [
        ("a = b", (0.5, 0.9), (10, 10)),
        ("a = b", (0.3, 0.05), (10, 1000)),
        ("a = b", (1, 0.9), (30, 30)),
        ("a < b", (0.8, 0.3), (7, 7)),
    ],
)
def test_power_is_how_often_the_test_rejects(null, truth, sizes):
    found = mptalg.power(TWO.where(null), TWO, truth, sizes)
    rate, error = rejection_rate(null, truth, sizes)
    assert 0 < found.error < 0.01
    assert abs(found.power - rate) < 4 * np.hypot(found.error, error)


def test_power_follows_the_exact_curve_of_designs():
    for first in range(60, 241, 20):
        sizes = first, 300 - first
        found = mptalg.power(TWO.where("a = b"), TWO, (0.3, 0.45), sizes)
        assert abs(found.power - rejection_rate("a = b", (0.3, 0.45), sizes)[0]) < 4 * found.error
        assert found.error < 0.002


def test_power_in_the_far_tail_of_a_one_sided_test():
    """The bootstrap's null is the pooled rate, so its exact p is a sum over all data sets."""
    x, y = np.meshgrid(np.arange(41), np.arange(41), indexing="ij")

    def log_p(a, b):
        return stats.binom.logpmf(x, 40, a) + stats.binom.logpmf(y, 40, b)

    gap = 2 * (log_p(x / 40, y / 40) - log_p((x + y) / 80, (x + y) / 80)) * (x > y)
    nulls = [np.exp(log_p(k / 80, k / 80)) for k in range(81)]
    p = [nulls[k][gap >= g - 1e-7].sum() for k, g in zip((x + y).flat, gap.flat)]
    # The bootstrap has 2,000 samples at this level, and rejects if at most 9 are as extreme.
    exact = np.exp(log_p(0.7, 0.35)).ravel() @ stats.binom.cdf(9, 2000, np.minimum(p, 1))
    found = mptalg.power(TWO.where("a < b"), TWO, (0.7, 0.35), 40, alpha=0.005)
    assert abs(found.power - exact) < 4 * found.error < 0.1


def test_power_refuses_what_it_cannot_give():
    with pytest.raises(mptalg.UnavailableError, match="cannot reach alpha"):
        mptalg.power(TWO.where("a < b"), TWO, (0.6, 0.4), 100, alpha=1e-6)
    with pytest.raises(mptalg.UnavailableError, match="satisfy"):
        mptalg.sample_size(TWO.where("a = b"), TWO, (0.5, 0.5))
    assert mptalg.power(TWO.where("a = b"), TWO, (0.9, 0.1), 100, samples=1).error > 0.3
    assert mptalg.sample_size(TWO.where("a = b"), TWO, (0.9, 0.1), n=(300, 1)).n[1] > 0


def test_counts_by_inversion_are_the_quantiles():
    u = np.random.default_rng(0).random((3, 500))
    counts = rejection.by_inversion(
        Likelihood(multinomial(4)), np.array([0.01, 0, 0.9, 0.09]), [50], u
    )
    assert counts[:, 0] == pytest.approx(stats.binom.ppf(u[0], 50, 0.01))
    assert counts[:, 2] == pytest.approx(stats.binom.ppf(u[2], 50 - counts[:, 0], 0.9 / 0.99))
    assert not counts[:, 1].any() and (counts.sum(axis=1) == 50).all()


@pytest.mark.parametrize("order", ["a < c, b < c, b < d", "a < b < c, a < 0.3, d > 0.6"])
def test_recovery_draws_uniformly_under_any_order(order):
    model, rng = binomials("abcd").where(order), np.random.default_rng(0)
    region = Likelihood(model).region
    cube = rng.random((200_000, 4))
    inside = ((cube >= region.low) & (cube <= region.high)).all(axis=1)
    for lower, higher in region.edges:
        inside &= cube[:, lower] < cube[:, higher]
    drawn = uniform_points(region, 5000, rng)
    for ours, theirs in itertools.zip_longest(drawn.T, cube[inside].T):
        assert stats.ks_2samp(ours, theirs).pvalue > 1e-3


def test_a_bootstrap_without_an_extreme_sample_only_bounds_p(cli, write):
    model = write("m.mpt", "model m = { tree x = a ? X : Y  tree y = b ? X : Y }")
    counts = write("c.csv", "x.X,x.Y,y.X,y.Y\n40,0,8,32")
    arguments = "test", model, "--data", counts, "--null", "a = b"
    shown, row = cli(*arguments).out, cli(*arguments, "--json").rows[0]
    assert "p < 0.001 (0 of 1,000)" in shown and "on a boundary" in shown
    assert (row["as_extreme"], row["samples"], row["method"]) == (0, 1000, "bootstrap")
    assert row["chi_square_p"] == pytest.approx(stats.chi2.sf(row["delta_g2"], 1))
    shown = cli("fit", model, counts, "--where", "a = b", "--bootstrap", 200).out
    assert "p < 0.005 (0 of 200)" in shown and "percentile intervals" in shown
