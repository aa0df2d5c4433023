"""Random pairs of small trees, and an independent numerical search for nesting."""

import random

import numpy as np
from scipy.optimize import least_squares

import mptalg
from tests import naive

# A distribution counts as met, or as clearly missed, by its largest difference in a probability.
MET, MISSED = 1e-9, 1e-4


def tree_text(rng, categories, most_leaves=6):
    """Most trees have tied parameters, and categories that occur more than once."""
    labels = list("UVWXYZ"[:categories])
    labels += rng.choices(labels, k=rng.randint(0, most_leaves - categories))
    rng.shuffle(labels)
    pool = "abcde"[: rng.randint(1, len(labels) - 1)] if rng.random() < 0.7 else None
    fresh = iter("abcde")

    def subtree(leaves):
        if len(leaves) == 1:
            return leaves[0]
        k, name = rng.randint(1, len(leaves) - 1), rng.choice(pool) if pool else next(fresh)
        return f"({name} ? {subtree(leaves[:k])} : {subtree(leaves[k:])})"

    return subtree(labels)


def constrained(rng, model):
    names = rng.sample(model.parameters, len(model.parameters))
    options = [f"{names[0]} < 1/2", f"{names[0]} > 0.3", f"1/4 < {names[0]} < 3/4"]
    options += [" < ".join(names[:k]) for k in (2, 2, 3) if len(names) >= k]
    return model.where(rng.choice(options))


def pairs(count, seed, constraints=False):
    rng = random.Random(seed)
    for _ in range(count):
        categories = rng.randint(2, 6)
        pair = [mptalg.parse(tree_text(rng, categories)) for _ in range(2)]
        yield [constrained(rng, m) if constraints and rng.random() < 0.7 else m for m in pair]


def points_of(model, rng, count):
    """Many lie near a face."""
    theta = rng.beta(0.5, 0.5, (40 * count, len(model.parameters)))
    return theta[(naive.slacks(model, theta) >= 0).all(axis=-1)][:count]


def miss(model, p, rng, starts=12):
    """The least distance of the model from p that bounded least squares finds."""

    def residuals(theta):
        broken = np.minimum(naive.slacks(model, theta), 0).ravel()
        return np.concatenate([naive.probabilities(model, theta) - p, 10 * broken])

    cloud = points_of(model, rng, 400)
    nearest = np.argsort(np.abs(naive.probabilities(model, cloud) - p).max(axis=1))
    best = np.inf
    for start in cloud[nearest[:: max(1, len(cloud) // (4 * starts))][:starts]]:
        fit = least_squares(
            residuals, start, bounds=(0, 1), xtol=1e-15, ftol=1e-12, gtol=1e-15, max_nfev=80
        )
        if (best := min(best, np.abs(fit.fun).max())) < MET:
            break
    return best


def contradicts(answer, inner, outer, rng, points=3):
    """A yes, though a distribution is missed; or a no, though its witness is met."""
    order = [inner.categories.index(name) for name in outer.categories]
    if answer.verdict == "holds":
        p = naive.probabilities(inner, points_of(inner, rng, points))[:, order]
        return any(
            miss(outer, row, rng) > MISSED and miss(outer, row, rng, 100) > MISSED for row in p
        )
    theta = np.array([answer.witness.parameters[x] for x in inner.parameters])
    if (naive.slacks(inner, theta) < -1e-15).any():
        return True
    return miss(outer, naive.probabilities(inner, theta)[order], rng, starts=3) < MET / 1000
