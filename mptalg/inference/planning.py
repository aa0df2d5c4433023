"""Planning a study: power, the sample size for a power, and model recovery."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np

from mptalg.core.alignment import alignment, distinctly_named
from mptalg.core.arrays import Floats
from mptalg.core.checks import check_probability, check_samples, generator
from mptalg.core.counts import Data, Unit
from mptalg.core.exact import Point
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Table
from mptalg.errors import MptError, UnavailableError, suggestion
from mptalg.inference.comparison import CRITERIA, compare
from mptalg.inference.persons import Persons, persons_behind
from mptalg.inference.pilots import Planned
from mptalg.inference.ratio import Ratio, require_nested
from mptalg.inference.rejection import Simulation
from mptalg.inference.resampling import predictions
from mptalg.inference.spread import Trees
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.numeric.region import Region, above, placed

# A G² per observation below this needs billions of observations to show.
_NO_EFFECT = 1e-9
# A total at which no tree's share rounds to 0.
_MANY = 1e6
# The first step from the approximate sample size, which is seldom further off.
_FIRST_STEP = 0.03
# A power near 0 or 1 says little about that size, so it is corrected by this factor at most.
_MOST_FACTOR = 2
# A power that this many times the approximate size does not reach is out of reach.
_HOPELESS = 1e4
# SciPy's noncentral chi-square gives NaN far beyond this, where the power is 1.
_MOST_NONCENTRALITY = 1e6
# One person cannot show how persons vary.
_FEWEST_PERSONS = 2
# Gibbs sweeps for each squared parameter of a chain, which forgets its start by e in k²/π² sweeps.
_SWEEPS = 2


@attrs.frozen
class Power:
    power: float
    """The share of simulated studies in which the test rejects."""
    error: float
    """Its standard error."""
    n: tuple[int, ...]
    """For each tree of the general model."""
    df: int
    noncentrality: float
    alpha: float
    approximation: float
    """The large-sample power, from the noncentral chi-square. NaN if df is 0."""
    method: str = "simulation"
    unit: Unit = "trial"
    persons: tuple[int, ...] | None = None
    """If they are the units: how many of the pilot's kind give `n`, in each independent group."""
    design_effect: float = 1.0
    """The variance of the effect among persons, over that among trials."""


def _noncentral_power(noncentrality: float, df: int, alpha: float) -> float:
    from scipy.special import chdtri, chndtr

    return float(1 - chndtr(chdtri(df, alpha), df, min(noncentrality, _MOST_NONCENTRALITY)))


class _Study:
    def __init__(
        self,
        restricted: Model,
        general: Model,
        at: Point,
        alpha: float,
        samples: int | None,
        seed: int,
        pilot: Data | None,
    ) -> None:
        check_probability(alpha, "alpha")
        if samples is not None:
            check_samples(samples)
        require_nested(restricted, general)
        self.restricted, self.general = restricted, general
        self.alpha, self.samples, self.seed = alpha, samples, seed
        self.truth = Likelihood(general)
        self.p = predictions(self.truth, at)
        self.pilot: Persons | None = None
        if pilot is not None:
            trees = Trees.of(Likelihood(restricted))
            behind = persons_behind(pilot.reordered(general, restricted), trees)
            self.pilot = next((one for one in behind if one.unit == "person"), None)

    def design_effect(self, expected: Ratio) -> float:
        return Planned(self.pilot, expected).effect.mean if self.pilot else 1.0

    def expected(self, sizes: Sequence[int]) -> Ratio:
        """The fits to the expected counts."""
        data = Data.of(self.general, self.p * np.array(sizes)[self.truth.tree_of])
        return Ratio.of(
            self.restricted, self.general, data.reordered(self.general, self.restricted)
        )

    def power(self, sizes: tuple[int, ...]) -> Power:
        expected = self.expected(sizes)
        null, df = expected.inner, int(expected.df[0])
        p = self.p[alignment(self.general, self.restricted)]
        design_effect = self.design_effect(expected)
        effect = float(null.g2[0]) / design_effect
        approximation = _noncentral_power(effect, df, self.alpha) if df > 0 else math.nan
        planned = Planned(self.pilot, expected) if self.pilot else None
        if planned:
            rate = planned.rate(p, self.alpha, self.samples, self.seed)
        else:
            null_sizes = null.n[0].round().astype(int).tolist()
            simulation = Simulation(
                null.likelihood, self.general, p, null.probabilities[0], null_sizes, self.alpha
            )
            rate = simulation.rate(self.samples, self.seed)
        return Power(
            rate.value,
            rate.error,
            sizes,
            df,
            effect,
            self.alpha,
            approximation,
            unit="person" if planned else "trial",
            persons=planned.persons if planned else None,
            design_effect=design_effect,
        )


def power(
    restricted: Model,
    general: Model,
    at: Point,
    n: Sizes,
    alpha: float = 0.05,
    samples: int | None = None,
    seed: int = 0,
    pilot: Data | None = None,
) -> Power:
    """The chance that ΔG² rejects `restricted` when `general` holds with the values `at`.

    `pilot` is one sum that follows `general`. If its units are persons, so are those planned for.
    """
    study = _Study(restricted, general, at, alpha, samples, seed, pilot)
    return study.power(general.whole_sizes(n))


