import math

import numpy as np
import pytest
from scipy import stats

import mptalg
from mptalg import MptError, parse
from mptalg.analysis import curves
from tests import naive
from tests.models import STUDY, binomials


def test_equivalent_source_monitoring_models(sources, thresholds):
    for first, second in (
        (sources["m4"], thresholds["two5"]),
        (sources["m7"], sources["m6b"]),
        (sources["m6a"], sources["m5a"]),
    ):
        answer = mptalg.equivalent(first, second)
        assert answer and answer.method == "exact"
    assert mptalg.nested(thresholds["two4"], sources["m4"])
    assert mptalg.nested(sources["m4"], sources["m6c"]).method == "exact"
    assert not mptalg.equivalent(thresholds["two5"].where("D3 = 0.5"), sources["m4"])


def test_a_no_comes_with_a_distribution_that_the_other_model_lacks(sources, thresholds):
    inner, outer = sources["m4"], thresholds["two4"]
    witness = mptalg.nested(inner, outer).witness
    p = np.array(list(witness.probabilities.values()))
    assert p == pytest.approx(inner.probabilities(witness.parameters))
    assert p @ np.log(p + 1e-300) - naive.best_kernel(outer, p) == pytest.approx(
        witness.divergence, abs=1e-6
    )
    assert witness.divergence > 1e-3


def test_a_difference_near_the_boundary_is_found():
    model = parse("a ? X : b ? Y : Z")
    assert not mptalg.nested(model, model.where("a < 0.9999"))
    assert not mptalg.nested(model.where("a > 0.5"), model.where("b > 0.001"))


def test_check_offers_a_cure_that_works(sources):
    for model in (
        sources["m7"],
        parse("a ? (a ? X : Y) : (a ? Y : X)"),
        parse("a ? (b ? X : Y) : b ? Y : Z"),
    ):
        found = mptalg.check(model)
        constraints, lossless = found.cure
        assert not found.identified and lossless
        assert mptalg.identified(model.where(constraints))


def test_decision_strategies(strategies):
    counts = np.array([2, 18, 3, 17, 2, 18])
    result = mptalg.compare(strategies, [counts, 2 * counts])
    assert (result.minimum_n.tolist(), result.criterion) == ([80, 80, 80], ["nml"] * 3)
    assert "below N′" in result.reasons[0] and "within the margin" in result.reasons[1]
    assert result.best == [("ttb",)] * 3
    loss = -np.array([fits.log_likelihood[0] for fits in result.fits])
    assert result.scores["fia"].value[0] - loss == pytest.approx(
        [5.17097, 1.57982, 1.37708, 1.29977], abs=1e-5
    )
    assert result.scores["nml"].value[0] - loss == pytest.approx(
        [5.51859, 1.73940, 1.56956, 2.93075], abs=1e-5
    )
    assert result.scores["bic"].value[0] - 2 * loss == pytest.approx(
        np.array([3, 1, 1, 3]) * math.log(60)
    )
    doubled = result.scores["fia"].value[1, 0] + result.fits[0].log_likelihood[1]
    assert doubled == pytest.approx(mptalg.fia(strategies["baseline"], 40).value)
    assert [row["wins"] for row in result.wins()] == [0, 2, 0, 0]
    assert sum(row["weight"]["nml"] for row in list(result.rows())[:4]) == pytest.approx(1)


def test_equivalent_models_tie_whatever_their_category_order(sources, thresholds):
    other = thresholds["two5"]
    other = mptalg.Model(other.trees[::-1], other.labels[::-1], other.constraints, "two5")
    result = mptalg.compare(
        [sources["m4"], other], [150, 40, 60, 45, 140, 65, 50, 55, 395], criterion="fia"
    )
    assert result.best == [("m4", "two5")]


def test_models_with_different_categories_are_refused(pairs):
    with pytest.raises(MptError, match="different categories"):
        mptalg.compare(pairs, [1] * 7)


def test_the_bayen_test_and_its_power(ageing):
    model, counts = ageing
    null, at = model.where("r_young = r_old"), mptalg.fit(model, counts).estimates[0]
    row = mptalg.likelihood_ratio(null, model, counts)[0]
    assert (row["delta_g2"], row["df"], row["p"], row["method"]) == (
        pytest.approx(3.76626, abs=1e-5),
        1,
        pytest.approx(0.0523, abs=1e-4),
        "chi-square",
    )
    found = mptalg.power(null, model, at, 400)
    assert found.approximation == pytest.approx(0.4924, abs=1e-4)
    assert found.power == pytest.approx(0.4924, abs=0.02) and 0 < found.error < 0.005
    enough = mptalg.sample_size(null, model, at, 0.8)
    assert enough.power >= 0.8 and enough.n[0] == pytest.approx(834, rel=0.03)
    with pytest.raises(MptError, match="restricted model first"):
        mptalg.likelihood_ratio(model, null, counts)


