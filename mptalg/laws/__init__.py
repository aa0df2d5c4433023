"""The statements of Wu, Myung and Batchelder (2010), as functions to apply to your own models.

Each returns a `Finding` with `left`, `right`, `error`, `verdict`, `evidence` and
`failed_preconditions`.
"""

from mptalg.checking.findings import Finding
from mptalg.core.evidence import Verdict
from mptalg.laws.derived import (
    lemma_2,
    lemma_3,
    nml_never_falls,
    proposition_3,
    proposition_4,
    proposition_5,
    proposition_6,
    proposition_7,
    proposition_8,
    proposition_9,
)
from mptalg.laws.direct import (
    lemma_1,
    nesting,
    order_constraint,
    proposition_1,
    proposition_2,
    ubmpt,
    ubmpt_is_largest,
)

__all__ = [
    "Finding",
    "Verdict",
    "lemma_1",
    "lemma_2",
    "lemma_3",
    "nesting",
    "nml_never_falls",
    "order_constraint",
    "proposition_1",
    "proposition_2",
    "proposition_3",
    "proposition_4",
    "proposition_5",
    "proposition_6",
    "proposition_7",
    "proposition_8",
    "proposition_9",
    "ubmpt",
    "ubmpt_is_largest",
]
