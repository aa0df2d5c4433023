"""Scrambled Sobol points, their map into the constraints, and the integrand of C_FIA."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from mptalg.core.arrays import LANES, Bits, Floats
from mptalg.numeric.kernels.compiler import kernel, routine
from mptalg.numeric.kernels.elementary import exp, larger, ln, quarter_sine
from mptalg.numeric.kernels.information import Lanes, allocate, evaluate, factorise, lane_rows
from mptalg.numeric.lowering import BranchTable
from mptalg.numeric.region import Region

_LANE_BITS = LANES.bit_length() - 1
_EDGE = 1e-13


@routine
def _scramble(x: Any, shift: Any, multiplier: Any) -> Any:
    """An Owen scramble of a bit-reversed coordinate, and the reversal.

    Sums and products only carry upwards, so each digit is flipped by a hash of those before it.
    """
    u32 = np.uint32
    x = u32(x ^ u32(x * u32(0x3D20ADEA)))
    x = u32(u32(x + shift) * multiplier)
    x = u32(x ^ u32(x * u32(0x05526C56)))
    x = u32(x ^ u32(x * u32(0x53A22864)))
    x = u32(u32(x >> u32(1)) & u32(0x55555555) | u32(u32(x & u32(0x55555555)) << u32(1)))
    x = u32(u32(x >> u32(2)) & u32(0x33333333) | u32(u32(x & u32(0x33333333)) << u32(2)))
    x = u32(u32(x >> u32(4)) & u32(0x0F0F0F0F) | u32(u32(x & u32(0x0F0F0F0F)) << u32(4)))
    x = u32(u32(x >> u32(8)) & u32(0x00FF00FF) | u32(u32(x & u32(0x00FF00FF)) << u32(8)))
    return u32(u32(x >> u32(16)) | u32(x << u32(16)))


@routine
def _draw(directions: Bits, keys: Bits, first: int, u: Floats, digits: Bits) -> None:
    for s in range(len(u)):
        shift, multiplier = keys[s, 0], np.uint32(keys[s, 1] | np.uint32(1))
        for start in range(0, u.shape[1], LANES):
            digits[0] = 0
            for bit in range(_LANE_BITS, directions.shape[1]):
                if first + start >> bit & 1:
                    digits[0] ^= directions[s, bit]
            for bit in range(_LANE_BITS):
                for i in range(1 << bit):
                    digits[i + (1 << bit)] = digits[i] ^ directions[s, bit]
            block = u[s, start : start + LANES]
            for i in range(LANES):
                block[i] = (_scramble(digits[i], shift, multiplier) + 0.5) * 2.0**-32


@kernel
def sobol_points(directions: Bits, keys: Bits, first: int, u: Floats) -> None:
    """Point number `first` onwards, one in each column of u, in whole blocks of LANES.

    `keys` pick the scramble.
    """
    _draw(directions, keys, first, u, np.zeros(LANES, dtype=np.uint32))


# So many slopes still have a product that is a normal number, so they share a logarithm.
_SLOPES_IN_PRODUCT = 16


@routine
def _warp(knots: Floats, u: Floats, log_jacobian: Floats, product: Floats) -> None:
    pieces = knots.shape[1] - 1
    for s in range(len(knots)):
        if s % _SLOPES_IN_PRODUCT == 0:
            for i in range(len(product)):
                product[i] = 1.0
        for i in range(len(product)):
            position = u[s, i] * pieces
            k = np.uint32(position if position < pieces else pieces - 0.5)
            width = knots[s, k + np.uint32(1)] - knots[s, k]
            u[s, i] = knots[s, k] + (position - k) * width
            product[i] *= width * pieces
        if (s + 1) % _SLOPES_IN_PRODUCT == 0 or s == len(knots) - 1:
            for i in range(len(product)):
                log_jacobian[i] += ln(product[i])


@kernel
def warp(knots: Floats, u: Floats, log_jacobian: Floats) -> None:
    """Move each coordinate through its piecewise linear map, and add ln of the slopes."""
    _warp(knots, u, log_jacobian, np.zeros(u.shape[1]))


@routine
def _place(region: Region, u: Floats, log_jacobian: Floats, floor: Floats) -> None:
    for k in range(len(region.ascending)):
        s = region.ascending[k]
        low, high, mass = region.low[s], region.high[s], region.mass[s]
        first, last = region.edge_start[k], region.edge_start[k + 1]
        if first == last and mass == 1.0 and high - low == 1.0:
            continue
        for i in range(len(floor)):
            floor[i] = low
        for e in range(first, last):
            lower = region.edges[e, 0]
            for i in range(len(floor)):
                floor[i] = larger(u[lower, i], floor[i])
        for i in range(len(floor)):
            room, above = larger(high - floor[i], 1e-300), ln(larger(1.0 - u[s, i], 1e-300))
            u[s, i] = high - room * exp(above / mass)
            log_jacobian[i] += ln(room / mass) + above * (1.0 / mass - 1.0)


@kernel
def place(region: Region, u: Floats, log_jacobian: Floats) -> None:
    """Map points of the cube onto the region, and add ln of the Jacobian. Nothing is rejected.

    Each parameter is drawn above those below it, as the least of `mass` uniform draws. For a
    chain or a forest the Jacobian is then constant; for any other order it is bounded.
    """
    _place(region, u, log_jacobian, np.zeros(u.shape[1]))


@routine
def _pivots(table: BranchTable, sizes: Floats, lanes: Lanes, t: Floats, least: Floats) -> None:
    """Overwrite each angle with ln(√D · dθ/dt), D its parameter's pivot in I = LDLᵀ.

    θ = sin²(πt/2) makes their sum, the logarithm of the integrand, bounded (Proposition 9).
    """
    theta, rest, matrix = lanes.theta, lanes.rest, lanes.matrix
    for j in range(len(sizes)):
        for i in range(LANES):
            lanes.weight[j, i] = sizes[j]
    for s in range(len(t)):
        for i in range(LANES):
            x = t[s, i] if t[s, i] > _EDGE else _EDGE
            x = x if x < 1.0 - _EDGE else 1.0 - _EDGE
            sine, cosine = quarter_sine(x), quarter_sine(1.0 - x)
            theta[s, i], rest[s, i] = sine * sine, cosine * cosine
    evaluate(table, lanes, np.bool_(True))
    for s in range(len(t)):
        for i in range(LANES):
            t[s, i] = matrix[s, i] + 1e-290
    factorise(table, matrix, t, least)
    for s in range(len(t)):
        for i in range(LANES):
            t[s, i] = 0.5 * ln(math.pi * math.pi * theta[s, i] * rest[s, i] / matrix[s, i] + 1e-300)


@routine
def _copy(source: Floats, target: Floats) -> None:
    """One block. An index with an offset might be negative, and so would be no vector's."""
    for i in range(LANES):
        target[i] = source[i]


