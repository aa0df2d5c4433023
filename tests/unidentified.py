"""Models without an identified equivalent, and their C_FIA from membership in closed form.

Each lies in a model whose Fisher measure is known. Its volume is that model's, times the share
that passes a test which was worked out by hand. None of this uses the library's numerics.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, gammaln
from scipy.stats import qmc

import mptalg

SOURCES = """{
  tree fromA = D1 ? (d1 ? A : a ? A : B) : b ? (g ? A : B) : New
  tree fromB = D2 ? (d2 ? B : a ? A : B) : b ? (g ? A : B) : New
  tree new = D3 ? New : b ? (g ? A : B) : New
}"""
THRESHOLDS = "{ tree old = Do ? Hit : g ? Hit : Miss  tree new = Dn ? CR : g ? FA : CR }"
RATINGS = """
let high(x, y) = x ? Y3 : y ? Y2 : Y1
let low(x, y) = x ? N3 : y ? N2 : N1
model scale = {
  tree seen = hs ? high(s1, s2) : u ? high(k1, mid) : low(m1, mid)
  tree unseen = hu ? low(u1, u2) : u ? high(k1, mid) : low(m1, mid)
}"""
FOLD = "({0} ? ({0} ? {2} : {1}) : {0} ? {1} : {2})"
REPLICATES = 8


class Case(NamedTuple):
    text: str
    n: list[int]
    categories: list[int]
    """Of each tree of the saturated model that contains it."""
    has: object
    """Whether the model has each distribution, given the probabilities of each tree."""

    @property
    def model(self):
        return mptalg.parse(self.text)

    def reference(self, power):
        """C_FIA and its standard error, from 2^power points in each replicate."""
        shares = []
        for seed in range(REPLICATES):
            u = iter(qmc.Sobol(sum(self.categories) - len(self.n), seed=seed).random_base2(power).T)
            shares.append(self.has(*(jeffreys(u, count) for count in self.categories)).mean())
        saturated = sum(
            (count - 1) / 2 * math.log(n / (2 * math.pi))
            + count / 2 * math.log(math.pi)
            - gammaln(count / 2)
            for n, count in zip(self.n, self.categories)
        )
        share = np.mean(shares)
        return saturated + math.log(share), np.std(shares, ddof=1) / share / math.sqrt(REPLICATES)


def jeffreys(u, count):
    """Dirichlet(1/2, ..., 1/2), by breaking a stick."""
    left, parts = 1, []
    for later in range(count - 1, 0, -1):
        x = next(u)
        if later > 2:
            cut = betaincinv(1 / 2, later / 2, x)
        else:
            cut = x**2 if later == 2 else np.sin(x * np.pi / 2) ** 2
        parts.append(left * cut)
        left = left * (1 - cut)
    return [*parts, left]


def sources(from_a, from_b, new, least_b=0.0, most_b=1.0):
    """With t = b/(1−b), what guessing leaves of each old tree must be right more often than wrong.

    That condition is linear in t, so it holds somewhere in t's range if it holds at an end.
    """
    g = new[0] / (new[0] + new[1])
    guesses = [(tree[k], tree[2] * (g, 1 - g)[k]) for tree in (from_a, from_b) for k in (0, 1)]
    low = np.maximum((new[0] + new[1]) / new[2], least_b / (1 - least_b))
    high = np.min([p / guess for p, guess in guesses], axis=0)
    if most_b < 1:
        high = np.minimum(high, most_b / (1 - most_b))

    def ordered(t):
        aa, ab, ba, bb = (p - t * guess for p, guess in guesses)
        return ab * ba <= aa * bb

    return (low <= high) & (ordered(low) | ordered(high))


def bounded_thresholds(old, new):
    """Do = (H − g)/(1 − g) and Dn = 1 − F/g, so each constraint bounds g."""
    hit, alarm = old[0], new[0]
    low = np.maximum(np.maximum(alarm, 0.2), (hit - 0.8) / 0.2)
    return low <= np.minimum(np.minimum(hit, 0.7), alarm / 0.5)


def ordered_thresholds(old, new):
    """As above; Dn < Do is g < F/(1 − H + F), and Do < g is (1 − g)² < 1 − H."""
    hit, alarm = old[0], new[0]
    low = np.maximum(alarm, 1 - np.sqrt(1 - hit))
    return low <= np.minimum(np.minimum(hit, 0.6), alarm / (1 - hit + alarm))


def bowl(tree):
    """X is a²(1 − a)/2 + b(1 − b), so the points with one high X form a closed loop."""
    return tree[0] <= 2 / 27 + 1 / 4


def folded_thresholds(old, new):
    """g gives way to a fold in [0.18, 0.5], so each face has twins."""
    hit, alarm = old[0], new[0]
    return np.maximum(alarm, 0.18) <= np.minimum(np.minimum(hit, 0.5), alarm / 0.5)


CASES = {
    "sources": Case(SOURCES, [100, 100, 200], [3, 3, 3], sources),
    "sources with bounds": Case(
        f"{SOURCES} where 0.2 < b < 0.6",
        [30, 500, 80],
        [3, 3, 3],
        lambda *trees: sources(*trees, 0.2, 0.6),
    ),
    "bounded thresholds": Case(
        f"{THRESHOLDS} where 0.2 < g < 0.7, Do < 0.8, Dn < 0.5",
        [50, 90],
        [2, 2],
        bounded_thresholds,
    ),
    "ordered thresholds": Case(
        f"{THRESHOLDS} where Dn < Do < g < 0.6", [50, 90], [2, 2], ordered_thresholds
    ),
    "folded thresholds": Case(
        f"""{{
          tree old = Do ? Hit : {FOLD.format("g", "Hit", "Miss")}
          tree new = Dn ? CR : {FOLD.format("g", "FA", "CR")}
        }} where Dn < 0.5, 0.1 < g < 0.8""",
        [50, 90],
        [2, 2],
        folded_thresholds,
    ),
    "bowl": Case(
        f"1/2 ? (a ? (a ? (a ? Y : X) : Y) : Y) : {FOLD.format('b', 'X', 'Y')}", [100], [2], bowl
    ),
}