@pytest.mark.parametrize(("general", "null"), [("a < b", "a = b"), ("a = 1/2, b > 1/2", "b = 1/2")])
def test_a_null_on_the_boundary_gets_the_bootstrap(general, null):
    model = binomials("ab").where(general)
    row = mptalg.likelihood_ratio(model.where(null), model, [500, 500, 530, 470])[0]
    # Half of the null distribution lies at 0.
    assert row["method"] == "bootstrap"
    assert row["p"] == pytest.approx(stats.chi2.sf(row["delta_g2"], 1) / 2, abs=0.025)


@pytest.mark.parametrize("kind", ["parametric", "nonparametric"])
def test_the_bootstrap_agrees_with_theory_in_a_regular_case(ageing, kind):
    model, counts = ageing[0], 10 * ageing[1]
    fits, result = mptalg.fit(model, counts), mptalg.bootstrap(model, counts, 2000, kind=kind)
    assert result.p == pytest.approx(fits.p, abs=0.04)
    assert np.asarray(result.standard_errors) == pytest.approx(
        np.asarray(fits.standard_errors), rel=0.1
    )
    assert np.asarray(result.intervals) == pytest.approx(np.asarray(fits.intervals), abs=0.01)


def test_a_bootstrap_interval_never_collapses_at_the_boundary():
    assert mptalg.bootstrap(binomials("a"), [20, 0], 50).intervals[0]["a"] == pytest.approx(
        [0.90843, 1], abs=1e-5
    )


def test_simulate(sources):
    at = {"D1": 0.6, "d1": 0.4, "b": 0.3, "g": 0.7}
    counts = mptalg.simulate(sources["m4"], at, STUDY, 4000)
    assert counts.mean(axis=0) == pytest.approx(
        sources["m4"].probabilities(at) * np.repeat(STUDY, 3), abs=0.8
    )
    with pytest.raises(MptError, match="break the constraint"):
        mptalg.simulate(sources["m4"].where("b > g"), at, STUDY)


def test_recovery_finds_clearly_different_models(strategies):
    models = [strategies["ttb"], strategies["eqw"]]
    rows = mptalg.recovery(models, 100, 50, at={"ttb": {"e1": 0.1}, "eqw": {"e1": 0.1}})
    assert [row["chose"][row["source"]] for row in rows] == [1] * 8


def test_the_crossovers_of_figure_7(sources):
    found = curves.crossovers(
        curves.by_design([sources[x] for x in ("m4", "m5b", "m5c", "m6c")], STUDY, "new")
    )
    for pair, expected in ({"m4", "m5b"}, [7.17, 92.55]), ({"m5c", "m6c"}, [17.24, 84.21]):
        assert [
            row["x"] for row in found if {row["higher_before"], row["higher_after"]} == pair
        ] == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize(
    "text", ["a ? (b ? X : 0.5 ? X : Y) : 0.5 ? X : Y", "a ? (a ? X : Y) : a ? Y : X"]
)
def test_a_boundary_that_the_parameters_hide_gets_the_bootstrap(text):
    assert (
        mptalg.likelihood_ratio(parse("0.5 ? X : Y"), parse(text), [59, 41])[0]["method"]
        == "bootstrap"
    )


def test_bootstrap_intervals_stay_with_the_twin_that_was_estimated():
    mixture = parse("""
        let three(x) = x ? (x ? (x ? A : B) : x ? B : C) : x ? (x ? B : C) : x ? C : D
        model m = w ? three(p) : three(q)""")
    result = mptalg.bootstrap(mixture, [300, 200, 200, 400], 200)
    for name, (low, high) in result.intervals[0].items():
        assert low < result.fits.estimates[0][name] < high < low + 0.2


@pytest.mark.parametrize(
    "extra", ["p19 > 0.05", "p19 > 0.7", "p0 < 0.95", "p10 > 0.01", "p10 < 0.99"]
)
def test_a_bound_on_a_long_chain_is_noticed(extra):
    names = [f"p{k}" for k in range(20)]
    chain = binomials(names).where(" < ".join(names))
    assert not mptalg.nested(chain, chain.where(extra))