def sample_size(
    restricted: Model,
    general: Model,
    at: Point,
    power: float = 0.8,
    n: Sizes = 1,
    alpha: float = 0.05,
    samples: int | None = None,
    seed: int = 0,
    pilot: Data | None = None,
) -> Power:
    """The smallest total N with this power, shared among the trees in the proportions of `n`.

    Among persons, it grows by whole persons.
    """
    check_probability(power, "the power")
    study, weights = (
        _Study(restricted, general, at, alpha, samples, seed, pilot),
        np.array(general.sizes(n), dtype=float),
    )
    if not weights.any():
        raise MptError("at least one tree needs a share above 0")

    @functools.cache
    def at_total(total: int) -> Power:
        shares = total * weights / weights.sum()
        sizes = np.floor(shares).astype(int)
        sizes[np.argsort(sizes - shares, kind="stable")[: total - sizes.sum()]] += 1
        return study.power(tuple(sizes.tolist()))

    # The noncentrality grows in proportion to the total.
    many = np.ceil(_MANY * weights / weights.sum()).astype(int)
    expected = study.expected(many.tolist())
    effect, df = float(expected.inner.g2[0]) / many.sum(), max(int(expected.df[0]), 1)
    if effect < _NO_EFFECT:
        raise UnavailableError(
            f"no sample size is enough: these values satisfy `{restricted.name}`, "
            "or so nearly that billions of observations would not show it",
            help="give values that violate it",
        )
    effect /= study.design_effect(expected)

    def approximate_total(wanted: float) -> int:
        totals = range(math.ceil(_MOST_NONCENTRALITY / min(effect, 1)))
        return bisect.bisect_left(
            totals, wanted, lo=1, key=lambda total: _noncentral_power(total * effect, df, alpha)
        )

    guess = approximate_total(power)
    # The approximation tends to be off by a constant factor, as for a one-sided test.
    factor = guess / approximate_total(at_total(guess).power)
    guess = math.ceil(guess * np.clip(factor, 1 / _MOST_FACTOR, _MOST_FACTOR))
    if not study.pilot:
        return at_total(_least_total(at_total, power, guess))
    step = Planned(study.pilot, expected).step()

    def at_persons(persons: int) -> Power:
        return at_total(round(step * max(persons, _FEWEST_PERSONS)))

    return at_persons(_least_total(at_persons, power, math.ceil(guess / step)))


def _least_total(at_total: Callable[[int], Power], target: float, guess: int) -> int:
    """A total that reaches the target by less than the error, or above one that misses it."""

    def near_enough(total: int) -> bool:
        return at_total(total).power - target < at_total(total).error

    low, high, factor = guess, guess, 1 + _FIRST_STEP
    while at_total(high).power < target:
        if high > _HOPELESS * guess:
            raise UnavailableError(f"even {high:,} observations do not reach a power of {target:g}")
        low, high, factor = high, math.ceil(high * factor), factor**2
    while low and at_total(low).power >= target:
        if near_enough(low):
            return low
        low, high, factor = math.floor(low / factor), low, factor**2
    while high - low > 1 and not near_enough(high):
        middle = (low + high) // 2
        low, high = (low, middle) if at_total(middle).power >= target else (middle, high)
    return high


def uniform_points(region: Region, count: int, rng: np.random.Generator) -> Floats:
    """Rows of θ, uniform over the constraints.

    `place` is uniform only for orders that are forests with common bounds. Chains of Gibbs steps
    that start from it, one for each row, make up for that.
    """
    theta = placed(region, rng.random((len(region.low), count)))
    lower, higher = region.edges.T
    ordered = np.unique(region.edges)
    related = above(region).sum(axis=0) + above(region).sum(axis=1)
    for _ in range(_SWEEPS * int(related.max(initial=0)) ** 2):
        for s in ordered:
            floor = theta[:, lower[higher == s]].max(axis=1, initial=region.low[s])
            ceiling = theta[:, higher[lower == s]].min(axis=1, initial=region.high[s])
            theta[:, s] = floor + (ceiling - floor) * rng.random(count)
    return theta


def recovery(
    models: Sequence[Model],
    n: Sizes,
    samples: int = 200,
    at: Mapping[str, Point] | None = None,
    seed: int = 0,
) -> Table:
    """How often each criterion picks each model, for data from each. Ties are shared.

    `at` gives parameter values by model name; other models draw theirs anew for each sample.
    """
    check_samples(samples)
    models, rng, at = distinctly_named(models), generator(seed), at or {}
    names, first = [model.name for model in models], Likelihood(models[0])
    for name in at.keys() - set(names):
        raise MptError(
            f"`at` gives values by model, and there is no model `{name}`",
            help=suggestion(name, names, "models"),
        )
    counts = []
    for model in models:
        own = Likelihood(model)
        if model.name in at:
            p = np.tile(predictions(own, at[model.name]), (samples, 1))
        else:
            p = own.probabilities(uniform_points(own.region, samples, rng))
        counts.append(first.draw(p[:, alignment(model, models[0])], models[0].whole_sizes(n), rng))
    result = compare(
        models, Data.of(models[0], np.vstack(counts)), seed=seed, pooled=False, everything=True
    )
    entries = []
    for criterion in CRITERIA:
        best = result.scores[criterion].best()
        credit = np.where(
            best.any(axis=1, keepdims=True),
            best / np.maximum(best.sum(axis=1, keepdims=True), 1),
            np.nan,
        )
        for name, shares in zip(
            names, credit.reshape(len(models), samples, -1).mean(axis=1).tolist()
        ):
            entries.append(
                {"criterion": criterion, "source": name, "chose": dict(zip(names, shares))}
            )
    return Table(entries)
