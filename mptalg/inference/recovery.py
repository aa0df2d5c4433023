"""How often each criterion finds the model that made the data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from mptalg.core.alignment import alignment, distinctly_named
from mptalg.core.arrays import Floats
from mptalg.core.checks import check_samples, generator
from mptalg.core.counts import Data
from mptalg.core.exact import Point
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Table
from mptalg.errors import MptError, suggestion
from mptalg.inference.comparison import CRITERIA, compare
from mptalg.inference.resampling import predictions
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.numeric.region import Region, above, placed

# Gibbs sweeps for each squared parameter of a chain, which forgets its start by e in k²/π² sweeps.
_SWEEPS = 2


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


def recovery_rates(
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
