import math
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mptalg
from mptalg import strategies as some
from mptalg.algebra.design import Design
from mptalg.api.model import public
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.numeric.nml import data_sets
from mptalg.numeric.nml import exact as nml_exact
from tests import naive
from tests.models import LOOP, STUDY, TWISTED, binomials, multinomial

SEEDS = int(os.environ.get("MPTALG_SEEDS", "30"))


@pytest.fixture(scope="module")
def known(sources, pairs, strategies):
    return [
        (pairs["uncombined"], [10, 5], 4.254381311),
        (pairs["uncombined"], [100, 50], 7.350342179),
        (pairs["combined"], [20, 10], 4.684724091),
        (sources["m4"], [4, 4, 8], 4.448757832),
        (multinomial(5), 100, 8.422305059),
        (multinomial(10), 1000, 25.667004076),
        (multinomial(2), 10, 1.53906173),
        (LOOP, 12, 1.509381236),
        (TWISTED, 12, 2.470086008),
        (strategies["waddprob"], 20, 2.930753555),
    ]


def test_exact_values(known):
    for model, n, value in [*known, (LOOP, 1, 0.570866749), (TWISTED, 2, 1.412199953)]:
        found = mptalg.nml(model, n, method="exact")
        assert (found.value, found.error, found.method) == (
            pytest.approx(value, abs=1e-7),
            0,
            "exact",
        )


def test_a_million_data_sets_with_local_optima(sources):
    found = mptalg.nml(sources["m4"], [10, 10, 20])
    assert (found.value, found.method) == (pytest.approx(5.80949082, abs=1e-7), "exact")


@pytest.mark.parametrize("seed", range(12))
def test_against_brute_force(seed):
    model = public(naive.random_model(np.random.default_rng(seed)))
    sizes = [2, 1][: len(model.trees)]
    assert mptalg.nml(model, sizes, method="direct").value == pytest.approx(
        naive.nml(model, sizes), abs=1e-6
    )


@settings(max_examples=60)
@given(some.disjoint_pairs(max_leaves=4, constants=True), st.integers(0, 5), st.integers(0, 3))
def test_structural_shortcuts_against_direct_enumeration(pair, kind, n):
    a, b = pair
    model = [
        mptalg.join("p", a, b),
        mptalg.join(0.3, a, b),
        a.extend(b),
        a.layer(2),
        mptalg.join("p", a.split("X", 2), b).where("a < a2"),
        mptalg.forest(x=a, y=a, z=b.where("a2 > 0.3")),
    ][kind]
    n = min(n, 1) if kind == 5 else n
    assert mptalg.nml(model, n, method="exact").value == pytest.approx(
        mptalg.nml(model, n, method="direct").value, abs=1e-9
    )


def test_grouping_by_sufficient_statistics_with_constants(monkeypatch):
    monkeypatch.setattr(nml_exact, "_WORTH_GROUPING", 0)
    design = Design.of(
        mptalg.parse("{ tree x = a ? (1/3 ? V : W) : b ? X : a ? Y : X  tree y = b ? X : Y }"),
        [6, 5],
    )
    grouped, plain = (nml_exact.enumerated(design, grouping) for grouping in (1e9, 0))
    assert grouped.cost < plain.cost
    assert grouped.run(None).value == pytest.approx(plain.run(None).value, abs=1e-10)


def test_numbering_gives_every_data_set_once():
    model = mptalg.forest(x=multinomial(4), y=multinomial(2), z="Only")
    numbered = data_sets.numbered(
        [5, 3, 2], [4, 2, 1], np.arange(data_sets.count([5, 3, 2], [4, 2, 1]))
    )
    assert sorted(numbered.tolist()) == sorted(x for x, _ in naive.data_sets(model, [5, 3, 2]))


def test_the_binomial_series_meets_its_asymptote():
    assert nml_exact.multinomial(3, 10**8 + 1) - nml_exact.multinomial(3, 10**8) == pytest.approx(
        1e-8, abs=1e-10
    )


@pytest.mark.parametrize("case", range(10))
def test_the_error_of_the_estimate_is_calibrated_for_each_model(known, case):
    model, n, value = known[case]
    found = [mptalg.nml(model, n, 0.02, seed, "estimate") for seed in range(SEEDS)]
    z = np.array([(x.value - value) / x.error for x in found])
    # Errors that are too small, or too large, and a bias each fail at a level of 0.001.
    assert 0.001 < stats.chi2.sf(z @ z, SEEDS) < 0.999
    assert abs(z.sum()) < 3.3 * math.sqrt(SEEDS)


def test_fits_that_do_not_converge_widen_the_error(monkeypatch):
    maximise = Likelihood.maximise

    def failing(self, counts, search):
        best = maximise(self, counts, search)
        return best._replace(converged=counts[:, 0] > 3)

    monkeypatch.setattr(Likelihood, "maximise", failing)
    found = mptalg.nml(LOOP, 12, method="exact")
    assert found.error > 1e-3 and found.method == "estimate"


def test_the_estimate_is_unbiased_without_identification_and_under_a_long_order(thresholds):
    for model, n in (
        (thresholds["two5"], [3, 3, 4]),
        (binomials("abcde").where("a < b < c < d < e < 0.8"), 4),
    ):
        exact, estimate = (
            mptalg.nml(model, n, method="exact"),
            mptalg.nml(model, n, 4e-3, method="estimate"),
        )
        assert abs(estimate.value - exact.value) <= 4 * estimate.error


def test_large_samples_are_estimated_and_refused_as_exact(sources):
    found = mptalg.nml(sources["m4"], STUDY)
    assert found.method == "estimate" and found.error <= 0.01
    count = math.comb(252, 2) ** 2 * math.comb(502, 2)
    with pytest.raises(mptalg.UnavailableError, match=f"{count:,} data sets"):
        mptalg.nml(sources["m4"], STUDY, method="exact")


def test_sizes_must_be_whole():
    with pytest.raises(mptalg.MptError, match="whole number"):
        mptalg.nml(LOOP, 2.5)
