import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, qmc

import mptalg
from benchmarks.models import CASES
from mptalg import strategies as some
from mptalg.algebra.design import Design
from mptalg.numeric import sobol
from mptalg.numeric.fia.groups import grouped
from mptalg.numeric.fia.integral import integrate
from mptalg.numeric.fia.integrand import Integrand
from tests import awkward, naive
from tests.models import STUDY, binomials, multinomial


def assert_matches(found, value, bound=1e-5):
    assert abs(found.value - value) <= 4 * found.error + bound, found


@pytest.mark.parametrize("tol", [1e-3, 1e-4])
@pytest.mark.parametrize(
    ("name", "where", "value"),
    [
        ("m4", "", 11.181560304), ("m5a", "", 12.948552272), ("m5b", "", 11.802126949),
        ("m5c", "", 13.313840688), ("m6b", "", 14.753418645), ("m6c", "", 13.593967489),
        ("m6c", "D1 > D2", 12.900820308), ("m6c", "d1 > d2", 12.900820308),
        ("m6c", "D1 > D2, d1 > d2", 12.288237145), ("m5c", "D1 > D2", 12.620693507),
        ("two4", "", 10.706929013), ("two5", "D3 = 0.5", 10.491893087),
        # These three lack full rank.
        ("two5", "", 11.181560304), ("m7", "", 14.753418645), ("m6a", "", 12.948552272),
    ],
)  # fmt: skip
def test_source_monitoring(sources, thresholds, name, where, value, tol):
    found = mptalg.fia((sources | thresholds)[name].where(where), STUDY, tol)
    assert found.error <= tol
    assert_matches(found, value, 2e-5)
    assert bool(found.notes) == (name in ("m7", "m6a", "two5") and not where)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("method", ["auto", "direct"])
def test_benchmark_models(case, method):
    assert_matches(mptalg.fia(case.model, case.n, method=method), case.fia, case.bound)


@pytest.mark.parametrize(
    ("count", "n", "value"), [(2, 10, 1.377083899), (5, 100, 8.111728083), (10, 1000, 25.360047555)]
)
def test_multinomials_are_exact(count, n, value):
    found = mptalg.fia(multinomial(count), n)
    assert (found.value, found.error, found.method) == (pytest.approx(value, abs=1e-8), 0, "exact")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a ? (b ? X : Y) : Y", 2.528376),
        ("a ? (a ? X : Y) : (a ? Y : X)", 1.835229),
        ("equations { X = 4*t*(1-t)^3 + t^4, Y = 1 - 4*t*(1-t)^3 - t^4 }", 2.528376),
        ("equations { X = D + (1-D)*0.5, Y = (1-D)*(1-0.5) }", 1.835229),
        ("a ? X : X", 0),
        ("1/3 ? X : Y", 0),
        ("a ? X : b ? Y : Z where a = 1", 0),
    ],
)
@pytest.mark.parametrize("method", ["auto", "direct"])
def test_each_distribution_counts_once(text, value, method):
    assert_matches(mptalg.fia(mptalg.parse(text), 100, method=method), value)


@pytest.mark.parametrize(
    ("names", "where", "value"),
    [
        ("abc", "a < b, c = a", 4.710179),
        ("abc", "a < b, a < c", 6.486517),
        ("abc", "b < a, c < a", 6.486517),
        ("abc", "b < c, a < b", 3 * 2.528376 - math.log(6)),
        ("abcdefghij", "<".join("abcdefghij"), 10 * 2.528376 - math.lgamma(11)),
        # Four of the 24 orders put both a and b below both c and d.
        ("abcd", "a < c, a < d, b < c, b < d", 4 * 2.528376 - math.log(6)),
    ],
)
@pytest.mark.parametrize("method", ["auto", "direct"])
def test_partial_orders(names, where, value, method):
    assert_matches(mptalg.fia(binomials(names).where(where), 100, method=method), value)


def test_ten_binomials_below_ten_others_are_exact():
    order = ", ".join(f"{low} < {high}" for low in "abcdefghij" for high in "klmnopqrst")
    found = mptalg.fia(binomials("abcdefghijklmnopqrst").where(order), 100)
    assert found.method == "exact"
    assert found.value == pytest.approx(20 * 2.528376 - math.log(math.comb(20, 10)), abs=1e-4)


def test_an_order_with_different_bounds_is_exact():
    model = binomials("abcd").where("a < c, a < d, b < d, 0.1 < a < 0.6, b > 0.3, c < 0.8")
    found, (value, error) = mptalg.fia(model, 100), naive.fia(model, [100] * 4)
    assert found.method == "exact" and abs(found.value - value) < 4 * error


def test_an_order_still_holds_through_an_empty_tree():
    through = mptalg.fia(binomials("abc").where("a < b < c"), [100, 0, 100])
    assert through.value == pytest.approx(2 * 2.528376 - math.log(2), abs=1e-5)


@settings(max_examples=30)
@given(
    some.models(max_trees=2, max_leaves=4, constants=True, identified=True).flatmap(
        lambda m: some.orders(m, bounds=True)
    )
)
def test_against_plain_monte_carlo(model):
    sizes = [30, 70][: len(model.trees)]
    value, error = naive.fia(model, sizes, 60_000)
    found = mptalg.fia(model, sizes)
    assert abs(found.value - value) <= 5 * math.hypot(error, found.error) + 1e-9


