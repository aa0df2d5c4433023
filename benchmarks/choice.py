"""How often the default of `compare` chooses as exact NML does, over all data sets of a size."""

import numpy as np

import mptalg
from benchmarks import common
from benchmarks.common import EXAMPLES
from mptalg.inference.criteria import cube_gap
from mptalg.numeric.nml import data_sets

FOUR = mptalg.forest({f"t{k}": mptalg.parse(f"a{k} ? X : Y") for k in range(4)})
SOURCES = mptalg.load_all(EXAMPLES / "source_monitoring.mpt")
CHAIN = mptalg.bmpt("aAbBcCD")
SETS = {
    "Ordered binomials": ([FOUR, FOUR.where("a0 < a1 < a2 < a3")], [6] * 4),
    "Orders and ties": (
        [FOUR.where(x) for x in ("", "a0 < a1, a2 < a3", "a0 = a1 < a2", "a0 < 0.1, a3 > 0.5")],
        [9, 7, 8, 10],
    ),
    "A narrow bound": ([CHAIN, CHAIN.where("a > 0.49, a < 0.51"), CHAIN.where("b = c")], [40]),
    "Decision strategies": (list(mptalg.load_all(EXAMPLES / "strategies.mpt").values()), [30] * 3),
    "Source monitoring": ([SOURCES[x] for x in ("m5b", "m5c")], [4, 4, 6]),
}


def agreement(models, sizes):
    widths = [len(labels) for labels in models[0].layout.values()]
    counts = data_sets.numbered(sizes, widths, np.arange(data_sets.count(sizes, widths)))
    result = mptalg.compare(models, counts)
    nml = np.array([mptalg.nml(model, sizes, method="exact").value for model in models])
    scores = nml - np.column_stack([fits.log_likelihood[:-1] for fits in result.fits])
    best = scores <= scores.min(axis=1, keepdims=True) + 1e-6

    def share(chosen):
        return 100 * np.mean((chosen[:-1] == best).all(axis=1))

    fia = np.array([mptalg.fia(model, sizes).value for model in models])
    cubes = (nml - fia) / cube_gap(fia, np.array([mptalg.dim(model) for model in models]))
    by_fia = 100 * np.mean(np.array(result.criterion[:-1]) == "fia")
    return (
        len(counts),
        share(result.chosen()),
        share(result.scores["fia"].best()),
        by_fia,
        max(cubes),
    )


if __name__ == "__main__":
    common.header(
        "Models", "Data sets", "Default, %", "FIA alone, %", "Left to FIA, %", "Widest gap, cubes"
    )
    for name, (models, sizes) in SETS.items():
        common.row(name, *agreement(models, sizes))
