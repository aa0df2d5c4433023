"""Global optima, profile intervals and extreme counts, against independent references."""

import math
import os
from decimal import Decimal, localcontext

import numpy as np
import pytest

import mptalg
from mptalg.numeric.fit import block
from tests import latent_classes, naive

# MPTALG_CLASS_SETS=100 and MPTALG_ORDERED_ROWS=10000 run the full comparisons.
CLASS_SETS = int(os.environ.get("MPTALG_CLASS_SETS", 1))
ORDERED_ROWS = int(os.environ.get("MPTALG_ORDERED_ROWS", 300))
HALF_CRITICAL = 3.841458820694124 / 2

FOUR_CLASSES = [8, 3, 8, 2, 13, 6, 17, 11, 2, 0, 3, 4, 0, 2, 6, 1, 3, 2, 2, 2, 5, 3, 8, 7, 0, 1, 1]
FOUR_CLASSES += [2, 2, 0, 3, 0, 15, 1, 12, 3, 26, 11, 20, 10, 2, 1, 1, 4, 13, 4, 7, 3, 4, 3, 3, 3]
FOUR_CLASSES += [10, 5, 2, 2, 1, 0, 2, 0, 2, 2, 0, 1]
TWO_PEAKS = "a ? (b ? (b ? Z : W) : (b ? Z : X)) : (b ? (b ? X : W) : (b ? Y : W)) where a < b"
TWO_HIGH = "{ tree old = d ? Hit : g ? Hit : Miss  tree new = d ? CR : g ? FA : CR }"


@pytest.mark.parametrize("classes", [3, 4, 5])
def test_latent_classes_fit_as_well_as_many_runs_of_em(classes):
    model = latent_classes.model(classes)
    for seed in range(CLASS_SETS):
        counts = latent_classes.counts(classes, seed)
        ours = naive.kernel(model, counts, mptalg.fit(model, counts).optimum.theta[0])
        assert ours > latent_classes.best_of_em(classes, counts) - 0.01, seed


def test_four_classes_and_their_intervals():
    fits = mptalg.fit(latent_classes.model(4), FOUR_CLASSES)
    assert fits.log_likelihood[0] == pytest.approx(-105.130, abs=1e-3) and fits.converged[0]
    # The classes can change places, so an item has the same interval in each.
    items = np.array([[fits.intervals[f"p{c}_{i}"][0] for i in range(6)] for c in range(4)])
    assert np.ptp(items, axis=0).max() < 1e-3


def test_a_search_that_runs_out_of_starts_says_so(monkeypatch):
    monkeypatch.setattr(block, "_BUDGET", 0)
    fits = mptalg.fit(latent_classes.model(4), FOUR_CLASSES)
    row = next(fits.rows())
    assert not fits.converged[0] and row["converged"] is False
    assert "did not converge" in row["notes"][0]


def test_the_command_takes_more_starts(monkeypatch, tmp_path, cli):
    monkeypatch.setattr(block, "_BUDGET", 0)
    mptalg.save(latent_classes.model(4), model := tmp_path / "classes.mpt")
    (data := tmp_path / "counts.csv").write_text(",".join(map(str, FOUR_CLASSES)))
    arguments = "fit", model, data, "--no-intervals"
    assert "did not converge" in cli(*arguments).out
    more = cli(*arguments, "--starts", 2000).out
    assert "ln L = -105.13" in more and "did not converge" not in more


def test_a_profile_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr("mptalg.numeric.fit.profile._MOST_STEPS", 1)
    fits = mptalg.fit(mptalg.parse(TWO_HIGH), [16, 4, 14, 6])
    assert fits.converged[0] and not fits.intervals_converged[0]
    assert "may be wider" in next(fits.rows(intervals=True))["notes"][-1]


@pytest.mark.parametrize("starts", [0, -1, 2.5, 10**9])
def test_a_senseless_number_of_starts_is_refused(starts):
    with pytest.raises(mptalg.MptError, match="starts"):
        mptalg.fit(mptalg.parse(TWO_HIGH), [16, 4, 14, 6], starts=starts)


def check_intervals_on_a_grid(model, counts, steps=200):
    """No point of the grid outside an interval fits, and at each end some point does."""
    fits = mptalg.fit(model, counts)
    axis = np.sin(np.linspace(0, np.pi / 2, steps + 1)) ** 2
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    grid = grid[(naive.slacks(model, grid) >= 0).all(axis=1)]
    logs = np.log(np.maximum(naive.probabilities(model, grid), 1e-300))
    for row, limits in enumerate(fits.free_intervals(0.95)):
        threshold = naive.kernel(model, counts[row], fits.optimum.theta[row]) - HALF_CRITICAL
        inside = grid[logs @ counts[row] > threshold + 1e-3]
        assert ((limits[:, 0] <= inside) & (inside <= limits[:, 1])).all(), (model, counts[row])
        for s in 0, 1:
            for end in limits[s]:
                assert best_at(model, counts[row], s, end) > threshold - 1e-2, (model, counts[row])
    assert fits.converged.all() and fits.intervals_converged.all()
    return fits