@settings(max_examples=60)
@given(some.disjoint_pairs(max_leaves=4, constants=True, identified=True), st.integers(0, 5))
def test_structural_shortcuts_against_direct_integration(pair, kind):
    a, b = pair
    model = [
        mptalg.join("p", a, b), mptalg.join(0.3, a, b), a.extend(b), a.layer(2).split("X_X", 2),
        mptalg.join("p", a, b).where("a < a2"), a.extend(b).conditions(["u", "v"]),
    ][kind]  # fmt: skip
    auto, direct = (mptalg.fia(model, 50, 3e-3, method=method) for method in ("auto", "direct"))
    assert abs(auto.value - direct.value) <= 5 * math.hypot(auto.error, direct.error) + 1e-9


def assert_calibrated(model, n, value, tol, seeds, method="auto"):
    """With 32 replicates, 94.6% should lie within 2 standard errors, and nearly all within 5."""
    results = [mptalg.fia(model, n, tol, seed, method) for seed in range(seeds)]
    z = np.array([abs(found.value - value) / found.error for found in results])
    assert np.count_nonzero(z > 2) <= binom.ppf(0.999, seeds, 0.054), z.round(1)
    assert z.max() < 5
    # An error that is always far too large would pass the above, and waste time.
    assert z.max() > 0.5


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_error_is_honest(case):
    # The references of the larger models are good only for a larger tolerance.
    large = len(case.model.parameters) > 8
    assert_calibrated(case.model, case.n, case.fia, *((1e-2, 25) if large else (1e-3, 120)))


@pytest.mark.parametrize(
    ("text", "volume"),
    [
        # Two to one throughout, but without a symmetry; and one to three to one.
        ("a ? (a ? (a ? Y : X) : Y) : Y", awkward.angle(4 / 27)),
        ("equations { X = 4*t*(1-t)^3 + t^4, Y = 1 - 4*t*(1-t)^3 - t^4 }", math.pi),
        # The integrand is flat, but for a dip that the first points mostly miss.
        ("1/10000000 ? X : a ? X : Y", math.pi - awkward.angle(1e-7)),
        ("1/1000000 ? X : a ? X : Y", math.pi - awkward.angle(1e-6)),
    ],
)
def test_the_error_is_honest_for_folds_and_dips(text, volume):
    value = math.log(volume * math.sqrt(100 / (2 * math.pi)))
    assert_calibrated(mptalg.parse(text), 100, value, 1e-2, 100, "direct")


def test_sampling_groups_apart_gives_the_same_integral():
    case, rng = CASES[-1], np.random.default_rng(0)
    plain = Integrand(Design.of(case.model, case.n))
    plain.adapt(rng, 1e9)
    value, error = integrate(grouped(plain), 3e-3, rng, 1e10)
    assert abs(value - 33 / 2 * math.log(2 * math.pi) - case.fia) <= 4 * error + case.bound


def test_groups_may_have_their_own_orders_and_bounds():
    model = mptalg.parse("s ? Z : a ? X : b ? Y : W").conditions(list("1234"), share=["s"])
    model = model.where("a_1 < b_1, 0.2 < a_2 < 0.7, a_3 < a_4, s > 0.1")
    plain, rng = Integrand(Design.of(model, [50] * 4)), np.random.default_rng(0)
    plain.adapt(rng, 1e8)
    integrand = grouped(plain)
    value, error = integrate(integrand, 3e-3, rng, 1e10)
    reference, its_error = naive.fia(model, [50] * 4, 100_000)
    assert integrand.parameters[: integrand.shared] == ["s", "a_3", "a_4"]
    assert abs(value - 9 / 2 * math.log(2 * math.pi) - reference) <= 4 * math.hypot(
        error, its_error
    )


def test_the_budget_ends_a_run_and_says_so(sources):
    found = mptalg.fia(sources["m6c"], STUDY, tol=1e-9, budget=0.05)
    assert 1e-9 < found.error < 1e-3 and "budget" in found.notes[0]
    assert_matches(found, 13.593967489)


def test_the_thread_count_changes_nothing(sources, monkeypatch):
    results = set()
    for threads in "135":
        monkeypatch.setenv("MPTALG_THREADS", threads)
        results.add((mptalg.fia(sources["m6c"], STUDY, 1e-4), mptalg.nml(sources["m4"], STUDY)))
    assert len(results) == 1


def test_direction_numbers_are_those_of_scipy():
    theirs = qmc.Sobol(2000, scramble=False, bits=32).random(2**13)
    ours = sobol.directions(2000)
    for bit in range(13):
        # In Gray code order, point 2^(k+1) − 1 is the k-th direction number itself.
        reversed_bits = [int(f"{number:032b}"[::-1], 2) for number in ours[:, bit]]
        assert (theirs[2 ** (bit + 1) - 1] * 2**32 == reversed_bits).all()


def test_scrambled_points_stay_stratified():
    u = sobol.points(sobol.keys(np.random.default_rng(1), 1, 40)[0], 256, 256)
    assert all(sorted((row * 256).astype(int)) == list(range(256)) for row in u)
    assert len({(int(x * 16), int(y * 16)) for x, y in u[:2].T}) == 256


@pytest.mark.parametrize(
    "options",
    [
        {"n": [1, 2]},
        {"n": -1},
        {"n": math.nan},
        {"n": {"x": 1}},
        {"n": 9, "tol": 0},
        {"n": 9, "seed": -1},
        {"n": 9, "method": "best"},
    ],
)
def test_bad_arguments(sources, options):
    with pytest.raises(mptalg.MptError):
        mptalg.fia(sources["m4"], **options)
