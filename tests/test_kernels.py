"""The compiled parts by themselves: maps of the cube, and flat climbs."""

import numpy as np
import pytest

import mptalg
from mptalg.numeric import warp
from mptalg.numeric.kernels import sampling
from mptalg.numeric.region import region_of


def test_the_warp_is_interpolation_with_its_slopes():
    rng, axes = np.random.default_rng(0), 40
    knots = np.sort(rng.random((axes, 129)) ** 4)
    u, levels = rng.random((axes, 37)), np.linspace(0, 1, 129)
    u[:, 0], u[:, 1] = 0, 1
    moved, log_jacobian = u.copy(), np.zeros(37)
    sampling.warp(knots, moved, log_jacobian)
    slopes = np.take_along_axis(np.diff(knots) * 128, np.minimum(u * 128, 127).astype(int), 1)
    assert np.allclose(moved, [np.interp(x, levels, row) for x, row in zip(u, knots)], 1e-12, 0)
    assert np.allclose(log_jacobian, np.log(slopes).sum(axis=0), 1e-13, 0)


def test_a_chain_is_placed_as_order_statistics():
    model = mptalg.parse("a ? W : b ? X : c ? Y : Z").where("a < b < c")
    u = np.random.default_rng(0).random((3, 100))
    u[:, :3] = 0, 1 - 1e-15, 1
    placed, log_jacobian = u.copy(), np.zeros(100)
    sampling.place(region_of(model.constraints, model.parameters), placed, log_jacobian)
    rest = np.cumprod((1 - u) ** np.array([[1 / 3], [1 / 2], [1]]), axis=0)
    assert np.allclose(placed, 1 - rest, 0, 1e-15)
    assert np.allclose(log_jacobian[3:], np.log(1 / 6), 0, 1e-12)


@pytest.mark.parametrize("order", ["", "c < d", "c > 0.7"])
@pytest.mark.parametrize("counts", [[0, 1, 0], [0, 10**7, 0], [3, 1, 1e-12]])
def test_a_climb_arrives_where_its_block_has_no_observations(counts, order):
    model = mptalg.parse("a ? X : a ? Y : b ? X : c ? Z : d ? Z : Z").where(order)
    assert mptalg.fit(model, counts).converged.all()


def test_flat_blocks_leave_no_doubt_in_an_exact_nml():
    found = mptalg.nml(mptalg.parse("a ? X : a ? Y : b ? X : c ? Z : Z"), 1, method="direct")
    # X and Z can be certain, and Y has at most a(1 − a) = 1/4.
    assert (found.value, found.error) == (pytest.approx(np.log(2.25)), 0)


def test_slopes_are_found_from_the_warped_points():
    rng = np.random.default_rng(1)
    knots = np.concatenate([[0], np.sort(rng.random(127) ** 4), [1]])
    u, log_jacobian = rng.random((1, 5000)), np.zeros(5000)
    u[0, :2] = 0, 1
    sampling.warp(knots[None], u, log_jacobian)
    assert np.allclose(warp.log_slopes_at(knots, u[0]), log_jacobian, 0, 1e-12)
