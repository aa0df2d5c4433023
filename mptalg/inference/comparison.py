"""Choosing between models by AIC, BIC, FIA and NML."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from mptalg.core.alignment import distinctly_named
from mptalg.core.arrays import Flags, Floats
from mptalg.core.checks import check_choice
from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.core.results import Row, Table, Tabular
from mptalg.errors import listing
from mptalg.inference.criteria import Criterion, Gaps, Scores, reason
from mptalg.inference.fitting import Fits, fit

CRITERIA = ("aic", "bic", "fia", "nml")
# The data sets before their sum.
_PERSONS = slice(-1)
# exp of more than this overflows.
_MOST_EXPONENT = 600
# Above this, floats skip whole numbers.
_MOST_WHOLE = 2**53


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
    criterion_for_persons: str | None
    """The criterion whose sum over the persons chooses for them all. None for one data set."""

    @property
    def pooled(self) -> bool:
        """Whether the last data set is the sum of the others."""
        return self.criterion_for_persons is not None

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

    @property
    def best_for_persons(self) -> tuple[str, ...]:
        """The best model, or those that tie, if each person has parameters of their own.

        The best for their summed counts, `best[-1]`, can be a model that holds for none of them.
        """
        if self.criterion_for_persons is None:
            return self.best[0]
        summed = self.scores[self.criterion_for_persons].summed(_PERSONS)
        return tuple(itertools.compress(self.names, summed.best()[0]))

    def for_persons(self) -> Table:
        """For each model its criteria, summed over the persons, and its wins among them."""
        persons, best = slice(len(self.criterion) - self.pooled), self.best_for_persons
        summed = {name: scores.summed(persons).value[0] for name, scores in self.scores.items()}
        return Table(
            [
                {
                    "model": wins["model"],
                    "g2": float(fits.g2[persons].sum()),
                    "df": int(fits.df[persons].sum()),
                    **{name: float(values[m]) for name, values in summed.items()},
                    "criterion": self.criterion_for_persons or self.criterion[0],
                    "best": wins["model"] in best,
                    "wins": wins["wins"],
                    "ties": wins["ties"],
                }
                for m, (fits, wins) in enumerate(zip(self.fits, self.wins()))
            ]
        )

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
        summed = self.for_persons() if self.pooled else ()
        overall = [{key: row[key] for key in row if key != "model"} for row in summed]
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
                    "p": float(fits.p[k]),
                    **fits.sampling(k, fits.design_effects.get(k) if fits.df[k] else None),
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
                    **({"for_persons": overall[m]} if overall and k == len(chosen) - 1 else {}),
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
    fia, nml = (Criterion(fits, loss, measure, tol, seed) for measure in ("fia", "nml"))
    if criterion not in ("aic", "bic"):
        fia.settle(np.ones(len(data), np.bool_), close_calls=criterion == "fia" or everything)
    bound = np.array(
        [minimum_n(*row) for row in zip(fia.penalty.value.tolist(), ranks.tolist(), total)]
    )
    chooser, reasons = np.full(len(data), criterion), ["it was asked for"] * len(data)
    if criterion == "auto":
        nml.sketch(total >= bound)
        gaps = Gaps.of(fia.penalty, nml.penalty, ranks)
        margins = gaps.margins(fia.scores)
        chooser = np.where((total >= bound) & (margins.lead > margins.needed), "fia", "nml")
        reasons = list(map(reason, total, bound, *margins))
    settled, for_persons = (chooser == "nml") | everything, criterion
    nml.settle(settled, close_calls=True)
    if pooled and criterion == "auto":
        # The gaps to NML add up over the persons, while their leads may cancel.
        overall = gaps.summed(_PERSONS).margins(fia.scores.summed(_PERSONS))
        clear = not settled[_PERSONS].any() and overall.lead[0] > overall.needed[0]
        for_persons = "fia" if clear else "nml"
        settled[_PERSONS] = not clear
        nml.settle(settled, close_calls=False)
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
        "nml": nml.reported(settled),
    }
    return Comparison(
        fits, scores, bound, chooser.tolist(), reasons, notes, for_persons if pooled else None
    )


def _unconverged(fits: Sequence[Fits]) -> Iterator[str]:
    for one in fits:
        if names := list(itertools.compress(map(str, one.data.names), ~one.converged)):
            yield (
                f"the fit of {one.model.name} did not converge, so its scores may be too high, "
                f"for data set {listing(names)}"
            )
