"""A model under every subset of some constraints."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence

import attrs

from mptalg.algebra.compose import where
from mptalg.core import limits
from mptalg.core.constraints import Relation
from mptalg.core.formula import composed, terms_of
from mptalg.core.model import Model
from mptalg.core.polynomial import simplified
from mptalg.errors import LimitError, MptError


def variants(model: Model, tries: Mapping[str, Sequence[Relation]]) -> Iterator[Model]:
    """The model first, then by number of constraints. Each is named by the texts of its own.

    Subsets that contradict themselves are left out, as are those that only repeat a smaller one.
    """
    limits.TRIES.check(len(tries))
    for relations in tries.values():
        where(model, relations)
    seen: set[Hashable] = set()
    for count in range(len(tries) + 1):
        for texts in itertools.combinations(tries, count):
            try:
                variant = where(model, [r for text in texts for r in tries[text]])
            except LimitError:
                raise
            except MptError:
                continue
            if (key := _restriction(variant)) not in seen:
                seen.add(key)
                yield attrs.evolve(variant, name=", ".join(texts) or model.name)


def _restriction(model: Model) -> Hashable:
    """Equal for two sets of constraints that differ only in the name that a tie keeps."""
    constraints, first = model.constraints, dict[str, str]()
    for name in model.written_parameters:
        if isinstance(meaning := constraints.meaning(name), str):
            first.setdefault(meaning, name)
    meanings = (terms_of(constraints.meaning(name)) for name in model.written_parameters)
    return (
        tuple(frozenset(simplified(composed(terms, first.__getitem__))) for terms in meanings),
        frozenset(
            Relation(a, "<", b).renamed(first.__getitem__) for a, b in constraints.inequalities()
        ),
    )
