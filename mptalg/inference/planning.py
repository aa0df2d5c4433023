"""Planning a study: power, the sample size for a power, and the best split of the trials."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from mptalg.algebra.naming import saturated
from mptalg.core.alignment import alignment
from mptalg.core.arrays import Floats
from mptalg.core.checks import check_probability, check_samples
from mptalg.core.counts import Data, Unit
from mptalg.core.exact import Point
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Row
from mptalg.errors import MptError, UnavailableError
from mptalg.inference.persons import Persons, persons_behind
from mptalg.inference.pilots import Planned
from mptalg.inference.ratio import Ratio, require_nested
from mptalg.inference.rejection import Simulation
from mptalg.inference.resampling import predictions
from mptalg.inference.spread import Trees
from mptalg.numeric.fit.optimum import Likelihood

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
# Of an equal share. A tree without trials could leave parameters undetermined, and change the test.
_LEAST_SHARE = 0.1
# One person cannot show how persons vary.
_FEWEST_PERSONS = 2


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
    """How many of the pilot's kind give `n`, in each independent group; or how many with the
    given trials, in every tree."""
    design_effect: float = 1.0
    """The variance of the effect among persons, over that among trials."""

    def row(self) -> Row:
        return {"total": sum(self.n), **attrs.asdict(self)}


def _noncentral_power(noncentrality: float, df: int, alpha: float) -> float:
    from scipy.special import chdtri, chndtr

    return float(1 - chndtr(chdtri(df, alpha), df, min(noncentrality, _MOST_NONCENTRALITY)))


class Study:
    """The test of `restricted`, on data from `general` with the values `at`.

    With `fit` it is the test of fit, and otherwise that against `general`. `pilot` is one sum that
    follows `general`. If its units are persons, so are those planned for.
    """

    def __init__(
        self,
        restricted: Model,
        general: Model,
        at: Point,
        alpha: float,
        samples: int | None,
        seed: int,
        pilot: Data | None,
        fit: bool = False,
    ) -> None:
        check_probability(alpha, "alpha")
        if samples is not None:
            check_samples(samples)
        if not fit:
            require_nested(restricted, general)
        self.restricted, self.general = restricted, general
        self.against = saturated(general) if fit else general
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

    def expected(self, sizes: Sequence[float] | Floats) -> Ratio:
        """The fits to the expected counts."""
        data = Data.of(self.general, self.p * np.array(sizes)[self.truth.tree_of])
        return Ratio.of(
            self.restricted, self.against, data.reordered(self.general, self.restricted)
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
                null.likelihood, self.against, p, null.probabilities[0], null_sizes, self.alpha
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

    def shares(self, n: Sizes) -> Floats:
        weights = np.array(self.general.sizes(n), dtype=float)
        if not weights.any():
            raise MptError("at least one tree needs a share above 0")
        return np.asarray(weights / weights.sum())

    def at_total(self, total: int, shares: Floats) -> Power:
        exact = total * shares
        sizes = np.floor(exact).astype(int)
        sizes[np.argsort(sizes - exact, kind="stable")[: total - sizes.sum()]] += 1
        return self.power(tuple(sizes.tolist()))

    def at_persons(self, persons: int, trials: Sizes | None) -> Power:
        """So many persons with these trials each or, in its smallest group, of the pilot's kind."""
        if trials is not None:
            found = self.power(tuple(persons * size for size in self.trials_of_each(trials)))
            return attrs.evolve(found, persons=(persons,))
        if not self.pilot:
            raise MptError(
                "the trials of each person are not known",
                help="give them with --trials, or give --data with a row for each person",
            )
        if persons < _FEWEST_PERSONS:
            raise MptError(f"a test among persons needs at least {_FEWEST_PERSONS} of them")
        shares = self._as_general(self.pilot.sizes.sum(axis=0) / self.pilot.sizes.sum())
        step = Planned(self.pilot, self.expected(shares * _MANY)).step()
        return self.at_total(round(step * persons), shares)

    def _as_general(self, by_tree: Floats) -> Floats:
        """From the order of the restricted model's trees to that of the general one's."""
        by_cell = by_tree[Likelihood(self.restricted).tree_of]
        ordered = by_cell[alignment(self.restricted, self.general)]
        return np.asarray(ordered[self.truth.tree_start[:-1]])

    def trials_of_each(self, trials: Sizes) -> tuple[int, ...]:
        self._refuse_pilot("--trials")
        return self.general.whole_sizes(trials)

    def _refuse_pilot(self, option: str) -> None:
        if self.pilot:
            raise MptError(
                "the data show how persons differ only at their own numbers of trials",
                help=f"leave out {option}, or take the persons to be alike with --unit trial",
            )

    def effect(self, shares: Floats) -> float:
        """The noncentrality among trials, which grows in proportion to the total, for each one."""
        effect = float(self.expected(shares * _MANY).inner.g2[0]) / _MANY
        if effect < _NO_EFFECT:
            raise UnavailableError(
                f"no sample size is enough: these values satisfy `{self.restricted.name}`, "
                "or so nearly that billions of observations would not show it",
                help="give values that violate it",
            )
        return effect

    def best_shares(self) -> Floats:
        """The split between the trees that gives the largest noncentrality.

        That is min over the null of Σ share × divergence of the tree. So it is concave in the
        shares, and its gradient is the trees' divergences at the fitted null.
        """
        from scipy.optimize import minimize
        from scipy.special import rel_entr

        self._refuse_pilot("--split")
        trees, order = len(self.general.layout), alignment(self.restricted, self.general)
        equal = np.full(trees, 1 / trees)
        scale = self.effect(equal)

        def loss(shares: Floats) -> tuple[float, Floats]:
            null = self.expected(shares * _MANY).inner.probabilities[0][order]
            slopes = -2 * np.bincount(self.truth.tree_of, rel_entr(self.p, null)) / scale
            return float(shares @ slopes), slopes

        if not math.isfinite(scale) or not math.isfinite(loss(equal)[0]):
            return equal
        best = minimize(
            loss,
            equal,
            jac=True,
            method="SLSQP",
            bounds=[(_LEAST_SHARE / trees, 1)] * trees,
            constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        )
        if not best.success:
            raise UnavailableError(
                "the search for the best split did not converge", help="compare splits with --n"
            )
        return np.asarray(best.x / best.x.sum())


