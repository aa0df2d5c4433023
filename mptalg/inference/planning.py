"""Planning a study: power, the sample size for a power, and model recovery."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from mptalg.core.alignment import alignment, distinctly_named
from mptalg.core.arrays import Floats
from mptalg.core.checks import check_probability, check_samples, generator
from mptalg.core.counts import Data
from mptalg.core.exact import Point
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Table
from mptalg.errors import MptError, UnavailableError, suggestion
from mptalg.inference.comparison import CRITERIA, compare
from mptalg.inference.fitting import Fits, fit
from mptalg.inference.resampling import chi_square_is_valid, predictions, replicates, require_nested
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.numeric.region import placed

_SIMULATIONS, _PILOT = 4000, 200
# So many samples of the null must lie past the critical value to place it.
_IN_THE_TAIL, _LEAST_SIMULATED_ALPHA = 50, 1e-4


@attrs.frozen
class Power:
    power: float
    error: float
    """The standard error of a simulated power."""
    n: tuple[int, ...]
    """For each tree of the general model."""
    df: int
    noncentrality: float
    alpha: float
    method: str
    """"chi-square", or "simulation" where that is not valid."""


class _Study:
    def __init__(
        self,
        restricted: Model,
        general: Model,
        at: Point,
        alpha: float,
        samples: int | None,
        seed: int,
    ) -> None:
        check_probability(alpha, "alpha")
        if samples is not None:
            check_samples(samples)
        require_nested(restricted, general)
        self.restricted, self.general = restricted, general
        self.alpha, self.samples, self.seed = alpha, samples, seed
        self.truth = Likelihood(general)
        self.p = predictions(self.truth, at)

    def expected(self, sizes: Sequence[int]) -> Data:
        return Data.of(self.general, self.p * np.array(sizes)[self.truth.tree_of])

    def nearest_null(self, expected: Data) -> Fits:
        return fit(self.restricted, expected.reordered(self.general, self.restricted))

    def _often_on_boundary(self, sizes: Sequence[int]) -> bool:
        """Whether the test itself would often distrust the chi-square, for samples of the truth."""
        counts = self.truth.draw(np.tile(self.p, (_PILOT, 1)), sizes, generator(self.seed))
        return bool(fit(self.general, Data.of(self.general, counts)).on_boundary.mean() > 0.1)

    def power(self, sizes: tuple[int, ...]) -> Power:
        from scipy import special

        expected = self.expected(sizes)
        null = self.nearest_null(expected)
        effect, df = float(null.g2[0]), int(fit(self.general, expected).rank[0] - null.rank[0])
        if (
            self.samples is None
            and math.isfinite(effect)
            and chi_square_is_valid(null, self.general)[0]
            and not self._often_on_boundary(sizes)
        ):
            power = 1 - special.chndtr(special.chdtri(df, self.alpha), df, min(effect, 1e6))
            return Power(float(power), 0.0, sizes, df, effect, self.alpha, "chi-square")
        return Power(*self._simulated(null), sizes, df, effect, self.alpha, "simulation")

    def _simulated(self, null: Fits) -> tuple[float, float]:
        """The power and its standard error."""
        if self.alpha < _LEAST_SIMULATED_ALPHA:
            raise UnavailableError(
                f"this power needs a simulation, which cannot reach alpha = {self.alpha:g}",
                help=f"use an alpha of at least {_LEAST_SIMULATED_ALPHA:g}",
            )
        rng, sizes = generator(self.seed), null.n[0].round().tolist()

        def gaps(p: Floats, count: int) -> Floats:
            return next(replicates(null.likelihood, self.general, [(p, sizes)], count, rng))[0]

        count = self.samples or _SIMULATIONS
        chance = gaps(null.probabilities[0], max(count, math.ceil(_IN_THE_TAIL / self.alpha)))
        real = gaps(self.p[alignment(self.general, self.restricted)], count)
        # The critical value is an estimate too, which adds to the error.
        wobble = math.sqrt(self.alpha * (1 - self.alpha) / len(chance))
        levels = np.clip(1 - self.alpha + np.array([0, -wobble, wobble]), 0, 1)
        power, more, less = (
            real[:, None] > np.quantile(chance, levels, method="higher") + 1e-7
        ).mean(axis=0)
        # Two imagined samples keep the error above 0 where all real ones agree.
        share = (power * count + 1) / (count + 2)
        return float(power), math.hypot(math.sqrt(share * (1 - share) / count), (more - less) / 2)


def power(
    restricted: Model,
    general: Model,
    at: Point,
    n: Sizes,
    alpha: float = 0.05,
    samples: int | None = None,
    seed: int = 0,
) -> Power:
    """The chance that ΔG² rejects `restricted` when `general` holds with the values `at`."""
    return _Study(restricted, general, at, alpha, samples, seed).power(general.whole_sizes(n))


def sample_size(
    restricted: Model,
    general: Model,
    at: Point,
    power: float = 0.8,
    n: Sizes = 1,
    alpha: float = 0.05,
    samples: int | None = None,
    seed: int = 0,
) -> Power:
    """The smallest total N with this power, shared among the trees in the proportions of `n`."""
    check_probability(power, "the power")
    study, weights = (
        _Study(restricted, general, at, alpha, samples, seed),
        np.array(general.sizes(n), dtype=float),
    )
    if not weights.any():
        raise MptError("at least one tree needs a share above 0")

    def at_total(total: int) -> Power:
        shares = total * weights / weights.sum()
        sizes = np.floor(shares).astype(int)
        sizes[np.argsort(sizes - shares, kind="stable")[: total - sizes.sum()]] += 1
        return study.power(tuple(sizes.tolist()))

    # The noncentrality grows in proportion to the total, once no tree's share rounds to 0.
    many = np.ceil(1e6 * weights / weights.sum()).astype(int)
    effect = float(study.nearest_null(study.expected(many.tolist())).g2[0]) / many.sum()
    if effect < 1e-9:
        raise UnavailableError(
            f"no sample size is enough: these values satisfy `{restricted.name}`, "
            "or so nearly that billions of observations would not show it",
            help="give values that violate it",
        )
    low, high = 0, max(64 * len(weights), int(5 / effect))
    while (enough := at_total(high)).power < power:
        low, high = high, 2 * high
    # A simulated power cannot tell sizes apart that differ by less than a percent.
    while high - low > (1 if enough.method == "chi-square" else max(1, high // 100)):
        if (middle := at_total(total := (low + high) // 2)).power >= power:
            high, enough = total, middle
        else:
            low = total
    return enough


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
            p = own.probabilities(placed(own.region, rng.random((len(model.parameters), samples))))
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
