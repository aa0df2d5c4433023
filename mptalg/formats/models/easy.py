"""MPTinR's easy format: the probability of a category on each line."""

from __future__ import annotations

from mptalg.core import limits
from mptalg.core.model import Model
from mptalg.core.notation import polynomial_text
from mptalg.errors import (
    LimitError,
    MptError,
    Source,
    listing,
)
from mptalg.formats.files import lines_of
from mptalg.formats.models import names, restrictions
from mptalg.formats.models.lines import (
    MOST_ERRORS,
    Written,
    checked_trees,
    equations_by_cell,
    raise_all,
)
from mptalg.formats.models.orders import column_orders, generated_label
from mptalg.language.formulas import (
    Contribution,
    FormulaReader,
    sums_to_one,
)


def read_easy(source: Source) -> Model:
    """A category on each line. A blank line ends a tree; a comment does if it sums to 1."""
    trees: list[list[Contribution]] = [[]]
    remarks: list[str] = []
    read_formula = FormulaReader()
    errors: list[MptError] = []
    for span, comment in lines_of(source):
        if span.text and len(errors) < MOST_ERRORS:
            limits.BRANCHES.check(len(remarks))
            try:
                label = generated_label(len(trees) - 1, len(trees[-1]))
                trees[-1].append(Contribution(label, read_formula(span), span))
                remarks.append(comment or "")
            except LimitError:
                raise
            except MptError as error:
                errors.append(error)
        elif trees[-1] and (comment is None or sums_to_one(trees[-1])):
            trees.append([])
    raise_all(errors)
    named = {f"t{k + 1}": lines for k, lines in enumerate(trees) if lines}
    labels = tuple(line.category for lines in trees for line in lines)
    return Model(checked_trees(source, named), labels, remarks=tuple(remarks))


def write_easy(model: Model) -> Written:
    notes: list[str] = []
    if not restrictions.are_chains(model.constraints):
        model, notes = restrictions.built_in(model, "MPTinR takes only separate chains of orders")
    model, replaced = restrictions.without_formulas(model)
    orders = column_orders(model)
    if orders.file != tuple(range(len(model.cells))) or (model.file_order and not orders.agree):
        notes.append(f"the columns of a table now go in the order {listing(model.categories)}")
    model, renamed = names.portable(model, names.parameter_rule(model), names.field)
    lines: list[str] = []
    previous = None
    for tree, label, terms in equations_by_cell(model):
        if tree != previous:
            lines += [f"# {tree}"] if previous is None else ["", f"# {tree}"]
        previous = tree
        lines.append(f"{polynomial_text(terms, powers=False)}  # {label}")
    return Written(lines, restrictions.restriction_lines(model), [*notes, *replaced, *renamed])
