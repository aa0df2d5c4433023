"""The `.eqn` files of multiTree, TreeBUGS and MPTinR."""

from __future__ import annotations

import re
from collections.abc import Sequence

from mptalg.core import limits, polynomial
from mptalg.core.model import Model
from mptalg.core.notation import polynomial_text
from mptalg.errors import (
    LimitError,
    MptError,
    Source,
    Span,
    listing,
)
from mptalg.formats.files import lines_of
from mptalg.formats.models import decimals, names, restrictions
from mptalg.formats.models.lines import (
    MOST_ERRORS,
    Written,
    checked_trees,
    equations_by_cell,
    raise_all,
)
from mptalg.formats.models.orders import (
    column_orders,
    has_labels,
    r_orders,
    survive_r,
)
from mptalg.language.formulas import (
    Contribution,
    FormulaReader,
    sums_to_one,
)

_LABEL = r'"[^"]+"|[^\s;]+'
# Fields between semicolons or tabs may hold spaces; otherwise any white space separates them.
_FIELDS = [
    re.compile(r"([^;]*[^;\s])\s*;\s*([^;]*[^;\s])\s*;\s*([^;]*[^;\s])[;\s]*"),
    re.compile(r"([^\t]*\S) *\t\s*([^\t]*\S) *\t\s*([^\t]+)"),
    re.compile(r"([^\s,]+)\s*,\s*([^\s,]+)\s*,\s*([^,]+),*"),
    re.compile(rf"({_LABEL})\s+({_LABEL})\s+(.+)"),
]
_HEADER = re.compile(r"\W*tree\w*\W+cat\w*\W+(eq|expr|formula|prob|branch|mpt)[a-z_]*\W*$", re.I)
_TWO_LABELS = re.compile(r'"?[\w.-]*\w"?(\s*[;,]\s*|\s+)"?\w[\w.-]*"?[;,\s]+[\w(."]')
_PREAMBLE = 3
"""Lines that may stand before the equations: a title, a count and a header."""
_SAMPLE = 100_000
"""Characters that show the format, so that telling it takes no time on a large file."""
_NUMBERED = "# The numbers before the names keep MPTinR from sorting the categories."
_NUMBER = re.compile(r"^[tc]\d+_(?=.)")


def looks_like_eqn(source: Source) -> bool:
    """Whether most lines start with two labels, which no line of the easy format does."""
    texts = [span.text for span, _ in lines_of(Source("", source.text[:_SAMPLE])) if span.text]
    return 2 * sum(bool(_TWO_LABELS.match(text)) for text in texts) > len(texts)


def read_eqn(source: Source) -> Model:
    """`tree category expression` lines, after at most a few lines of count, title and header."""
    spans = [span for span, _ in lines_of(source) if span.text.strip(";,")]
    limits.BRANCHES.check(len(spans) - _PREAMBLE)
    entries: list[tuple[str, Contribution] | MptError] = []
    read_formula, failures = FormulaReader(), 0
    for span in spans:
        entries.append(entry := _attempt(span, read_formula))
        if isinstance(entry, MptError) and (failures := failures + 1) > MOST_ERRORS:
            break
    start = 0
    while start < min(_PREAMBLE, len(entries) - 1) and _is_preamble(entries, spans, start):
        start += 1
    raise_all([entry for entry in entries[start:] if isinstance(entry, MptError)])
    lines = [entry for entry in entries[start:] if not isinstance(entry, MptError)]
    if decimals.has_long_decimals(source.text):
        lines = [(tree, _with_fractions(line)) for tree, line in lines]
    if _NUMBERED in source.text:
        lines = _unnumbered(lines)
    trees: dict[str, list[Contribution]] = {}
    for tree, line in lines:
        trees.setdefault(tree, []).append(line)
    labels = tuple(dict.fromkeys(line.category for _, line in lines))
    cells = dict.fromkeys((tree, line.category) for tree, own in trees.items() for line in own)
    listed = () if _NUMBERED in source.text else tuple(cells)
    return Model(checked_trees(source, trees), labels, file_order=listed)


def _with_fractions(line: Contribution) -> Contribution:
    return line._replace(terms=[(decimals.restored(c), factors) for c, factors in line.terms])


def _unnumbered(lines: list[tuple[str, Contribution]]) -> list[tuple[str, Contribution]]:
    """The names that `write_eqn` was given, unless the file was edited so that some would merge."""
    trees = {tree: _NUMBER.sub("", tree) for tree, _ in lines}
    labels = {line.category: _NUMBER.sub("", line.category) for _, line in lines}
    if any(len(set(plain.values())) < len(plain) for plain in (trees, labels)):
        return lines
    return [(trees[tree], line._replace(category=labels[line.category])) for tree, line in lines]


def _attempt(span: Span, read_formula: FormulaReader) -> tuple[str, Contribution] | MptError:
    try:
        if len([field for field in span.text.split(";") if field.strip()]) > 3:
            raise MptError(
                "this line has a fourth field, like the latent distributions of a GPT model",
                span,
                "an MPT equation has only `tree category expression`; remove the further fields",
            )
        match = next(filter(None, (pattern.fullmatch(span.text) for pattern in _FIELDS)), None)
        if match is None:
            raise MptError(
                "expected `tree category expression`",
                span,
                "give all three, separated by spaces or tabs",
            )
        formula = Span(span.source, span.start + match.start(3), span.start + match.end(3))
        if len(match[3]) > 1 and match[3][0] == match[3][-1] == '"':
            formula = Span(span.source, formula.start + 1, formula.end - 1)
        tree, category = (match[k].strip('"') or match[k] for k in (1, 2))
        return tree, Contribution(category, read_formula(formula), span)
    except LimitError:
        raise
    except MptError as error:
        return error


