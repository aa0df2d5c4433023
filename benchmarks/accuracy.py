"""How often a value lies within 2 standard errors of the truth, over many seeds."""

import functools
import statistics

import mptalg
from benchmarks import common
from benchmarks.common import EXAMPLES
from benchmarks.models import CASES, PAIRS, SOURCES

STRATEGIES = mptalg.load_all(EXAMPLES / "strategies.mpt")
WITH_EXACT_NML = {
    "1HTM-4": (SOURCES["m4"], [4, 4, 8]),
    "1HTM-5c, D1 > D2": (SOURCES["m5c"].where("D1 > D2"), [4, 4, 8]),
    "1HTM-7, not identified": (SOURCES["m7"], [3, 3, 6]),
    "Pairs": (PAIRS, [40, 20]),
    "Pairs, uncombined": (mptalg.load(EXAMPLES / "pair_clustering.mpt", "uncombined"), [40, 20]),
    "WADDprob": (STRATEGIES["waddprob"], 20),
    "TTB": (STRATEGIES["ttb"], 20),
    "Multinomial of 5": (mptalg.bmpt("aAbBcCdDE"), 1000),
    "One parameter, a loop": (mptalg.bmpt("tttABCtBtCA"), 12),
    "Many-to-one, ordered": (mptalg.bmpt("abABabCAbBC").where("b > a"), 12),
}


def coverage(title, cases, seeds):
    common.header(title, "Within 2 standard errors, %")
    shares = []
    for name, measure, truth in cases:
        results = (measure(seed=seed) for seed in range(seeds))
        shares.append(100 * statistics.fmean(abs(c.value - truth) <= 2 * c.error for c in results))
        common.row(name, shares[-1])
    common.row("All", statistics.fmean(shares))


if __name__ == "__main__":
    integrals = ((c.name, functools.partial(mptalg.fia, c.model, c.n), c.fia) for c in CASES[:-1])
    coverage("C_FIA, 200 seeds", integrals, 200)
    estimates = (
        (
            name,
            functools.partial(mptalg.nml, *case, method="estimate"),
            mptalg.nml(*case, method="exact").value,
        )
        for name, case in WITH_EXACT_NML.items()
    )
    coverage("Estimated C_NML, 100 seeds", estimates, 100)
