"""The log posterior density and its gradient, as C functions that the sampler calls directly.

Person i has θ_is = Φ(η_is), with η_i = X_i β + A ε_i, A = diag(σ) L, R = L Lᵀ and ε_i ~ N(0, I).
A point holds β, then ln σ, then the coordinates of L, and last a z for each trait and person.
"""

from __future__ import annotations

import ctypes
import functools
import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from mptalg.core.arrays import LANES, Floats, Ints
from mptalg.numeric.kernels.compiler import callback, kernel, routine
from mptalg.numeric.kernels.elementary import horner, ln
from mptalg.numeric.kernels.information import Lanes, allocate, clear, evaluate, lane_rows
from mptalg.numeric.lowering import BranchTable

Pointer: TypeAlias = Any
"""To a C array of numbers."""


class Target(NamedTuple):
    """The last axis of the arrays about persons is padded with zeros to a multiple of LANES."""

    table: BranchTable
    counts: Floats
    persons: int
    traits: Ints
    """The parameters that vary between persons, in the order of the rows of L."""
    design: Floats
    """A row of X for each coefficient. The first ones are the parameters' μ."""
    owner: Ints
    """The parameter of each coefficient."""
    run_start: Ints
    """Delimits the runs of the other coefficients that share a scale."""
    scales: Floats
    """Of the priors of μ, of ξ and of the effects."""
    precision: Floats
    pull: Floats
    """For each trait, h and b of a parabola bη − hη²/2 that resembles a person's log-likelihood."""
    eta: Floats
    slope: Floats
    """Results for each parameter: η, and the derivative of the log-likelihood by it."""


class Scratch(NamedTuple):
    lanes: Lanes
    steps: Floats
    sums: Floats
    """The derivatives by β and by A, for each lane."""
    squares: Floats
    """L, its inverse M, and the derivatives by both."""


class Record(NamedTuple):
    """Every few draws in full. To keep them all would take too much memory."""

    points: Floats
    calls: Ints
    warmup: int
    stride: int


# Beyond this, θ or 1 − θ stays at 2e-33, which keeps products clear of slow subnormal numbers.
_FARTHEST = 12.0
# Φ(−x) exp(x²/2) is nearly a polynomial in 1/(x + _BEND). These give nine digits.
_BEND, _DEGREE = 3.5, 10
_TAIL = tuple(
    Chebyshev.interpolate(
        np.vectorize(
            lambda t: math.erfc((x := 1 / t - _BEND) / math.sqrt(2)) * math.exp(x * x / 2) / 2
        ),
        _DEGREE,
        (1 / (_FARTHEST + _BEND), 1 / _BEND),
    )
    .convert(kind=Polynomial)
    .coef[::-1]
    .tolist()
)
_EXP = tuple(1 / math.factorial(k) for k in reversed(range(11)))
_LN2, _ROOT_2PI = math.log(2), math.sqrt(2 * math.pi)


@routine
def _normal(eta: float) -> tuple[float, float, float]:
    """Φ(η), 1 − Φ(η) and φ(η) as plain arithmetic, which can be vectorised."""
    x = abs(eta) if abs(eta) < _FARTHEST else _FARTHEST
    halvings = np.int32(x * x / (2 * _LN2) + 0.5)
    bell = horner(_EXP, halvings * _LN2 - x * x / 2)
    bell *= np.int64((1023 - np.int64(halvings)) << 52).view(np.float64)
    tail = bell * horner(_TAIL, 1.0 / (x + _BEND))
    return (tail if eta < 0 else 1 - tail), (1 - tail if eta < 0 else tail), bell / _ROOT_2PI


@routine
def _total(rows: Floats, k: int) -> float:
    a = b = c = d = 0.0
    for i in range(0, LANES, 4):
        a, b, c, d = a + rows[k, i], b + rows[k, i + 1], c + rows[k, i + 2], d + rows[k, i + 3]
    return a + b + c + d


