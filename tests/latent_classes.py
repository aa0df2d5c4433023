"""Latent classes of binary items: models with many local optima, and EM as their reference."""

import itertools

import numba
import numpy as np

import mptalg

ITEMS = 6
PATTERNS = np.array(list(itertools.product([1, 0], repeat=ITEMS)))


def model(classes):
    def items(c, answers=""):
        if len(answers) == ITEMS:
            return f"R{answers}"
        return f"(p{c}_{len(answers)} ? {items(c, answers + '1')} : {items(c, answers + '0')})"

    choices = "".join(f"w{c} ? {items(c)} : " for c in range(classes - 1))
    return mptalg.parse(choices + items(classes - 1))


def counts(classes, seed):
    rng = np.random.default_rng([classes, seed])
    margin = rng.choice([0.05, 0.2])
    yes = rng.uniform(margin, 1 - margin, (classes, 1, ITEMS))
    p = rng.dirichlet(np.full(classes, 3)) @ np.where(PATTERNS, yes, 1 - yes).prod(axis=2)
    return rng.multinomial(rng.choice([100, 300, 1000]), p).astype(float)


def best_of_em(classes, counts, runs=200, steps=3000):
    """The greatest Σ n ln p that any run reaches."""
    rng = np.random.default_rng(0)
    share = rng.dirichlet(np.ones(classes), runs).T.copy()
    yes = rng.uniform(0.05, 0.95, (classes, ITEMS, runs))
    p = _em(PATTERNS[counts > 0], counts[counts > 0], share, yes, steps)
    return (counts[counts > 0] @ np.log(p)).max()


@numba.njit(error_model="numpy")
def _em(patterns, counts, share, yes, steps):
    """All runs at once, on the last axis. The result is each pattern's probability."""
    classes, items, runs = yes.shape
    p, joint = np.zeros((len(counts), runs)), np.zeros((classes, runs))
    for _ in range(steps):
        members, agreeing = np.zeros(share.shape), np.zeros(yes.shape)
        for j in range(len(counts)):
            for r in range(runs):
                p[j, r] = 0.0
            for c in range(classes):
                for r in range(runs):
                    joint[c, r] = share[c, r]
                for i in range(items):
                    said = patterns[j, i]
                    for r in range(runs):
                        joint[c, r] *= yes[c, i, r] if said else 1 - yes[c, i, r]
                for r in range(runs):
                    p[j, r] += joint[c, r]
            for c in range(classes):
                for r in range(runs):
                    joint[c, r] *= counts[j] / p[j, r]
                    members[c, r] += joint[c, r]
                for i in range(items):
                    if patterns[j, i]:
                        for r in range(runs):
                            agreeing[c, i, r] += joint[c, r]
        for c in range(classes):
            for r in range(runs):
                share[c, r] = members[c, r] / counts.sum()
            for i in range(items):
                for r in range(runs):
                    # Clear of 0, where subnormal numbers are slow.
                    yes[c, i, r] = min(max(agreeing[c, i, r] / members[c, r], 1e-14), 1 - 1e-14)
    return p
