"""The models of the C_FIA benchmark, with independently computed values and their bounds."""

from typing import NamedTuple

import mptalg
from benchmarks.common import EXAMPLES


class Case(NamedTuple):
    name: str
    model: mptalg.Model
    n: list[int]
    fia: float
    bound: float


SOURCES = mptalg.load_all(EXAMPLES / "source_monitoring.mpt")
PAIRS = mptalg.load(EXAMPLES / "pair_clustering.mpt", "combined")
BIASES = mptalg.parse(
    "{ tree old = Do ? Yes : G ? Yes : No  tree new = Dn ? No : G ? Yes : No }"
).conditions(list("01234"), share=["Do", "Dn"])
GROUP = mptalg.parse("""
    let guess = g ? A : B
    let unsure = b ? guess : New
    model group = {
      tree fromA = D ? (d ? A : guess) : unsure
      tree fromB = D ? (e ? B : guess) : unsure
      tree new = D ? New : unsure
    }
""")
BIAS_ORDER = "G_0 < G_1 < G_2 < G_3 < G_4"
BIAS_SIZES = [240, 2160, 600, 1800, 1200, 1200, 1800, 600, 2160, 240]
LISTS, GROUPS, STUDY = list("01234"), list("01234567"), [250, 250, 500]

CASES = [
    Case("1HTM-4", SOURCES["m4"], STUDY, 11.18156, 1e-5),
    Case("1HTM-6c", SOURCES["m6c"], STUDY, 13.59397, 2e-5),
    Case("1HTM-5c, D2 < D1", SOURCES["m5c"].where("D2 < D1"), STUDY, 12.62069, 2e-5),
    Case("2HT, five biases", BIASES, BIAS_SIZES, 24.85415, 3e-5),
    Case("2HT, five ordered biases", BIASES.where(BIAS_ORDER), BIAS_SIZES, 20.15393, 3e-5),
    Case("Pairs, shared c", PAIRS.conditions(LISTS, share=["c"]), [150, 75] * 5, 28.23923, 1.1e-4),
    Case("Pairs, five lists", PAIRS.conditions(LISTS), [150, 75] * 5, 35.7375, 1e-4),
    Case(
        "2HTSM, eight groups",
        GROUP.conditions(GROUPS, share=["g"]),
        [50, 50, 100] * 8,
        47.27656,
        5.5e-4,
    ),
]