@routine
def _persons(t: Target, scratch: Scratch, x: Pointer, gradient: Pointer, first: int) -> None:
    """Add the terms of LANES persons to `sums`, whose last row is the density, and set ∂/∂z.

    Given a person's earlier traits, η has the prior N(c, a²) with a = A_kk. Under the parabola,
    ε = (η − c)/a would have the variance v = 1/(1 + a²h) and the mean v a (b − hc); z is ε
    standardised by those. So z is nearly independent of β and A, whether the person has many
    trials or none. Any h and b give the same posterior.
    """
    lanes, w, sums, squares = scratch
    parameters, traits, coefficients = len(t.eta), len(t.traits), len(t.owner)
    z_start = coefficients + traits * (traits + 1) // 2 + first
    present, density = min(LANES, t.persons - first), len(sums) - 1
    # Rows of the scratch array.
    eta, bell = 0, parameters
    z = 2 * parameters
    eps, root, gap, by_eps = z + traits, z + 2 * traits, z + 3 * traits, z + 4 * traits
    block = slice(first, first + LANES)

    clear(w)
    for j in range(coefficients):
        s, beta, column = t.owner[j], x[j], t.design[j, block]
        for i in range(LANES):
            w[eta + s, i] += beta * column[i]
    for k in range(traits):
        s, h, b, a = t.traits[k], t.precision[k, block], t.pull[k, block], squares[4, k, k]
        for i in range(present):
            w[z + k, i] = x[z_start + k * t.persons + i]
        for r in range(k):
            loading = squares[4, k, r]
            for i in range(LANES):
                w[eta + s, i] += loading * w[eps + r, i]
        for i in range(LANES):
            w[root + k, i] = 1.0 / math.sqrt(1.0 + a * a * h[i])
        for i in range(LANES):
            w[gap + k, i] = b[i] - h[i] * w[eta + s, i]
        for i in range(LANES):
            q = w[root + k, i]
            w[eps + k, i] = q * (q * a * w[gap + k, i] + w[z + k, i])
        for i in range(LANES):
            w[eta + s, i] += a * w[eps + k, i]
        for i in range(LANES):
            sums[density, i] += ln(w[root + k, i]) - w[eps + k, i] ** 2 / 2
    for s in range(parameters):
        for i in range(LANES):
            lanes.theta[s, i], lanes.rest[s, i], w[bell + s, i] = _normal(w[eta + s, i])
    for j in range(len(t.counts)):
        counts = t.counts[j, block]
        for i in range(LANES):
            lanes.weight[j, i] = counts[i]
    evaluate(t.table, lanes, np.bool_(False))

    by_eta = lanes.gradient
    for i in range(LANES):
        sums[density, i] += lanes.value[i]
    for s in range(parameters):
        etas, slopes = t.eta[s, block], t.slope[s, block]
        for i in range(LANES):
            by_eta[s, i] *= w[bell + s, i]
            etas[i], slopes[i] = w[eta + s, i], by_eta[s, i]
    for k in range(traits - 1, -1, -1):
        s, h, a = t.traits[k], t.precision[k, block], squares[4, k, k]
        row = coefficients + k * (k + 1) // 2
        for i in range(LANES):
            w[by_eps + k, i] += a * by_eta[s, i] - w[eps + k, i]
        for i in range(LANES):
            q = w[root + k, i]
            shrink = a * h[i] * q * q
            moved = w[gap + k, i] * q * q * (1 - 2 * a * shrink) - w[z + k, i] * q * shrink
            sums[row + k, i] += by_eta[s, i] * w[eps + k, i] + w[by_eps + k, i] * moved - shrink
        for i in range(LANES):
            by_eta[s, i] -= w[by_eps + k, i] * a * h[i] * w[root + k, i] ** 2
        for i in range(present):
            gradient[z_start + k * t.persons + i] = w[by_eps + k, i] * w[root + k, i]
        for r in range(k):
            loading = squares[4, k, r]
            for i in range(LANES):
                sums[row + r, i] += by_eta[s, i] * w[eps + r, i]
            for i in range(LANES):
                w[by_eps + r, i] += by_eta[s, i] * loading
    for j in range(coefficients):
        s, column = t.owner[j], t.design[j, block]
        for i in range(LANES):
            sums[j, i] += by_eta[s, i] * column[i]


@routine
def _coefficients(t: Target, x: Pointer, gradient: Pointer) -> float:
    """Add the prior of β. A run of effects is normal given a χ²(1) precision, and so Cauchy."""
    value = 0.0
    for s in range(len(t.eta)):
        value -= (x[s] / t.scales[0]) ** 2 / 2
        gradient[s] -= x[s] / t.scales[0] ** 2
    for run in range(len(t.run_start) - 1):
        members, length = range(t.run_start[run], t.run_start[run + 1]), t.scales[2] ** 2
        for j in members:
            length += x[j] ** 2
        value -= (len(members) + 1) / 2 * math.log(length)
        for j in members:
            gradient[j] -= (len(members) + 1) * x[j] / length
    return value


@routine
def _ln_gamma_share(a: float, y: float) -> tuple[float, float]:
    """ln P(a, y) of the regularised lower gamma function, and its derivative by ln y."""
    if not y < 40 + 3 * a:  # P is 1 to the last digit.
        return 0.0, 0.0
    series, term, n = 1.0, 1.0, a
    while term > 1e-16 * series:
        n += 1
        term *= y / n
        series += term
    return a * math.log(y) - y - math.lgamma(a + 1) + math.log(series), a / series


