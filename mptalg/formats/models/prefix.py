"""Prefix strings, such as `a b A B C`."""

from __future__ import annotations

from mptalg.algebra.compose import forest
from mptalg.algebra.recover import recovered
from mptalg.core.model import MAIN, Model, natural_labels
from mptalg.errors import (
    MptError,
    Source,
    located,
)
from mptalg.formats.files import lines_of
from mptalg.formats.models import names
from mptalg.formats.models.lines import (
    Written,
)
from mptalg.language.prefix import bmpt, prefix_text
from mptalg.language.printer import constraint_texts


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


def write_prefix(model: Model) -> Written:
    model, notes = names.portable(model, _lower_case, _upper_case)
    trees = [recovered(tree) for tree in model.trees]
    ordered = model.labels != natural_labels(trees)
    lines = [f"order of categories: {' '.join(model.labels)}"] if ordered else []
    for tree in trees:
        named = ordered or len(trees) > 1 or tree.name != MAIN
        text = prefix_text(tree.nodes)
        lines.append(f"{tree.name}: {text}" if named else text)
    return Written(lines, constraint_texts(model, str), notes)


def _lower_case(name: str) -> str:
    return names.r_name(name) if names.r_name(name)[0].islower() else f"p_{names.r_name(name)}"


def _upper_case(label: str) -> str:
    word = names.word(label).replace(".", "_")
    return word if word[0].isupper() or word[0].isdigit() else f"C_{word}"
