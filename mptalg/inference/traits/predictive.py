"""Klauer's (2010) posterior predictive checks of the counts' means (T1) and covariances (T2)."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr

from mptalg.core.arrays import Floats
from mptalg.inference.traits.population import Population
from mptalg.numeric.kernels.information import cell_values

# Persons times draws in one batch, which bounds the memory.
_BATCH = 20_000


def probabilities(population: Population, eta: Floats) -> Floats:
    """The last two axes go from parameters and persons to persons and categories."""
    theta = np.ascontiguousarray(ndtr(eta).mT)
    p = np.empty((*theta.shape[:-1], len(population.cells)))
    cell_values(population.table, theta.reshape(-1, theta.shape[-1]), p.reshape(-1, p.shape[-1]))
    return p


def discrepancies(population: Population, eta: Floats, rng: np.random.Generator) -> Floats:
    """For T1 and T2, for the observed and for simulated counts, the value at each draw of η."""
    counts = population.counts[np.ix_(population.persons, population.cells)]
    _, trees = np.unique(
        [population.model.cells[j][0] for j in population.cells], return_inverse=True
    )
    same_tree = trees[:, None] == trees
    sizes, batches = counts @ same_tree, []
    step = max(1, _BATCH // max(counts.shape))
    for start in range(0, len(eta), step):
        p = probabilities(population, eta[start : start + step])
        expected, simulated = p * sizes, np.empty_like(p)
        for own in np.unique(same_tree, axis=0):
            shares = p[..., own] / p[..., own].sum(axis=-1, keepdims=True)
            simulated[..., own] = rng.multinomial(sizes[:, own.argmax()].astype(np.int64), shares)
        mean = expected.mean(axis=1)
        within = mean[:, None] * np.eye(len(trees)) - same_tree * (expected.mT @ p) / len(counts)
        covariance = _covariance(expected) + within
        spread = np.sqrt(np.maximum(np.diagonal(covariance, axis1=1, axis2=2), 0))
        scale = spread[:, None] * spread[..., None]
        t1 = [_distance(x.mean(axis=-2), mean, mean) for x in (counts, simulated)]
        t2 = [_distance(_covariance(x), covariance, scale) for x in (counts, simulated)]
        batches.append(np.array([t1, t2]))
    return np.concatenate(batches, axis=-1)


def _covariance(counts: Floats) -> Floats:
    centred: Floats = counts - counts.mean(axis=-2, keepdims=True)
    return centred.mT @ centred / max(counts.shape[-2] - 1, 1)


def _distance(found: Floats, expected: Floats, scale: Floats) -> Floats:
    """Categories that cannot vary add nothing."""
    terms = np.divide((found - expected) ** 2, scale, out=np.zeros_like(scale), where=scale > 0)
    return np.asarray(terms.reshape(len(terms), -1).sum(axis=1))
