"""Restrictions files."""

from __future__ import annotations

from fractions import Fraction

import attrs

from mptalg.algebra.unorder import unorder
from mptalg.core import limits
from mptalg.core.constraints import Constraints, Operand, Relation
from mptalg.core.formula import Meaning
from mptalg.core.model import Model
from mptalg.errors import (
    LimitError,
    MptError,
    Source,
    listing,
)
from mptalg.formats.files import Location, lines_of, read_source
from mptalg.formats.models import decimals
from mptalg.language.formulas import (
    read_constraints,
)
from mptalg.language.printer import constraint_texts


def constraints_in(source: Source) -> list[Relation]:
    """One constraint, chain or comma-separated list on each line."""
    spans = (span for span, _ in lines_of(source) if span.text)
    trimmed = (span._replace(end=span.start + len(span.text.rstrip(",; \t"))) for span in spans)
    return [relation for span in trimmed if span.text for relation in read_constraints(span)]


def read_restrictions(path: Location) -> list[Relation]:
    if not (source := read_source(path, limits.FILE_SIZE)).text:
        raise MptError(
            f"`{source.name}` is empty", help="leave it out if there are no restrictions"
        )
    return [
        relation._replace(left=_exact(relation.left), right=_exact(relation.right))
        for relation in constraints_in(source)
    ]


def _exact(side: Meaning) -> Meaning:
    return decimals.restored(side) if isinstance(side, Fraction) else side


def are_chains(constraints: Constraints) -> bool:
    """Whether there is no bound, and no parameter has two neighbours on one side."""
    lows, highs = {low for low, _ in constraints.order}, {high for _, high in constraints.order}
    return not constraints.bounds and len(lows) == len(highs) == len(constraints.order)


def built_in(model: Model, reason: str) -> tuple[Model, list[str]]:
    """The same model without orders and bounds, and a note if it had any."""
    if not model.constraints.ranges:
        return model, []
    try:
        free = unorder(model)
    except LimitError:
        raise
    except MptError as error:
        raise MptError(
            f"{reason}, and {error.diagnostics[0].message}",
            help="keep this model in a .mpt file, or export it without the order",
        ) from None
    new = [name for name in free.parameters if name not in model.parameters]
    note = (
        f"{reason}, so orders and bounds are built into the equations: "
        f"in {listing(new)}, 0 and 1 are the limits of the former parameter"
    )
    return attrs.evolve(free, file_order=model.file_order), [note]


def without_formulas(model: Model) -> tuple[Model, list[str]]:
    """Other tools take no formula as a restriction, so the equations must hold it."""
    if not model.constraints.definitions:
        return model, []
    gone = [name for name in model.written_parameters if name not in model.parameters]
    constraints = attrs.evolve(model.constraints, equalities=(), definitions=())
    note = f"the meaning of {listing(gone)} is written into the equations"
    return attrs.evolve(model, trees=model.resolved, constraints=constraints), [note]


def restriction_lines(model: Model) -> list[str]:
    """Orders first, for MPTinR; then one line for each tie, as TreeBUGS forgets earlier ones."""
    unequal = attrs.evolve(model, constraints=attrs.evolve(model.constraints, equalities=()))
    ties: dict[Operand, list[str]] = {}
    for name, meaning in model.constraints.equalities:
        ties.setdefault(meaning, []).append(name)
    return constraint_texts(unequal, str) + [
        " = ".join([*names, kept if isinstance(kept, str) else decimals.decimal_text(kept)])
        for kept, names in ties.items()
    ]