def _is_preamble(
    entries: Sequence[tuple[str, Contribution] | MptError], spans: Sequence[Span], k: int
) -> bool:
    """A count, a header or a title. Three words of a title also parse as an equation."""
    entry, text = entries[k], spans[k].text
    name, *rest = _words(text)
    if not rest or _HEADER.match(text):
        return True
    later = zip(entries[k + 1 :], spans[k + 1 :])
    others = [x for x, span in later if name in span.text and _words(span.text)[0] == name]
    if not others:
        # Only the first line can be a title that reads like a tree of one category.
        return not k or (isinstance(entry, MptError) and not re.search(r"[*+]|1\s*-", text))
    lines = [x[1] for x in others if not isinstance(x, MptError)]
    needless = len(lines) == len(others) and sums_to_one(lines)
    return needless and not k and isinstance(entry, MptError)


def _words(text: str) -> list[str]:
    return re.findall(r'[^\s;,"]+', text) or [""]


def write_eqn(model: Model) -> Written:
    """MPTinR, which sorts the names, takes the columns in the order that the model has.

    For a model from an `.eqn` file, that is the order in which it took them there.
    """
    model, notes = restrictions.built_in(model, "TreeBUGS takes no orders")
    model, replaced = restrictions.without_formulas(model)
    orders = column_orders(model)
    wanted = orders.sorted if model.file_order else orders.file
    # multiTree and TreeBUGS take equal labels in two trees for one category.
    labels = names.fresh(model.unique_labels, names.field)
    trees = names.fresh(list(model.layout), names.field)
    if not has_labels(model) and not model.file_order:
        trees, labels = _padded(model)
    plain, renamed = names.renamed(
        model, names.parameter_rule(model), trees, dict(zip(model.cells, labels))
    )
    cells = _sorting_as(plain, wanted, any_locale=not model.file_order)
    branches = {(tree, label): terms for tree, label, terms in equations_by_cell(plain)}
    lines = [
        f"{' '.join(cells[cell])} {_branch_text(term)}"
        for cell in _as_listed(plain, orders.file)
        for term in branches[cell] or [(0, ())]
    ]
    lines.insert(0, str(len(lines)))
    if changed := [
        f"{'.'.join(old)} -> {'.'.join(new)}" for old, new in cells.items() if old != new
    ]:
        lines.append(_NUMBERED)
        notes.append(
            f"names are numbered, so that MPTinR keeps their order: {listing(changed, 4)}. "
            "Data for TreeBUGS and multiTree need the new labels; mptalg reads the old ones"
        )
    return Written(lines, restrictions.restriction_lines(plain), [*notes, *replaced, *renamed])


def _branch_text(term: polynomial.Term) -> str:
    """Without spaces, at which MPTinR would split it."""
    return decimals.with_decimals(polynomial_text([term], powers=False)).replace(" ", "")


def _as_listed(model: Model, order: Sequence[int]) -> list[tuple[str, str]]:
    """The cells in this order within each tree."""
    place = {tree: k for k, tree in enumerate(model.layout)}
    return sorted(map(model.cells.__getitem__, order), key=lambda cell: place[cell[0]])


def _serial(letter: str, k: int, count: int) -> str:
    """Such as t07, which sorts before t10."""
    return f"{letter}{k + 1:0{len(str(count))}}"


def _padded(model: Model) -> tuple[list[str], list[str]]:
    trees = [_serial("t", k, len(model.trees)) for k in range(len(model.trees))]
    return trees, [
        tree + _serial("c", j, len(labels))
        for tree, labels in zip(trees, model.layout.values())
        for j in range(len(labels))
    ]


def _sorting_as(
    model: Model, wanted: Sequence[int], any_locale: bool
) -> dict[tuple[str, str], tuple[str, str]]:
    """A name for each cell under which R sorts them as wanted, with as few numbers as will do."""
    order = [model.cells[j] for j in wanted]
    listed = list(dict.fromkeys(tree for tree, _ in order))
    trees = {tree: f"{_serial('t', k, len(listed))}_{tree}" for k, tree in enumerate(listed)}
    labels = {x: f"{_serial('c', j, len(order))}_{x}" for j, (_, x) in enumerate(order)}
    for new_trees, new_labels in ({}, {}), (trees, {}), ({}, labels), (trees, labels):
        cells = {(t, x): (new_trees.get(t, t), new_labels.get(x, x)) for t, x in model.cells}
        usual, in_c = r_orders(list(cells.values()))
        distinct = all(survive_r(set(column)) for column in zip(*cells.values()))
        if distinct and usual == tuple(wanted) and (in_c == usual or not any_locale):
            return cells
    raise MptError(
        "MPTinR takes the columns tree by tree, but these categories are numbered across the trees",
        help="rename the categories, or export the model as a .model file",
    )
