"""What a model identifies, and how two models are related."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import overload

from mptalg.analysis import equivalence, identification
from mptalg.analysis.equivalence import Answer
from mptalg.analysis.identification import Identification
from mptalg.api.model import Model, Models, listed
from mptalg.checking.claims import shared_names
from mptalg.core.evidence import Verdict
from mptalg.core.results import Row, Table
from mptalg.core.signatures import checks_arguments
from mptalg.errors import listing


@overload
def check(model: Model) -> Identification: ...
@overload
def check(model: Iterable[Model] | Mapping[str, Model]) -> Table: ...
@checks_arguments
def check(model: Models) -> Identification | Table:
    """The rank, whether the model is identified, the parameters that trade off, and a cure.

    A list or mapping of models gives a row for each.
    """
    if isinstance(model, Model):
        return identification.identify(model)
    return Table([_row(one) for one in listed(model)])


def _row(model: Model) -> Row:
    found = identification.identify(model)
    return {
        "model": model.name,
        "trees": [{"name": name, "categories": list(own)} for name, own in model.layout.items()],
        "parameters": list(model.parameters),
        "rank": found.rank,
        "identified": None if found.verdict == Verdict.UNDECIDED else found.identified,
        "evidence": str(found.evidence),
        "trade_offs": [list(group) for group in found.trade_offs],
        "lost_on": list(found.lost_on),
        "notes": found.explanation() + _lookalikes(model),
    }


def _lookalikes(model: Model) -> list[str]:
    """Such a typo still sums to 1, so nothing else would show it."""
    return [
        f"tree `{tree}` has categories that differ only in case: {listing(alike)}"
        for tree, labels in model.layout.items()
        for _, group in itertools.groupby(sorted(labels, key=str.casefold), str.casefold)
        if len(alike := list(group)) > 1
    ]


@checks_arguments
def identified(model: Model) -> bool:
    """Whether almost every distribution comes from one parameter point only."""
    return check(model).identified


@checks_arguments
def dim(model: Model) -> int:
    """The generic rank of the Jacobian."""
    from mptalg.analysis.complexity import dimension

    return dimension(model)


@checks_arguments
def disjoint(first: Model, second: Model) -> bool:
    """Whether they have no parameter and no category label in common."""
    return not shared_names(first, second)


@checks_arguments
def nested(inner: Model, outer: Model, seed: int = 0) -> Answer:
    """Whether `outer` has every distribution of `inner`."""
    return equivalence.nested(inner, outer, seed)


@checks_arguments
def equivalent(first: Model, second: Model, seed: int = 0) -> Answer:
    """Whether both have the same distributions."""
    return equivalence.equivalent(first, second, seed)
