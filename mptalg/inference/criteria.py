"""The scores of models, how precisely they are needed, and when FIA can stand in for NML."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.inference.fitting import Fits
from mptalg.inference.penalties import Penalties

# Differences within this many standard errors, or within the fitter's precision, are ties.
_TIE_SIGMAS, _TIE_EXACT = 3.0, 1e-6
# An interpolated complexity may have this many times the default tolerance as its error.
_INTERPOLATED = 3
# Up to this many sets of sizes, interpolation saves nothing.
_FEW_DESIGNS = 3
# To check on FIA, a C_NML with this error does. It gets only these nominal seconds.
_ROUGH, _ROUGH_BUDGET = 0.3, 2.0
# By this many nats and standard errors, FIA's choice must survive the measured gaps to NML.
_SLACK, _SLACK_SIGMAS = 0.5, 4.0
# Where C_NML is out of reach, its gap to C_FIA is taken as this many times that of a cube with
# the same volume. A cube has about the least; benchmarks/choice.py shows how much others have.
_CUBES = 3.0


class Scores(NamedTuple):
    """Arrays with a row for each data set and a column for each model. Lower is better."""

    value: Floats
    error: Floats

    def best(self) -> Flags:
        """The models that no other beats by more than the error. None if a score is missing."""
        leader = np.arange(len(self.value)), np.nan_to_num(self.value, nan=np.inf).argmin(axis=1)
        margin = _TIE_SIGMAS * np.hypot(self.error, self.error[leader][:, None]) + _TIE_EXACT
        best: Flags = (self.value <= self.value.min(axis=1, keepdims=True) + margin) & np.isfinite(
            self.value
        )
        return best

    def close_calls(self) -> Flags:
        """The models that tie for the lead with another."""
        best = self.best()
        return np.asarray(best & (best.sum(axis=1, keepdims=True) > 1))

    def summed(self, rows: slice) -> Scores:
        """As one data set. Rows of one size share a complexity, so the errors add in full."""
        return Scores(self.value[rows].sum(axis=0)[None], self.error[rows].sum(axis=0)[None])

    def differences(self) -> Floats:
        with np.errstate(invalid="ignore"):
            differences: Floats = self.value - self.value.min(axis=1, keepdims=True)
        return differences


class Criterion:
    """FIA or NML of all models, as precise as has been asked so far."""

    def __init__(
        self, fits: Sequence[Fits], loss: Floats, measure: str, tol: float | None, seed: int
    ) -> None:
        self._loss = loss
        self._models = [Penalties(f, measure, tol, seed + m) for m, f in enumerate(fits)]
        self._few = self._models[0].designs <= _FEW_DESIGNS
        self._shown = _INTERPOLATED * self._models[0].tol
        self._within = self._shown if tol is None and not self._few else 0.0

    @property
    def penalty(self) -> Scores:
        value, error = zip(*((model.value, model.error) for model in self._models))
        return Scores(np.column_stack(value), np.column_stack(error))

    @property
    def scores(self) -> Scores:
        return Scores(self._loss + self.penalty.value, self.penalty.error)

    @property
    def notes(self) -> list[str]:
        return [note for model in self._models for note in model.notes]

    def reported(self, settled: Flags) -> Scores:
        """The scores without those that were only sketched."""
        rough = (self.penalty.error > self._shown) & ~settled[:, None]
        return Scores(*(np.where(rough, np.nan, array) for array in self.scores))

    def sketch(self, rows: Flags) -> None:
        for model in self._models:
            model.refine(rows, 0.0 if self._few else _ROUGH, _ROUGH_BUDGET)

    def settle(self, rows: Flags, close_calls: bool) -> None:
        for model in self._models:
            model.refine(rows, self._within)
        done = np.zeros(self._loss.shape, np.bool_)
        while close_calls and (close := self.scores.close_calls() & rows[:, None] & ~done).any():
            for model, own in zip(self._models, close.T):
                model.sharpen(own)
            done |= close


class Margins(NamedTuple):
    """For each data set, FIA's winner against the rival that NML would favour most."""

    lead: Floats
    needed: Floats
    measured: Flags
    """Whether the margin rests on values of C_NML."""


class Gaps(NamedTuple):
    """C_NML − C_FIA for each data set and model. Without C_NML, only its range is known."""

    least: Floats
    most: Floats
    error: Floats
    measured: Flags

    @classmethod
    def of(cls, fia: Scores, nml: Scores, ranks: Ints) -> Gaps:
        gap, known = nml.value - fia.value, ~np.isnan(nml.value)
        widest = _CUBES * cube_gap(np.nan_to_num(fia.value), ranks)
        error = np.hypot(np.nan_to_num(nml.error), fia.error)
        return cls(np.where(known, gap, 0), np.where(known, gap, widest), error, known)

    def summed(self, rows: slice) -> Gaps:
        least, most, error = (
            x[rows].sum(axis=0)[None] for x in (self.least, self.most, self.error)
        )
        return Gaps(least, most, error, np.asarray(self.measured[rows].all(axis=0))[None])

    def margins(self, fia: Scores) -> Margins:
        """They assume the worst: the widest gap for the winner, and the narrowest for a rival."""
        rows = np.arange(len(fia.value))
        winner = rows, np.nan_to_num(fia.value, nan=np.inf).argmin(axis=1)
        shift = self.most[winner][:, None] - self.least
        noise = _SLACK_SIGMAS * np.hypot(self.error, self.error[winner][:, None])
        needed, lead = np.maximum(shift, 0) + _SLACK + noise, fia.differences()
        lead[winner] = np.inf
        rival = rows, (lead - needed).argmin(axis=1)
        return Margins(lead[rival], needed[rival], np.asarray(self.measured.all(axis=1)))


def cube_gap(fia: Floats, rank: Ints) -> Floats:
    """C_NML − C_FIA of a cube: its faces add 1 to the length of each side."""
    return np.asarray(rank * np.logaddexp(0, -fia / np.maximum(rank, 1)), np.float64)


def reason(size: float, bound: float, lead: float, needed: float, measured: bool) -> str:
    if math.isnan(bound):
        return "not all models have a C_FIA"
    if size < bound:
        return f"N = {size:.10g} is below N′ = {bound:.10g}"
    if not math.isfinite(lead):
        return "no other model can produce these counts"
    margin = (
        f"the margin of {needed:.2f} that {'C_NML calls' if measured else 'its size calls'} for"
    )
    return f"FIA's best leads by {lead:.2f}, {'above' if lead > needed else 'within'} {margin}"
