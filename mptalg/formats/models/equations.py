"""Readers for other tools' model files: `.eqn`, MPTinR's easy format, and prefix strings."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from mptalg.algebra.compose import forest
from mptalg.algebra.recover import recovered
from mptalg.core import limits, polynomial
from mptalg.core.model import MAIN, Model, natural_labels
from mptalg.core.tree import Tree
from mptalg.errors import Diagnostic, LimitError, MptError, Source, Span, located
from mptalg.formats.files import lines_of
from mptalg.language.formulas import FormulaReader, Line, checked_equations, sums_to_one
from mptalg.language.prefix import bmpt

_MOST_ERRORS = 10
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


def generated_label(tree: int, category: int) -> str:
    """The label of a category in a file that has none, counting from 0."""
    return f"t{tree + 1}c{category + 1}"


def has_labels(model: Model) -> bool:
    return any(
        label != generated_label(k, j)
        for k, labels in enumerate(model.layout.values())
        for j, label in enumerate(labels)
    )


def looks_like_eqn(source: Source) -> bool:
    """Whether most lines start with two labels, which no line of the easy format does."""
    texts = [span.text for span, _ in lines_of(Source("", source.text[:100_000])) if span.text]
    return 2 * sum(bool(_TWO_LABELS.match(text)) for text in texts) > len(texts)


def read_eqn(source: Source) -> Model:
    """`tree category expression` lines, after at most a few lines of count, title and header."""
    spans = [span for span, _ in lines_of(source) if span.text.strip(";,")]
    limits.BRANCHES.check(len(spans) - 3)
    entries: list[tuple[str, Line] | MptError] = []
    read_formula = FormulaReader()
    for span in spans:
        entries.append(_attempt(span, read_formula))
        if (
            isinstance(entries[-1], MptError)
            and sum(isinstance(x, MptError) for x in entries) > _MOST_ERRORS
        ):
            break
    start = 0
    while start < min(3, len(entries) - 1) and _is_preamble(entries, spans, start):
        start += 1
    _raise_all([entry for entry in entries[start:] if isinstance(entry, MptError)])
    trees: dict[str, list[Line]] = {}
    labels: dict[str, None] = {}
    for entry in entries[start:]:
        assert not isinstance(entry, MptError)
        trees.setdefault(entry[0], []).append(entry[1])
        labels[entry[1].category] = None
    return Model(_checked_trees(source, trees), tuple(labels))


def _attempt(span: Span, read_formula: FormulaReader) -> tuple[str, Line] | MptError:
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
        quotes = int(len(match[3]) > 1 and match[3][0] == match[3][-1] == '"')
        formula = Span(
            span.source, span.start + match.start(3) + quotes, span.start + match.end(3) - quotes
        )
        tree, category = (match[k].strip('"') or match[k] for k in (1, 2))
        return tree, Line(category, read_formula(formula), span)
    except LimitError:
        raise
    except MptError as error:
        return error


def _is_preamble(
    entries: Sequence[tuple[str, Line] | MptError], spans: Sequence[Span], k: int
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
    return re.findall(r'[^\s;,"]+', text[:200]) or [""]


def read_easy(source: Source) -> Model:
    """A category on each line. A blank line ends a tree; a comment does if it sums to 1."""
    trees: list[list[Line]] = [[]]
    remarks: list[str] = []
    read_formula = FormulaReader()
    errors: list[MptError] = []
    for span, comment in lines_of(source):
        if span.text and len(errors) < _MOST_ERRORS:
            limits.BRANCHES.check(len(remarks))
            try:
                label = generated_label(len(trees) - 1, len(trees[-1]))
                trees[-1].append(Line(label, read_formula(span), span))
                remarks.append(comment or "")
            except LimitError:
                raise
            except MptError as error:
                errors.append(error)
        elif trees[-1] and (comment is None or sums_to_one(trees[-1])):
            trees.append([])
    _raise_all(errors)
    named = {f"t{k + 1}": lines for k, lines in enumerate(trees) if lines}
    labels = tuple(line.category for lines in trees for line in lines)
    return Model(_checked_trees(source, named), labels, remarks=tuple(remarks))


def read_prefix(source: Source) -> Model:
    """A prefix string on each line, after `name:` if there are several."""
    parts: list[tuple[str, Model]] = []
    spans = [span for span, _ in lines_of(source) if span.text]
    labels: list[str] = []
    for span in spans:
        name, _, text = span.text.rpartition(":")
        with located(span):
            if name == "order of categories":
                labels = text.split()
            else:
                parts.append(
                    (
                        name.strip() or (MAIN if len(spans) == 1 else f"t{len(parts) + 1}"),
                        bmpt(text),
                    )
                )
    if not parts:
        raise MptError(f"`{source.name}` has no prefix string")
    model = forest(parts)
    known = natural_labels(model.trees)
    return Model(model.trees, tuple(dict.fromkeys([*(x for x in labels if x in known), *known])))


def _checked_trees(source: Source, trees: Mapping[str, Sequence[Line]]) -> tuple[Tree, ...]:
    if not trees:
        raise MptError(f"`{source.name}` has no equations")
    terms = [term for lines in trees.values() for line in lines for term in line.terms]
    limits.BRANCHES.check(len(terms))
    limits.PARAMETERS.check(len(parameters := polynomial.names(terms)))
    checked, errors = [], []
    for name, lines in trees.items():
        try:
            checked.append(Tree(name, (checked_equations(lines, f"tree `{name}`", parameters),)))
        except MptError as error:
            errors.append(error)
            if len(errors) == _MOST_ERRORS:
                break
    _raise_all(errors)
    return tuple(map(recovered, checked))


def _raise_all(errors: Sequence[MptError]) -> None:
    diagnostics: list[Diagnostic] = [d for error in errors for d in error.diagnostics]
    if diagnostics:
        raise MptError.of(diagnostics[:_MOST_ERRORS])
