"""A model's C_FIA or C_NML at many sets of sizes, computed at few and interpolated between them."""

from __future__ import annotations

import math

import numpy as np

from mptalg.analysis import complexity
from mptalg.analysis.complexity import Complexity
from mptalg.core import work
from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.checks import positive
from mptalg.errors import UnavailableError
from mptalg.inference.fitting import Fits

# A complexity is a smooth function of the log sizes. Its slopes are shares of r/2, which changes
# over about this distance. They are taken to be as uncertain as this part of an even share.
_LENGTH, _SLOPE_SPREAD = 3.0, 1.0
# Next to nothing is known of the level before the first value, in nats.
_LEVEL_SPREAD = 100.0
# C_NML sums over a lattice, which adds a roughness of about this much divided by each size.
_ROUGHNESS = 0.03
# Keeps the covariance of exact values at nearly equal sizes invertible.
_JITTER = 1e-4
# Sizes within this distance of their logarithms fail for the same reason.
_ALIKE = 0.5
# Nominal seconds within which an exact C_NML is not worth interpolating.
_QUICK = 0.03
# Values to interpolate between get this share of the error that is allowed. In a close call, an
# error this many times the tolerance is not worth a value of its own.
_ANCHOR_SHARE, _AS_GOOD = 2 / 3, 1.5
# Nominal seconds that an exact C_NML may take: each of many, and all those of the close calls.
_EXACT, _EXACT_IF_CLOSE = 1.2, 6.0


