"""Choosing between models by AIC, BIC, FIA and NML."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.analysis import complexity
from mptalg.analysis.complexity import Complexity
from mptalg.core import work
from mptalg.core.alignment import distinctly_named
from mptalg.core.arrays import Flags, Floats
from mptalg.core.checks import check_choice
from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.core.results import Row, Table, Tabular
from mptalg.errors import UnavailableError
from mptalg.inference.fitting import Fits, fit

CRITERIA = ("aic", "bic", "fia", "nml")
# Differences within this many standard errors, or within the fitter's precision, are ties.
_TIE_SIGMAS, _TIE_EXACT = 3.0, 1e-6
# C_NML is slow. Where it does not decide, it gets a small budget, and only for a few designs.
_SPARE_DESIGNS, _SPARE_BUDGET = 3, 2.0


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
                    "minimum_n": int(bound) if bound < 1e15 else float(bound),
                    "criterion": self.criterion[k],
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
        float(np.ceil(total * math.exp(min(max(crossings, default=-math.inf), 600)) - 1e-9)) + 0.0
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
    """`data` follows the first model. "auto" chooses by FIA from N′ on, and by NML below it."""
    check_choice(criterion, ("auto", *CRITERIA), "criterion")
    models, pooled = distinctly_named(models), pooled and len(data) > 1
    data = data.with_pooled() if pooled else data
    tables = [data.reordered(models[0], model) for model in models]
    fits = [fit(model, table) for model, table in zip(models, tables)]
    loss = -np.column_stack([f.log_likelihood for f in fits])
    ranks, total = np.column_stack([f.rank for f in fits]), data.counts.sum(axis=1)
    notes: dict[str, None] = {}

    def penalties(measure: str, needed: Flags, spare: bool = False) -> Scores:
        found = [
            _penalties(f, measure, needed, spare, tol, seed + m, notes) for m, f in enumerate(fits)
        ]
        return Scores(*(np.column_stack(arrays) for arrays in zip(*found)))

    fia = penalties("fia", np.full(len(data), criterion not in ("aic", "bic")))
    bound = np.array([minimum_n(*row) for row in zip(fia.value.tolist(), ranks.tolist(), total)])
    chooser = (
        np.where(total >= bound, "fia", "nml")
        if criterion == "auto"
        else np.full(len(data), criterion)
    )
    spare = criterion == "auto" and len(np.unique(fits[0].n, axis=0)) <= _SPARE_DESIGNS
    nml = penalties("nml", (chooser == "nml") | everything, spare)
    if criterion == "fia" and (total < bound).any():
        notes[
            "some N are below N′, where FIA can favour the wrong model; the default uses NML there"
        ] = None
    scores = {
        "aic": Scores(2 * loss + 2 * ranks, np.zeros(loss.shape)),
        "bic": Scores(
            2 * loss + ranks * np.log(np.maximum(total, 1))[:, None], np.zeros(loss.shape)
        ),
        "fia": Scores(loss + fia.value, fia.error),
        "nml": Scores(loss + nml.value, nml.error),
    }
    return Comparison(fits, scores, bound, chooser.tolist(), list(notes), pooled)


def _penalties(
    fits: Fits,
    measure: str,
    needed: Flags,
    spare: bool,
    tol: float | None,
    seed: int,
    notes: dict[str, None],
) -> tuple[Floats, Floats]:
    """Data sets with the same sizes share a computation; for C_FIA, the same proportions do."""
    model = fits.model
    value, error = np.full(len(fits), np.nan), np.full(len(fits), np.nan)
    known: dict[tuple[Fraction, ...], Complexity | None] = {}
    designs, design_of = np.unique(fits.n.round(9), axis=0, return_inverse=True)
    wanted = needed | spare
    for k in np.unique(design_of.ravel()[wanted]):
        work.report(f"{measure.upper()} of {model.name}", len(known), len(designs))
        sizes, rows = designs[k].tolist(), wanted & (design_of.ravel() == k)
        decides = needed[rows].any()
        budget = complexity.BUDGET if decides else _SPARE_BUDGET
        scale = Fraction(sum(sizes) or 1) if measure == "fia" else 1
        if (key := tuple(Fraction(size) / scale for size in sizes)) not in known:
            try:
                if measure == "fia":
                    found = complexity.fia(model, sizes, tol, seed)
                elif any(size != int(size) for size in sizes):
                    raise UnavailableError("the sample sizes are not whole numbers")
                else:
                    found = complexity.nml(model, sizes, tol, seed, budget=budget, exact_share=0.02)
                notes.update(
                    dict.fromkeys(f"{model.name}: {note}" for note in found.notes if decides)
                )
                known[key] = found
            except UnavailableError as failure:
                known[key] = None
                if decides:
                    notes[f"{model.name} has no C_{measure.upper()}: {failure.reason}"] = None
        if shared := known[key]:
            growth = math.log(sum(sizes) / sum(shared.n)) if any(sizes) else 0
            value[rows], error[rows] = shared.value + fits.rank[rows] / 2 * growth, shared.error
    return value, error