@kernel
def log_pivots(table: BranchTable, sizes: Floats, t: Floats, pivot_ratio: Floats) -> None:
    """`_pivots` for any number of whole blocks of points."""
    lanes, block = allocate(table), lane_rows(len(t))
    for start in range(0, t.shape[1], LANES):
        for s in range(len(t)):
            _copy(t[s, start:], block[s])
        _pivots(table, sizes, lanes, block, pivot_ratio[start : start + LANES])
        for s in range(len(t)):
            _copy(block[s], t[s, start:])


@kernel
def fisher_weights(
    table: BranchTable,
    sizes: Floats,
    region: Region,
    knots: Floats,
    directions: Bits,
    keys: Bits,
    first: int,
    log_weight: Floats,
    pivot_ratio: Floats,
    warped: Floats,
) -> None:
    """ln(√det I(θ) · dθ/du) at Sobol points u, with a row of `log_weight` for each set of keys.

    `warped`, unless it is empty, gets each point after the warp.
    """
    lanes, u = allocate(table), lane_rows(len(table.pivots))
    digits, scratch = np.zeros(LANES, dtype=np.uint32), np.zeros(LANES)
    for replicate in range(len(keys)):
        for start in range(0, log_weight.shape[1], LANES):
            total = log_weight[replicate, start : start + LANES]
            for i in range(LANES):
                total[i] = 0.0
            _draw(directions, keys[replicate], first + start, u, digits)
            _warp(knots, u, total, scratch)
            for s in range(len(warped)):
                _copy(u[s], warped[s, replicate * log_weight.shape[1] + start :])
            _place(region, u, total, scratch)
            _pivots(table, sizes, lanes, u, pivot_ratio[replicate, start : start + LANES])
            for s in range(len(u)):
                for i in range(LANES):
                    total[i] += u[s, i]