class Penalties:
    """Values and standard errors for each data set of the fits. NaN where none is known."""

    def __init__(self, fits: Fits, measure: str, tol: float | None, seed: int) -> None:
        self.model, self.measure, self.seed = fits.model, measure, seed
        default = complexity.FIA_TOL if measure == "fia" else complexity.NML_TOL
        self.tol = default if tol is None else positive(tol, "tol")
        self.notes: dict[str, None] = {}
        sizes, self._rank = fits.n.round(9), fits.rank
        observed = sizes > 0
        logs = np.log(np.where(observed, sizes, 1))
        mean_log = logs.sum(axis=1) / np.maximum(observed.sum(axis=1), 1)
        self._growth = self._rank / 2 * mean_log
        if measure == "fia":
            # Beyond that growth it depends only on the proportions.
            logs = ((logs - mean_log[:, None]) * observed).round(12)
        _, first, index = np.unique(
            np.hstack([observed, logs]), axis=0, return_index=True, return_inverse=True
        )
        self._design_of: Ints = index.ravel()
        self._first, self._sizes, self._logs = first, sizes[first], logs[first]
        self._pattern = np.unique(observed[first], axis=0, return_inverse=True)[1].ravel()
        self._level, self._error = np.full(len(first), np.nan), np.full(len(first), np.nan)
        self._known = np.zeros(len(first), np.bool_)
        self._spent = np.zeros(len(first))
        """The largest budget that each design has had, with or without success."""
        self._asked = np.full(len(first), np.inf)
        """The least tolerance that it has been tried with."""
        self._fractional = np.asarray((self._sizes % 1 > 0).any(axis=1) & (measure == "nml"))
        self._quick = True
        """Whether exact values have come cheaply so far."""

    @property
    def designs(self) -> int:
        return len(self._first)

    @property
    def value(self) -> Floats:
        value: Floats = self._level[self._design_of] + self._growth
        return value

    @property
    def error(self) -> Floats:
        return self._error[self._design_of]

    def refine(self, rows: Flags, within: float, budget: float = complexity.BUDGET) -> None:
        """Compute designs until each of these rows has its own value or an error within that.

        With less than the full budget, failures and missed tolerances are not worth a note.
        """
        wanted = np.zeros(self.designs, np.bool_)
        wanted[self._design_of[rows]] = True
        notes = self.notes if budget >= complexity.BUDGET else {}
        if (wanted & self._fractional).any():
            notes[self._missing("the sample sizes are not whole numbers")] = None
        wanted &= ~self._fractional
        if self.measure == "nml":
            self._quick_values(wanted & ~self._known)
        tol = self.tol
        if self.measure == "nml" and within > _AS_GOOD * self.tol:
            tol = _ANCHOR_SHARE * within
        while True:
            enough = self._error <= np.where(self._known, max(within, tol), within)
            if self._quick:
                enough &= self._known
            untried = (self._spent < budget) | (self._asked > tol)
            if not len(designs := np.flatnonzero(wanted & ~enough & untried)):
                break
            task = f"{self.measure.upper()} of {self.model.name}"
            work.report(task, int(wanted.sum()) - len(designs), int(wanted.sum()))
            self._compute(self._next(designs), tol, budget, notes)
            if within and not self._quick:
                self._interpolate()

    def sharpen(self, rows: Flags) -> None:
        """Bring these rows near the tolerance, and make them exact if that is within reach."""
        designs = np.unique(self._design_of[rows & (self.error > 0)])
        for k in designs if self.measure == "nml" else ():
            self._try_exact(k, _EXACT_IF_CLOSE / len(designs))
        self.refine(rows, _AS_GOOD * self.tol)

    def _try_exact(self, k: int, budget: float) -> bool:
        try:
            found = complexity.nml(
                self.model, self._sizes[k].tolist(), method="exact", budget=budget
            )
        except UnavailableError:
            return False
        self._keep(k, found)
        self._spent[k], self._asked[k] = math.inf, 0
        return True

    def _missing(self, reason: str) -> str:
        return f"{self.model.name} has no C_{self.measure.upper()}: {reason}"

    def _next(self, designs: Ints) -> int:
        """The middle one of those without any value, or else the least certain."""
        if len(blank := designs[np.isnan(self._error[designs])]):
            logs = self._logs[blank]
            return int(blank[np.square(logs - np.median(logs, axis=0)).sum(axis=1).argmin()])
        return int(designs[self._error[designs].argmax()])

    def _quick_values(self, wanted: Flags) -> None:
        """Exact C_NML, from the smallest sizes up to where it gets slow."""
        designs = np.flatnonzero(wanted & (self._spent == 0))
        for k in designs[self._sizes[designs].sum(axis=1).argsort()]:
            self._quick = self._quick and self._try_exact(k, _QUICK)

    def _compute(self, k: int, tol: float, budget: float, notes: dict[str, None]) -> None:
        # Interpolation needs the errors of its values to be independent.
        seed = self.seed + int(self._known.sum()) * 2**32
        arguments = self.model, self._sizes[k].tolist(), tol, seed
        self._spent[k], self._asked[k] = budget, tol
        try:
            if self.measure == "fia":
                found = complexity.fia(*arguments, budget=budget)
            else:
                found = complexity.nml(*arguments, budget=budget, exact_share=_EXACT / budget)
        except UnavailableError as failure:
            near = np.abs(self._logs - self._logs[k]).max(axis=1) <= _ALIKE
            alike = near & (self._pattern == self._pattern[k])
            self._spent[alike] = np.maximum(self._spent[alike], budget)
            self._asked[alike] = 0
            self._quick = False
            notes[self._missing(failure.reason)] = None
        else:
            self._keep(k, found)
            self._quick &= not found.error
            notes.update(dict.fromkeys(f"{self.model.name}: {note}" for note in found.notes))

    def _keep(self, k: int, found: Complexity) -> None:
        self._level[k], self._error[k] = found.value - self._growth[self._first[k]], found.error
        self._known[k] = True

    def _interpolate(self) -> None:
        """Gaussian process regression, among designs in which the same trees have observations."""
        for pattern in np.unique(self._pattern[self._known]):
            members = (self._pattern == pattern) & ~self._fractional
            known, others = members & self._known, members & ~self._known
            if not others.any():
                continue
            observed = self._sizes[known][0] > 0
            rank = self._rank[self._first[known][0]]
            height = _SLOPE_SPREAD * _LENGTH * rank / 2 / max(observed.sum(), 1)
            # A tree may hold most parameters, so the slopes differ more than their mean suggests.
            height *= math.sqrt(max(observed.sum() / 2, 1))
            distances = np.stack([np.square(self._logs - x).sum(axis=1) for x in self._logs[known]])
            covariance = _LEVEL_SPREAD**2 + height**2 * np.exp(-distances / (2 * _LENGTH**2))
            rough = np.full(self.designs, _JITTER**2)
            if self.measure == "nml":
                rough += np.square(_ROUGHNESS / np.maximum(self._sizes[:, observed], 1)).sum(axis=1)
            noise = np.diag(self._error[known] ** 2 + rough[known])
            weights = np.linalg.solve(covariance[:, known] + noise, covariance[:, others])
            centre = self._level[known].mean()
            self._level[others] = centre + (self._level[known] - centre) @ weights
            explained = (weights * covariance[:, others]).sum(axis=0)
            left = np.maximum(_LEVEL_SPREAD**2 + height**2 - explained, 0)
            self._error[others] = np.sqrt(left + rough[others])