@routine
def _covariance(t: Target, squares: Floats, x: Pointer, gradient: Pointer) -> float:
    """Add the prior of σ and L, with the Jacobian of their coordinates.

    Σ = diag(ξ) T⁻¹ diag(ξ), with ξ ~ U(0, K) and T ~ Wishart(I, ν), where ν is the number of
    traits plus 1. As only Σ matters, ξ is integrated out. With ρ = diag(R⁻¹) and a = (ν + 1)/2,
    the density is ∏ σ_k ρ_k^−a P(a, K²ρ_k/2σ_k²) L_kk^−ν ∏ cosh u.
    """
    size, start = len(t.traits), len(t.owner)
    factor, inverse, by_factor, by_inverse = squares[0], squares[1], squares[2], squares[3]
    value, nu, a = 0.0, size + 1, size / 2 + 1
    for c in range(size):
        rho = 0.0
        for k in range(c, size):
            entry = 1.0 if k == c else 0.0
            for r in range(c, k):
                entry -= factor[k, r] * inverse[r, c]
            inverse[k, c] = entry / factor[k, k]
            rho += inverse[k, c] ** 2
        share, rise = _ln_gamma_share(a, t.scales[1] ** 2 * rho / 2 * math.exp(-2 * x[start + c]))
        value += x[start + c] - a * math.log(rho) + share - nu * math.log(factor[c, c])
        gradient[start + c] += 1 - 2 * rise
        by_factor[c, c] -= nu / factor[c, c]
        for k in range(c, size):
            by_inverse[k, c] = 2 * (rise - a) * inverse[k, c] / rho
        for k in range(size - 1, c - 1, -1):
            back = by_inverse[k, c] / factor[k, k]
            for r in range(c, k + 1):
                by_factor[k, r] -= back * inverse[r, c]
                by_inverse[r, c] -= back * factor[k, r]
    for k in range(size):
        along = 0.0
        for r in range(k + 1):
            along += by_factor[k, r] * factor[k, r]
        for r in range(k):
            sinh = factor[k, r] / factor[k, k]
            cosh = math.sqrt(1 + sinh * sinh)
            value += math.log(cosh)
            by_sinh = (by_factor[k, r] - along * factor[k, r]) * factor[k, k]
            gradient[start + size + k * (k - 1) // 2 + r] = by_sinh * cosh + sinh / cosh
    return value


@routine
def _log_density(t: Target, scratch: Scratch, x: Pointer, gradient: Pointer) -> float:
    """Row k of L is (sinh u_1, ..., sinh u_(k−1), 1), scaled to length 1."""
    size, start, sums = len(t.traits), len(t.owner), scratch.sums
    factor, by_factor, loadings = scratch.squares[0], scratch.squares[2], scratch.squares[4]
    for k in range(size):
        factor[k, k] = length = 1.0
        for r in range(k):
            factor[k, r] = math.sinh(x[start + size + k * (k - 1) // 2 + r])
            length += factor[k, r] ** 2
        for r in range(k + 1):
            factor[k, r] /= math.sqrt(length)
            loadings[k, r] = factor[k, r] * math.exp(x[start + k])
    clear(sums)
    for first in range(0, t.persons, LANES):
        _persons(t, scratch, x, gradient, first)
    for j in range(start):
        gradient[j] = _total(sums, j)
    for k in range(size):
        gradient[start + k] = 0.0
        for r in range(k + 1):
            by_loading = _total(sums, start + k * (k + 1) // 2 + r)
            gradient[start + k] += by_loading * loadings[k, r]
            by_factor[k, r] = by_loading * math.exp(x[start + k])
    prior = _coefficients(t, x, gradient) + _covariance(t, scratch.squares, x, gradient)
    return _total(sums, len(sums) - 1) + prior


def _density_call(size: int, x: Pointer, gradient: Pointer, value: Pointer, state: Any) -> int:
    """A positive result tells the sampler that it has diverged."""
    target, scratch, _ = state[0]
    value[0] = check = _log_density(target, scratch, x, gradient)
    for j in range(size):
        check += gradient[j]
    return 0 if math.isfinite(check) else 1


def _record_call(size: int, shown: int, point: Pointer, out: Pointer, state: Any) -> int:
    """The sampler stores only the start of each point, which is about the population."""
    points, calls, warmup, stride = state[0][2]
    for j in range(shown):
        out[j] = point[j]
    draw = calls[0] - warmup
    if 0 <= draw < stride * len(points) and draw % stride == 0:
        for j in range(size):
            points[draw // stride, j] = point[j]
    calls[0] += 1
    return 0


@kernel
def new_scratch(table: BranchTable, traits: int, coefficients: int) -> Scratch:
    steps = lane_rows(2 * len(table.pivots) + 5 * traits)
    sums = lane_rows(coefficients + traits * (traits + 1) // 2 + 1)
    return Scratch(allocate(table), steps, sums, np.zeros((5, traits, traits)))


@intrinsic  # type: ignore[untyped-decorator]
def _store(_: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], context.get_value_type(types.CPointer(value)))
        builder.store(arguments[1], pointer)

    return types.void(address, value), generate


@kernel
def pin(state: tuple[Target, Scratch, Record], memory: Ints) -> None:
    """Lay the state out as the callbacks read it. They borrow its arrays, so keep those alive."""
    _store(memory.ctypes.data, state)


DENSITY = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_ssize_t, *[ctypes.c_void_p] * 4)
"""Makes a Python function of the density's address."""


@functools.cache
def callbacks(state: Any) -> tuple[Any, Any]:
    """The density and the recorder, with nutpie's signatures, for the Numba type of a state."""
    size, array, pointer = types.intp, types.CPointer(types.double), types.CPointer(state)
    return (
        callback(_density_call, types.int64(size, array, array, array, pointer)),
        callback(_record_call, types.int64(size, size, array, array, pointer)),
    )