def sample_size(study: Study, power: float, n: Sizes, per_person: bool = False) -> Power:
    """The smallest total N with this power, shared among the trees in the proportions of `n`.

    It grows by whole persons if they are the units, or if `n` is `per_person`.
    """
    check_probability(power, "the power")
    shares, alpha = study.shares(n), study.alpha
    at_total = functools.cache(lambda total: study.at_total(total, shares))
    expected = study.expected(shares * _MANY)
    effect = study.effect(shares) / study.design_effect(expected)
    df = max(int(expected.df[0]), 1)

    def approximate_total(wanted: float) -> int:
        totals = range(math.ceil(_MOST_NONCENTRALITY / min(effect, 1)))
        return bisect.bisect_left(
            totals, wanted, lo=1, key=lambda total: _noncentral_power(total * effect, df, alpha)
        )

    guess = approximate_total(power)
    # The approximation tends to be off by a constant factor, as for a one-sided test.
    factor = guess / approximate_total(at_total(guess).power)
    guess = math.ceil(guess * np.clip(factor, 1 / _MOST_FACTOR, _MOST_FACTOR))
    if per_person:
        alike = functools.cache(lambda persons: study.at_persons(persons, n))
        return alike(_least_total(alike, power, math.ceil(guess / sum(study.trials_of_each(n)))))
    if not study.pilot:
        return at_total(_least_total(at_total, power, guess))
    step = Planned(study.pilot, expected).step()

    def at_persons(persons: int) -> Power:
        return at_total(round(step * max(persons, _FEWEST_PERSONS)))

    return at_persons(_least_total(at_persons, power, math.ceil(guess / step)))


def curve(study: Study, n: Sizes, points: int) -> list[Power]:
    """The power at equally spaced fractions of `n`, or the nearest whole numbers of persons."""
    total, shares = sum(study.general.whole_sizes(n)), study.shares(n)
    step, least = 1.0, 1
    if study.pilot:
        step, least = Planned(study.pilot, study.expected(shares * _MANY)).step(), _FEWEST_PERSONS
    steps = {max(round(total * k / points / step), least) for k in range(1, points + 1)}
    return [study.at_total(round(step * count), shares) for count in sorted(steps)]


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
