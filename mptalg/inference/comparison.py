"""Choosing between models by AIC, BIC, FIA and NML."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.core.alignment import distinctly_named
from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.checks import check_choice
from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.core.results import Row, Table, Tabular
from mptalg.errors import listing
from mptalg.inference.fitting import Fits, fit
from mptalg.inference.penalties import Penalties

CRITERIA = ("aic", "bic", "fia", "nml")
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
# exp of more than this overflows.
_MOST_EXPONENT = 600
# Above this, floats skip whole numbers.
_MOST_WHOLE = 2**53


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

    def differences(self) -> Floats:
        with np.errstate(invalid="ignore"):
            differences: Floats = self.value - self.value.min(axis=1, keepdims=True)
        return differences


@attrs.frozen(eq=False, repr=False)
class Comparison(Tabular):
    fits: Sequence[Fits]
    scores: Mapping[str, Scores]
    """AIC and BIC are on the scale of −2 ln L; FIA and NML are −ln L plus the complexity."""
    minimum_n: Floats
    """For each data set N′, the total sample size from which the order of the C_FIA is stable."""
    criterion: Sequence[str]
    """For each data set, the criterion that chooses."""
    reasons: Sequence[str]
    """For each data set, why that criterion chooses."""
    notes: Sequence[str]
    pooled: bool
    """Whether the last data set is the sum of the others."""

    @property
    def names(self) -> list[str]:
        return [fits.model.name for fits in self.fits]

    def chosen(self) -> Flags:
        """For each data set and model, whether it is the best or ties with it."""
        best = {name: scores.best() for name, scores in self.scores.items()}
        return np.array([best[name][k] for k, name in enumerate(self.criterion)])

    @property
    def best(self) -> list[tuple[str, ...]]:
        """For each data set the name of the best model, or of those that tie."""
        return [tuple(itertools.compress(self.names, row)) for row in self.chosen()]

    def wins(self) -> Table:
        """How many data sets each model wins alone, by the choice and by each criterion."""
        persons = slice(len(self.criterion) - self.pooled)
        flags = {
            "wins": self.chosen(),
            **{name: s.best() for name, s in self.scores.items() if not np.isnan(s.value).any()},
        }
        alone = {
            name: (best & (best.sum(axis=1, keepdims=True) == 1))[persons].sum(axis=0)
            for name, best in flags.items()
        }
        ties = flags["wins"][persons].sum(axis=0) - alone["wins"]
        columns = {"wins": alone.pop("wins"), "ties": ties} | {f"wins_{x}": alone[x] for x in alone}
        return Table(
            [
                {"model": name, **{key: int(column[m]) for key, column in columns.items()}}
                for m, name in enumerate(self.names)
            ]
        )

    def rows(self) -> Iterator[Row]:
        chosen = self.chosen()
        delta = {name: scores.differences() for name, scores in self.scores.items()}
        odds = {name: np.exp(-delta[name] / (2 if name in ("aic", "bic") else 1)) for name in delta}
        for k, about in enumerate(self.fits[0].data.descriptions()):
            bound = self.minimum_n[k]
            for m, fits in enumerate(self.fits):
                yield {
                    "model": fits.model.name,
                    **about,
                    "g2": float(fits.g2[k]),
                    "df": int(fits.df[k]),
                    **{name: float(scores.value[k, m]) for name, scores in self.scores.items()},
                    "minimum_n": int(bound) if bound < _MOST_WHOLE else float(bound),
                    "criterion": self.criterion[k],
                    "reason": self.reasons[k],
                    "converged": bool(fits.converged[k]),
                    "best": bool(chosen[k, m]),
                    "tie": bool(chosen[k, m] and chosen[k].sum() > 1),
                    "delta": {name: float(values[k, m]) for name, values in delta.items()},
                    "weight": {
                        name: float(values[k, m] / values[k].sum()) for name, values in odds.items()
                    },
                    "error": {
                        name: float(self.scores[name].error[k, m]) for name in ("fia", "nml")
                    },
                }


def minimum_n(values: Sequence[float], ranks: Sequence[int], total: float) -> float:
    """N′ of Heck, Moshagen and Erdfelder (2014), from each model's C_FIA at the total size."""
    if any(map(math.isnan, values)):
        return math.nan
    crossings = (
        2 * (c2 - c1) / (r1 - r2)
        for (c1, r1), (c2, r2) in itertools.combinations(zip(values, ranks), 2)
        if r1 != r2
    )
    return (
        float(
            np.ceil(total * math.exp(min(max(crossings, default=-math.inf), _MOST_EXPONENT)) - 1e-9)
        )
        + 0.0
    )


