"""Persons as the sampling units of summed counts."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import mptalg
from benchmarks import persons as designs
from benchmarks.persons import MEANS, SIZES, SOURCES

COIN = mptalg.parse("a ? A : B")
COINS = COIN.conditions([1, 2])
ARNOLD = Path(__file__).parent.parent.parent / "shared" / "files" / "arnold-2htsm"


def coins(*successes, n=40):
    """A row for each person, from the successes in each tree."""
    return np.column_stack([x for one in successes for x in (np.array(one), n - np.array(one))])


def differing(size, rng, spread=0.6, means=MEANS):
    p = designs.probabilities(SOURCES, means, (size,), rng, spread)
    return designs.drawn(SOURCES, p, SIZES, rng)


FIRST, SECOND = [12, 25, 18, 30, 9, 22, 27, 15], [16, 27, 19, 35, 10, 27, 26, 20]


def test_one_binomial_has_the_error_of_a_mean():
    fits = mptalg.fit(COIN, coins(FIRST), pool=True)
    assert fits.unit == ["person"]
    assert fits.standard_errors["a"] == pytest.approx(stats.sem(FIRST) / 40)
    mean = np.mean(FIRST) / 40
    by_t = stats.t.interval(0.95, 7, mean, stats.sem(FIRST) / 40)
    assert fits.intervals[0]["a"] == pytest.approx(by_t, abs=0.005)
    reference = stats.chi2_contingency(coins(FIRST))
    assert fits.heterogeneity[0] == pytest.approx((reference.statistic, 7, reference.pvalue))


def test_two_binomials_have_the_t_tests():
    within, apart = coins(FIRST, SECOND), designs.between(coins(FIRST), coins(SECOND))
    paired, welch = stats.ttest_rel(FIRST, SECOND), stats.ttest_ind(FIRST, SECOND, equal_var=False)
    for counts, reference in (within, paired), (apart, welch):
        (row,) = mptalg.test(COINS, counts, null="a_1 = a_2", pool=True)
        assert (row["unit"], row["method"], row["persons"]) == ("person", "rao-scott", len(counts))
        assert row["p"] == pytest.approx(reference.pvalue, rel=0.05)
        assert row["effect_size"] == pytest.approx(np.sqrt(row["delta_g2"] / 640))
        fits = mptalg.fit(COINS, counts, pool=True, derive="diff = a_1 - a_2")
        limits = np.array(reference.confidence_interval()) / 40
        assert fits.intervals[0]["diff"] == pytest.approx(limits, abs=0.06 * np.ptp(limits) / 2)


def test_a_one_sided_test_halves_p():
    counts = designs.between(coins(FIRST[:6]), coins(SECOND[:6]) + np.array([4, -4]))
    (two,) = mptalg.test(COINS, counts, null="a_1 = a_2", pool=True)
    (one,) = mptalg.test(COINS, counts, null="a_1 > a_2", pool=True, samples=20_000)
    assert one["method"] == "bootstrap" and one["p"] == pytest.approx(two["p"] / 2, rel=0.1)


def test_the_covariance_is_the_jackknife_s_even_if_the_model_misses():
    counts = differing(400, np.random.default_rng(1))
    model = SOURCES.where("b = d")
    fits = mptalg.fit(model, counts, pool=True)
    left_out = mptalg.fit(model, counts.sum(axis=0) - counts).estimates.array
    assert fits.g2[0] > 10
    assert fits.covariance[0] == pytest.approx(399 * np.cov(left_out.T, bias=True), abs=1e-6)


@pytest.mark.parametrize("kind", ["parametric", "nonparametric"])
def test_bootstraps_agree_with_the_formulas(kind):
    counts = differing(30, np.random.default_rng(2))
    result = mptalg.bootstrap(SOURCES, counts, 2000, kind=kind, pool=True)
    assert result.standard_errors[0] == pytest.approx(result.fits.standard_errors[0], rel=0.06)
    assert result.intervals.array == pytest.approx(result.fits.intervals.array, abs=0.02)
    assert result.p == pytest.approx(result.fits.p, abs=0.04)


def test_trials_as_units_give_the_numbers_of_the_sum():
    counts = differing(12, np.random.default_rng(3))
    (total,) = mptalg.fit(SOURCES, counts.sum(axis=0)).rows(intervals=True)
    (trials,) = mptalg.fit(SOURCES, counts, pool=True, unit="trial").rows(intervals=True)
    (persons,) = mptalg.fit(SOURCES, counts, pool=True).rows()
    assert all(trials[key] == total[key] for key in ("p", "standard_errors", "intervals", "unit"))
    assert all(persons[key] == total[key] for key in ("g2", "estimates"))
    assert trials["heterogeneity"] == persons["heterogeneity"] and "differ" in trials["notes"][0]


@pytest.mark.parametrize(
    ("successes", "unit"),
    [
        ([20], "trial"),
        ([20, 22], "trial"),
        ([20, 22, 19, 23, 18], "trial"),
        ([20, 22, 19, 23, 18, 21], "person"),
        ([5, 35], "person"),
    ],
)
def test_few_persons_are_the_units_only_if_they_differ(successes, unit):
    assert mptalg.fit(COIN, coins(successes), pool=True).unit == [unit]


def test_the_rows_of_one_id_are_one_person():
    halves = np.vstack([coins(FIRST) // 2, coins(FIRST) - coins(FIRST) // 2])
    table = {"id": [*range(8)] * 2, "A": halves[:, 0], "B": halves[:, 1]}
    (row,) = mptalg.fit(COIN, table, pool=True).rows()
    assert row["persons"] == 8
    assert row["standard_errors"]["a"] == pytest.approx(stats.sem(FIRST) / 40)


def test_trials_stand_in_where_persons_show_no_variance():
    counts = designs.between(coins(FIRST), coins([10]))
    errors = mptalg.fit(COINS, counts, pool=True).standard_errors[0]
    assert errors == pytest.approx({"a_1": stats.sem(FIRST) / 40, "a_2": np.sqrt(3 / 16 / 40)})
    (row,) = mptalg.test(COINS, coins([12] * 8, [16] * 8), null="a_1 = a_2", pool=True)
    assert row["p"] == pytest.approx(row["chi_square_p"])


def test_an_estimate_at_0_has_an_interval_among_persons():
    model = mptalg.parse("{ tree old = D ? Y : g ? Y : N  tree new = D ? N : g ? Y : N }")
    counts = coins(FIRST, FIRST[::-1]) + np.array([-1, 1, 0, 0])
    persons, trials = (mptalg.fit(model, counts, pool=True, unit=x) for x in ("person", "trial"))
    assert persons.estimates[0]["D"] == persons.intervals[0]["D"][0] == 0
    assert persons.intervals[0]["D"][1] > 2 * trials.intervals[0]["D"][1]


def test_the_levels_hold_within_ten_persons():
    rejected, _, covered = designs.within_persons(10, 200, np.random.default_rng(4), False)
    assert 3 < rejected.mean() < 7 and 93 < covered.mean() < 97


def test_the_p_of_a_fit_holds_with_more_df_than_persons():
    rng, model = np.random.default_rng(5), SOURCES.conditions(range(1, 5), vary=["b"])
    p = designs.probabilities(SOURCES, MEANS, (400, 10), rng, 0.5, 0.7, conditions=4)
    data = designs.summed(model, designs.drawn(model, p, SIZES * 4, rng))
    assert 0.025 < np.mean(mptalg.fit(model, data).p <= 0.05) < 0.08
    assert np.mean(mptalg.fit(model, data, unit="trial").p <= 0.05) > 0.2


def test_little_power_is_lost_if_persons_do_not_differ():
    persons, trials = designs.power_kept({"D": 0.66}, 200, np.random.default_rng(6))
    assert persons > 0.85 * trials > 40


@pytest.mark.skipif(not ARNOLD.exists(), reason="needs the shared files")
def test_a_real_group():
    model, counts = designs.real_group(designs.GROUPS["Arnold et al. (2013)"], ARNOLD.parent)
    fits = mptalg.fit(model, counts, pool=True)
    assert fits.standard_errors[0]["a"] == pytest.approx(0.049, abs=0.002)
    assert (round(fits.heterogeneity[0].x2), fits.heterogeneity[0].df) == (473, 138)


@pytest.mark.parametrize("null", ["a_1 = a_2", "a_1 > a_2"])
def test_power_is_that_of_the_t_test(null):
    counts = coins(FIRST, SECOND[::-1])
    found = mptalg.power(COINS.where(null), COINS, n=40 * 50, counts=counts, pool=True)
    gains = np.subtract(SECOND[::-1], FIRST)
    critical = stats.t.isf(0.025 if "=" in null else 0.05, 49)
    by_t = stats.nct.sf(critical, 49, gains.mean() / gains.std(ddof=1) * np.sqrt(50))
    assert (found.unit, found.persons) == ("person", (50,))
    assert found.power == pytest.approx(by_t, abs=0.02) and found.error < 0.01


def test_a_sample_size_has_whole_persons():
    counts, null = designs.between(coins(FIRST), coins(SECOND)), COINS.where("a_1 = a_2")
    found = mptalg.sample_size(null, COINS, {"a_1": 0.4, "a_2": 0.6}, counts=counts, pool=True)
    assert found.n == tuple(40 * count for count in found.persons)
    sd = np.sqrt((np.var(FIRST, ddof=1) + np.var(SECOND, ddof=1)) / 2) / 40
    assert found.persons[0] == pytest.approx(2 * (2.8 * sd / 0.2) ** 2 + 1, abs=1.5)


def test_each_null_is_tested_by_itself():
    counts, nulls = differing(8, np.random.default_rng(7)), ["g = 0.5", "D = d, b = 0.5"]
    rows = mptalg.test(SOURCES, counts, null=nulls, each=True, pool=True)
    assert list(rows) == [mptalg.test(SOURCES, counts, null=x, pool=True)[0] for x in nulls]
    with pytest.raises(mptalg.MptError, match="--each needs"):
        mptalg.test([SOURCES, SOURCES.where("g = 0.5")], counts, each=True)


def test_the_best_model_for_the_persons_need_not_be_that_of_their_sum():
    models = {"free": COINS, "same": COINS.where("a_1 = a_2")}
    result = mptalg.compare(models, coins([8, 32] * 4, [32, 8] * 4))
    assert (result.best_for_persons, result.best[-1]) == (("free",), ("same",))
    free, same = result.for_persons()
    assert (free["wins"], same["wins"]) == (8, 0)
    assert free["aic"] == pytest.approx(result.scores["aic"].value[:-1, 0].sum())
    last = list(result.rows())[-1]
    assert last["unit"] == "person" and not last["for_persons"]["best"]


def test_fia_does_not_choose_for_persons_whose_leads_cancel():
    models = {"free": COINS, "same": COINS.where("a_1 = a_2")}
    counts = coins([*[200] * 8, 149], [*[200] * 8, 251], n=400)
    result = mptalg.compare(models, counts)
    assert set(result.criterion[:-1]) == {"fia"} and result.criterion_for_persons == "nml"


def test_the_summary_of_many_rows():
    fits = mptalg.fit(COINS.where("a_1 = a_2"), coins(FIRST, SECOND) * 10, derive="x = 1 - a_1")
    summary = fits.summary()
    assert (summary.g2, summary.df) == (fits.g2.sum(), 8)
    assert summary.p == pytest.approx(stats.chi2.sf(summary.g2, 8))
    shares = np.add(FIRST, SECOND) / 80
    assert summary.mean["x"] == pytest.approx(1 - shares.mean())
    assert summary.sd["a_1"] == pytest.approx(shares.std(ddof=1))


def test_the_summed_p_survives_many_small_tables():
    rng = np.random.default_rng(8)
    summary = mptalg.fit(SOURCES, differing(3000, rng)).summary()
    assert summary.chi_square_p < 1e-9 and summary.p > 0.05
    wrong = mptalg.fit(SOURCES.where("g = 0.5"), differing(30, rng)).summary()
    assert wrong.p < 1e-6