def best_at(model, counts, s, value):
    """The best kernel with one of two parameters fixed, from a coarse grid and then a fine one."""

    def kernels(others):
        theta = np.insert(others[:, None], s, value, axis=1)
        allowed = (naive.slacks(model, theta) >= 0).all(axis=1)
        return np.where(allowed, naive.kernel(model, counts, theta), -np.inf)

    coarse = np.append(np.sin(np.linspace(0, np.pi / 2, 500)) ** 2, value)
    centre = coarse[kernels(coarse).argmax()]
    return kernels(np.append(centre + np.linspace(-4e-3, 4e-3, 200), centre).clip(0, 1)).max()


def test_an_interval_does_not_stop_at_a_second_peak():
    fits = check_intervals_on_a_grid(mptalg.parse(TWO_PEAKS), np.array([[10.0, 107, 68, 15]]))
    assert np.asarray(fits.intervals)[0].ravel() == pytest.approx([0.2463, 0.3532] * 2, abs=1e-4)


def random_ordered_model(rng):
    def grow(depth):
        if depth == 0 or (depth < 3 and rng.random() < 0.2):
            return rng.choice(list("WXYZ"))
        return f"({rng.choice(['a', 'b'])} ? {grow(depth - 1)} : {grow(depth - 1)})"

    while len((model := mptalg.parse(grow(rng.integers(3, 5)))).parameters) < 2:
        pass
    return model.where("a < b")


def test_intervals_of_ordered_models_agree_with_a_grid():
    for seed in range(ORDERED_ROWS // 20):
        rng = np.random.default_rng(seed)
        model = random_ordered_model(rng)
        sizes = rng.choice([5, 20, 200, 1000], 20)
        check_intervals_on_a_grid(
            model, np.array([naive.random_counts(rng, model, n) for n in sizes])
        )


@pytest.mark.parametrize("size", [10, 1e4, 1e7, 1e9])
def test_a_small_tree_beside_a_huge_one(size):
    fits = mptalg.fit(mptalg.parse(TWO_HIGH), [16, 4, 0.7 * size, 0.3 * size])
    assert fits.estimates[0] == pytest.approx({"d": 0.5, "g": 0.6}, abs=1e-5)
    # d is the hit rate less the rate of false alarms.
    error = math.sqrt(0.8 * 0.2 / 20 + 0.3 * 0.7 / size)
    assert fits.standard_errors["d"][0] == pytest.approx(error, rel=1e-3)
    assert fits.converged[0] and fits.regular[0] and not fits.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "a ? (a ? A : B) : (a ? B : C)",
        # The same probabilities for a = g/2, without a closed form.
        "1/2 ? (g ? (1/2 ? (g ? A : B) : B) : (1/2 ? (g ? B : C) : C)) : (1/2 ? (g ? B : C) : C)",
    ],
)
def test_huge_counts_keep_their_digits(text):
    counts = [90000012649110, 419999974701780, 490000012649110]
    fits = mptalg.fit(mptalg.parse(text), counts)
    with localcontext(prec=50):
        n = [Decimal(x) for x in counts]
        a = (2 * n[0] + n[1]) / (2 * sum(n))
        p = a * a, 2 * a * (1 - a), (1 - a) ** 2
        g2 = float(2 * sum(x * (x / sum(n) / q).ln() for x, q in zip(n, p)))
    assert fits.g2[0] == pytest.approx(g2, abs=1e-5) and fits.converged[0]
    assert fits.log_likelihood[0] == pytest.approx(-36.196, abs=1e-3)
    (low, high), error = np.asarray(fits.intervals)[0, 0], np.asarray(fits.standard_errors)[0, 0]
    assert (high - low) / 2 == pytest.approx(1.96 * error, rel=1e-3)


def test_an_order_that_a_huge_sample_keeps_by_a_hair_is_not_active():
    model = mptalg.parse("{ tree s = a ? X : Y  tree t = b ? X : Y } where a < b")
    fits = mptalg.fit(model, [4e14, 6e14, 4e14 + 2e8, 6e14 - 2e8])
    assert fits.g2[0] == 0 and not fits.on_boundary[0]
    assert fits.estimates["b"] - fits.estimates["a"] == pytest.approx(2e-7, rel=1e-3)
