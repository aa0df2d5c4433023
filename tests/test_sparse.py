import numpy as np
import pytest
from scipy import stats

import mptalg
from mptalg.inference import sparse
from tests import naive
from tests.models import binomials, multinomial


def independence(items, label=""):
    if len(label) == items:
        return f"C{label}"
    yes, no = (independence(items, label + answer) for answer in "10")
    return f"(p{len(label)} ? {yes} : {no})"


def rejected(model, values, n):
    counts = mptalg.simulate(model, dict(zip(model.parameters, values)), n, 3000)
    return np.mean(mptalg.fit(model, counts).p < 0.05)


@pytest.mark.parametrize(("items", "n"), [(4, 50), (6, 20), (6, 100), (8, 100), (8, 1000)])
@pytest.mark.parametrize("ends", [(0.5, 0.5), (0.3, 0.8)])
def test_true_sparse_independence_is_rejected_at_the_level(items, n, ends):
    model = mptalg.parse(independence(items))
    assert 0.03 < rejected(model, np.linspace(*ends, items), n) < 0.07


@pytest.mark.parametrize(("rate", "n"), [(0.5, 5), (0.1, 10)])
def test_many_small_trees_are_rejected_at_the_level(rate, n):
    model = mptalg.forest({f"t{k}": mptalg.parse("a ? X : Y") for k in range(40)})
    assert 0.03 < rejected(model, [rate], n) < 0.07


def test_a_rare_category_does_not_reject_its_own_absence():
    assert mptalg.fit(mptalg.parse("0.0001 ? X : Y"), [0, 20]).p[0] > 0.9


def test_well_filled_tables_keep_the_chi_square(ageing):
    model, counts = ageing
    fits = mptalg.fit(model, counts)
    assert fits.p == pytest.approx(stats.chi2.sf(fits.g2, fits.df), rel=1e-12)
    assert next(fits.rows())["method"] == "chi-square"
    assert mptalg.fit(mptalg.parse(independence(6)), [1, 2] * 32).method == ["moments"]
    assert mptalg.fit(binomials("a"), [3, 4]).method == [None]


def test_the_cumulants_against_all_data_sets():
    model = multinomial(5).where("p0 = 0.1, p1 = 0.2, p2 = 0.3, p3 = 0.4")
    counts = np.array([x for x, _ in naive.data_sets(model, [12])])
    chance = stats.multinomial.pmf(counts, 12, model.probabilities({}))
    fits = mptalg.fit(model, counts)
    mean, variance, _ = sparse.excess_cumulants(fits.likelihood, np.empty((1, 0)), fits.n[:1])[0]
    assert 4 + mean == pytest.approx(chance @ fits.g2, rel=0.005)
    assert 8 + variance == pytest.approx(chance @ (fits.g2 - chance @ fits.g2) ** 2, rel=0.03)


def test_a_test_against_a_sparse_table_gets_the_bootstrap():
    model = mptalg.forest({f"t{k}": mptalg.parse(f"a{k} ? X : Y") for k in range(40)})
    null = model.where(" = ".join(model.parameters))
    assert mptalg.likelihood_ratio(null, model, [2, 3] * 40)[0]["method"] == "bootstrap"
    assert mptalg.likelihood_ratio(null, model, [200, 300] * 40)[0]["method"] == "chi-square"
