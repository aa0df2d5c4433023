"""Names that other tools can read."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import attrs

from mptalg.core.constraints import solve
from mptalg.core.model import Model
from mptalg.core.tree import Tree, relabel, substitute
from mptalg.errors import (
    listing,
)

_RESERVED = re.compile(
    r"if|else|for|in|while|repeat|function|next|break|NA|NA_\w+_|NULL|TRUE|FALSE"  # R's words
    r"|(?i:nan|inf|infinity)"  # R reads these as numbers
    r"|FE|FIXED_EFFECT|hank\d+(y\d+)?"  # TreeBUGS's and MPTinR's own
)


def word(name: str) -> str:
    return re.sub(r"[^\w.]", "_", name)


def r_name(name: str) -> str:
    text = re.sub(r"\.(?!\w)", "_", word(name))
    return text if text[0].isalpha() and not _RESERVED.fullmatch(text) else f"p_{text}"


def parameter_rule(model: Model) -> Callable[[str], str]:
    """MPTinR restricts by replacing text, and would take the `a` of `a.1` for `a`."""
    if not model.constraints:
        return r_name
    return lambda name: r_name(name.replace(".", "_"))


def field(label: str) -> str:
    return re.sub(r"""[\s#;,:"'\\]""", "_", label)


def fresh(names: Sequence[str], rule: Callable[[str], str]) -> list[str]:
    """The names under the rule, all different. Those that it does not change stay."""
    kept = {name for name in names if rule(name) == name}
    given: dict[str, None] = {}
    for name in names:
        candidate = rule(name)
        while candidate in given or (candidate != name and candidate in kept):
            candidate += "_"
        given[candidate] = None
    return list(given)


def portable(
    model: Model, parameter: Callable[[str], str], label: Callable[[str], str]
) -> tuple[Model, list[str]]:
    """The model under names that a format can hold, and a note for each kind of change."""
    labels = dict(zip(model.labels, fresh(model.labels, label)))
    cells = {cell: labels[cell[1]] for cell in model.cells}
    result, notes = renamed(model, parameter, fresh(list(model.layout), field), cells)
    return attrs.evolve(result, labels=tuple(labels.values())), notes


def renamed(
    model: Model,
    parameter: Callable[[str], str],
    trees: Sequence[str],
    cells: Mapping[tuple[str, str], str],
) -> tuple[Model, list[str]]:
    """The model with these names for its trees and cells, and a note for each kind of change."""
    parameters = dict(zip(model.written_parameters, fresh(model.written_parameters, parameter)))

    def new_tree(tree: Tree, name: str) -> Tree:
        nodes = relabel(tree.nodes, lambda label: cells[tree.name, label])
        return Tree(name, substitute(nodes, parameters.__getitem__))

    changes: dict[str, Iterable[tuple[str, str]]] = {
        "parameters": parameters.items(),
        "trees": zip(model.layout, trees),
        "categories": [(label, new) for (_, label), new in cells.items()],
    }
    notes = [
        f"{kind} renamed for this format: {listing(dict.fromkeys(changed), 6)}"
        for kind, pairs in changes.items()
        if (changed := [f"{old} -> {new}" for old, new in pairs if old != new])
    ]
    constraints = solve(model.constraints.renamed(parameters.__getitem__))
    labels = tuple(dict.fromkeys(cells.values()))
    return Model(tuple(map(new_tree, model.trees, trees)), labels, constraints), notes
