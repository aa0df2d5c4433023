"""Prefix strings, such as `a b A B C`."""

from __future__ import annotations

import itertools
import re

from mptalg.algebra.compose import forest
from mptalg.algebra.recover import recovered
from mptalg.core.model import MAIN, Model, natural_labels
from mptalg.core.tree import Fork, Leaf, Node
from mptalg.errors import (
    MptError,
    Source,
    located,
)
from mptalg.formats.files import lines_of
from mptalg.formats.models import names, restrictions
from mptalg.formats.models.lines import (
    Written,
)
from mptalg.language.prefix import assembled, bmpt, prefix_text
from mptalg.language.printer import constraint_texts

_TOKEN = re.compile(r"[0-9]{1,9}|[^\W\d][\w.]*")
_SAMPLE = 5
"""Lines that show the format: more than a title, a count and a header."""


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


def has_numbered_leaves(source: Source) -> bool:
    """Whether the file has mptpy's strings, such as `a b 0 1 2`, and not equations."""
    lines = _tokens(source)
    # No equation is names and whole numbers only, unless it is a tree, a category and 0 or 1.
    return bool(lines) and all(
        len(tokens) > 2
        and not tokens[0].isdecimal()
        and all(map(_TOKEN.fullmatch, tokens))
        and all(map(str.isdecimal, tokens[-2:]))
        for tokens in lines
    )


def looks_like_prefix(source: Source) -> bool:
    """Whether every line is a string such as `abABC`, with more than one category."""
    try:
        lines = _tokens(source)
        return bool(lines) and all(bmpt(" ".join(tokens)).size > 1 for tokens in lines)
    except MptError:
        return False


def _tokens(source: Source) -> list[list[str]]:
    """Of the first lines, so that telling the format takes no time on a large file."""
    spans = (span for span, _ in lines_of(source) if span.text)
    return [span.text.split() for span in itertools.islice(spans, _SAMPLE)]


def read_numbered(source: Source) -> Model:
    """A tree on each line. Leaves number the columns of the data, and any word is a parameter."""
    spans = [span for span, _ in lines_of(source) if span.text]
    trees = []
    for span in spans:
        with located(span):
            trees.append(assembled(span.text.split(), _numbered_node))
    trees.sort(key=lambda tree: min(map(int, tree.labels)))
    model = forest([(MAIN if len(spans) == 1 else f"t{k}", x) for k, x in enumerate(trees, 1)])
    model = Model(
        model.trees, tuple(sorted(model.labels, key=int)), remarks=("",) * len(model.cells)
    )
    numbers = [int(label) for _, label in model.cells]
    if len(set(numbers)) == len(numbers) and numbers != sorted(numbers):
        raise MptError(
            f"`{source.name}` numbers its categories across the trees",
            help="give the categories of each tree numbers that follow one another",
        )
    return model


def _numbered_node(token: str) -> Node | None:
    if not _TOKEN.fullmatch(token):
        return None
    return Leaf(str(int(token))) if token.isdecimal() else Fork(token)


def write_prefix(model: Model) -> Written:
    model, replaced = restrictions.without_formulas(model)
    model, notes = names.portable(model, _lower_case, _upper_case)
    trees = [recovered(tree) for tree in model.trees]
    ordered = model.labels != natural_labels(trees)
    lines = [f"order of categories: {' '.join(model.labels)}"] if ordered else []
    for tree in trees:
        named = ordered or len(trees) > 1 or tree.name != MAIN
        text = prefix_text(tree.nodes)
        lines.append(f"{tree.name}: {text}" if named else text)
    return Written(lines, constraint_texts(model, str), replaced + notes)


def _lower_case(name: str) -> str:
    return names.r_name(name) if names.r_name(name)[0].islower() else f"p_{names.r_name(name)}"


def _upper_case(label: str) -> str:
    word = names.word(label).replace(".", "_")
    return word if word[0].isupper() or word[0].isdigit() else f"C_{word}"