def compare(
    models: Sequence[Model],
    data: Data,
    criterion: str = "auto",
    tol: float | None = None,
    seed: int = 0,
    pooled: bool = True,
    everything: bool = False,
) -> Comparison:
    """`data` follows the first model. "auto" chooses by FIA if it leads clearly, else by NML.

    Without `tol`, complexities at nearby sizes are interpolated, except in close calls.
    """
    check_choice(criterion, ("auto", *CRITERIA), "criterion")
    models, pooled = distinctly_named(models), pooled and len(data) > 1
    data = data.with_pooled() if pooled else data
    fits = [fit(model, data.reordered(models[0], model)) for model in models]
    loss = -np.column_stack([f.log_likelihood for f in fits])
    ranks, total = np.column_stack([f.rank for f in fits]), data.counts.sum(axis=1)
    fia, nml = (_Criterion(fits, loss, measure, tol, seed) for measure in ("fia", "nml"))
    if criterion not in ("aic", "bic"):
        fia.settle(np.ones(len(data), np.bool_), close_calls=criterion == "fia" or everything)
    bound = np.array(
        [minimum_n(*row) for row in zip(fia.penalty.value.tolist(), ranks.tolist(), total)]
    )
    chooser, reasons = np.full(len(data), criterion), ["it was asked for"] * len(data)
    if criterion == "auto":
        nml.sketch(total >= bound)
        margins = _Margins.of(fia, nml.penalty, ranks)
        chooser = np.where((total >= bound) & (margins.lead > margins.needed), "fia", "nml")
        reasons = list(map(_reason, total, bound, *margins))
    nml.settle((chooser == "nml") | everything, close_calls=True)
    notes = [*fia.notes, *nml.notes, *_unconverged(fits)]
    if criterion == "fia" and (total < bound).any():
        notes.append(
            "some N are below N′, where FIA can favour the wrong model; the default uses NML there"
        )
    exact = np.zeros(loss.shape)
    scores = {
        "aic": Scores(2 * loss + 2 * ranks, exact),
        "bic": Scores(2 * loss + ranks * np.log(np.maximum(total, 1))[:, None], exact),
        "fia": fia.scores,
        "nml": nml.reported((chooser == "nml") | everything),
    }
    return Comparison(fits, scores, bound, chooser.tolist(), reasons, notes, pooled)


class _Criterion:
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


class _Margins(NamedTuple):
    """For each data set, FIA's winner against the rival that NML would favour most."""

    lead: Floats
    needed: Floats
    measured: Flags
    """Whether the margin rests on values of C_NML."""

    @classmethod
    def of(cls, fia: _Criterion, nml: Scores, ranks: Ints) -> _Margins:
        penalty, rows = fia.penalty, np.arange(len(ranks))
        winner = rows, np.nan_to_num(fia.scores.value, nan=np.inf).argmin(axis=1)
        gap, unknown = nml.value - penalty.value, np.isnan(nml.value)
        # Without C_NML, the worst is assumed: a wide gap for the winner, and none for a rival.
        widest = _CUBES * cube_gap(np.nan_to_num(penalty.value), ranks)
        shift = np.where(unknown, widest, gap)[winner][:, None] - np.where(unknown, 0, gap)
        error = np.hypot(np.nan_to_num(nml.error), penalty.error)
        noise = _SLACK_SIGMAS * np.hypot(error, error[winner][:, None])
        needed, lead = np.maximum(shift, 0) + _SLACK + noise, fia.scores.differences()
        lead[winner] = np.inf
        rival = rows, (lead - needed).argmin(axis=1)
        return cls(lead[rival], needed[rival], np.asarray(~unknown.any(axis=1)))


def cube_gap(fia: Floats, rank: Ints) -> Floats:
    """C_NML − C_FIA of a cube: its faces add 1 to the length of each side."""
    return np.asarray(rank * np.logaddexp(0, -fia / np.maximum(rank, 1)), np.float64)


def _reason(size: float, bound: float, lead: float, needed: float, measured: bool) -> str:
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


def _unconverged(fits: Sequence[Fits]) -> Iterator[str]:
    for one in fits:
        if names := list(itertools.compress(map(str, one.data.names), ~one.converged)):
            yield (
                f"the fit of {one.model.name} did not converge, so its scores may be too high, "
                f"for data set {listing(names)}"
            )
