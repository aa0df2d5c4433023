"""Power in persons, for the test of fit and at the best split, against sums over all outcomes."""

import csv

import numpy as np
import pytest
from scipy import stats
from scipy.special import rel_entr

import mptalg

PROGRAM = """model two = {
  tree a = p ? Y : N
  tree b = q ? Y : N
}
"""
FREE = mptalg.parse(PROGRAM)
SAME = FREE.where("p = q").named("same")
AT = {"p": 0.4, "q": 0.5}


def divergence(x, y):
    return 2 * (rel_entr(x, y) + rel_entr(1 - x, 1 - y))


def exact_power(n, m, df, null=None):
    """Of G² against p = q, or against both being `null`."""
    x, y = np.arange(n + 1)[:, None], np.arange(m + 1)
    null = (x + y) / (n + m) if null is None else null
    g2 = n * divergence(x / n, null) + m * divergence(y / m, null)
    chances = stats.binom.pmf(x, n, AT["p"]) * stats.binom.pmf(y, m, AT["q"])
    return chances[g2 > stats.chi2.isf(0.05, df)].sum()


def test_the_smallest_number_of_persons():
    found = mptalg.power(SAME, FREE, AT, power=0.75, trials=[20, 10], samples=4096)
    least = next(k for k in range(20, 40) if exact_power(20 * k, 10 * k, 1) >= 0.75)
    assert (found.persons, found.n) == ((least,), (20 * least, 10 * least))
    assert mptalg.power(SAME, FREE, AT, trials=[20, 10], persons=least, samples=4096) == found


def test_the_test_of_fit_has_all_the_degrees_of_freedom():
    half = FREE.where("p = 1/2, q = 1/2").named("half")
    source = FREE.where("q = 1/2")
    found = mptalg.power(half, source, {"p": 0.4}, 150, fit=True, samples=4096)
    assert found.df == 2
    assert found.power == pytest.approx(exact_power(150, 150, 2, 0.5), abs=4 * found.error)
    assert mptalg.power(half, source, {"p": 0.4}, 150, samples=256).df == 1


def test_the_best_split_is_that_of_a_grid():
    shares = np.arange(1, 1000) / 1000
    null = shares * 0.02 + (1 - shares) * 0.5
    effects = shares * divergence(0.02, null) + (1 - shares) * divergence(0.5, null)
    found = mptalg.power(SAME, FREE, {"p": 0.02, "q": 0.5}, 500, split=True, samples=256)
    assert sum(found.n) == 1000
    assert found.n[0] == pytest.approx(1 + effects.argmax(), abs=2)
    assert found.n[0] > 550


@pytest.mark.filterwarnings("ignore:12 data sets are summed")
def test_persons_of_a_pilot_keep_their_trials_whatever_the_order_of_the_trees():
    rng = np.random.default_rng(0)
    first, second = (rng.binomial(n, rng.beta(4, 4, 12)) for n in (30, 10))
    pilot = np.column_stack([first, 30 - first, second, 10 - second])
    turned = mptalg.parse("model same = {\n tree b = p ? Y : N\n tree a = p ? Y : N\n}")
    found = mptalg.power(turned, FREE, AT, persons=20, counts=pilot, samples=256)
    assert (found.unit, found.persons, found.n) == ("person", (20,), (600, 200))
    for options in {"trials": 10, "persons": 20}, {"split": True}:
        with pytest.raises(mptalg.MptError, match="--unit trial"):
            mptalg.power(SAME, FREE, AT, counts=pilot, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"trials": 10},
        {"persons": 10},
        {"trials": 10, "persons": 0},
        {"trials": 10, "persons": 5, "n": 100},
        {"trials": 10, "persons": 5, "power": 0.8},
        {"trials": 10, "power": 0.8, "split": True},
    ],
)
def test_sizes_that_are_incomplete_or_given_twice_are_refused(options):
    with pytest.raises(mptalg.MptError, match=r"persons|trials"):
        mptalg.power(SAME, FREE, AT, **options)


def test_a_curve_of_power_as_numbers(cli, write, tmp_path):
    options = "--null", "p = q", "--at", "p = 0.4, q = 0.5", "--n", 500, "-o", tmp_path / "x.csv"
    assert cli("plot", "power", write("m.mpt", PROGRAM), *options).status == 0
    rows = list(csv.DictReader((tmp_path / "x.csv").read_text(encoding="utf-8").splitlines()))
    assert [int(row["total"]) for row in rows] == list(range(100, 1001, 100))
    for row in rows:
        n = int(row["total"]) // 2
        assert float(row["power"]) == pytest.approx(exact_power(n, n, 1), abs=0.015)


def test_recovery_gives_each_model_its_values(cli, write):
    path = write("m.mpt", PROGRAM + "model same = two where q = p\n")
    result = cli("recovery", path, "--at", "p = 0.1, q = 0.9", "--n", 50, "--samples", 40, "--json")
    by_name = {"two": {"p": 0.1, "q": 0.9}, "same": {"p": 0.1}}
    assert result.rows == list(mptalg.recovery(mptalg.load_all(path), 50, 40, at=by_name))
    assert "overrule --at for `q`" in result.err
    assert "no model has" in cli("recovery", path, "--at", "r = 0.1", "--n", 50).err
