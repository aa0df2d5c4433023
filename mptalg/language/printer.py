"""Models as `.mpt` text that parses back to the same model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from mptalg.algebra.compose import double_roles
from mptalg.core.formula import Meaning
from mptalg.core.model import MAIN, Model, common_order, natural_labels
from mptalg.core.notation import meaning_text, number_text, polynomial_text, quoted
from mptalg.core.tree import Fork, Leaf, Node, Nodes, subtree_ends
from mptalg.errors import MptError

_WIDTH, _DEEPEST_INDENT = 88, 16


def constraint_texts(
    model: Model, name: Callable[[str], str] = quoted, formulas: bool = True
) -> list[str]:
    """One text for each constraint, with successive orders joined into chains."""

    def side(meaning: Meaning) -> str:
        return meaning_text(meaning, name)

    equations = (
        *model.constraints.equalities,
        *(model.constraints.definitions if formulas else ()),
    )
    texts = [f"{side(left)} = {side(right)}" for left, right in equations]
    chains: list[list[str]] = []
    for high, lower in model.constraints.below.items():
        for low in lower:
            if chain := next((chain for chain in chains if chain[-1] == low), None):
                chain.append(high)
            else:
                chains.append([low, high])
    texts += [" < ".join(map(side, chain)) for chain in chains]
    for x, (least, most) in model.constraints.bounds:
        texts += [f"{side(x)} > {side(least)}"] * (least > 0) + [f"{side(x)} < {side(most)}"] * (
            most < 1
        )
    return texts


def expression_text(model: Model, quote: Collection[str] = ()) -> str:
    """The model as an expression. Labels in `quote` get backticks, which vouch for them."""
    vouched = double_roles(model).union(quote)

    def label(text: str) -> str:
        return quoted(text, always=text in vouched)

    if [tree.name for tree in model.trees] == [MAIN]:
        text = _tree_text(model.trees[0].nodes, label, 0, 0)
    else:
        heads = [f"  tree {quoted(tree.name)} = " for tree in model.trees]
        lines = (
            head + _tree_text(t.nodes, label, 2, len(head)) for head, t in zip(heads, model.trees)
        )
        text = "{\n" + "\n".join(lines) + "\n}"
    in_trees = {name for tree in model.trees for name in tree.parameters}
    # Only `substitute` can bring in a name that no tree has.
    brings_names = len(in_trees) < len(model.written_parameters)
    if brings_names:
        formulas = dict(model.constraints.definitions)
        rules = (
            f"{quoted(x)} -> {meaning_text(formula, quoted)}" for x, formula in formulas.items()
        )
        text = f"substitute({text}, {', '.join(rules)})"
    constraints = constraint_texts(model, formulas=not brings_names)
    if len(", ".join(constraints)) > _WIDTH // 2:
        return text + " where\n  " + ",\n  ".join(constraints)
    return text + " where " * bool(constraints) + ", ".join(constraints)


def model_text(model: Model) -> str:
    """A whole program that is one bare expression."""
    return _declaration([model]) + expression_text(model)


def program_text(models: Sequence[Model]) -> str:
    """A whole program with a `model` statement for each."""
    taken = {name for model in models for name in (*model.labels, *model.written_parameters)}
    names = []
    for model in models:
        name = model.name
        while name in taken:
            name += "_model"
        taken.add(name)
        names.append(name)
    near = {
        x for model in models for x in model.labels if any(resembles(x, name) for name in names)
    }
    statements = (
        f"model {quoted(name)} = {expression_text(m, near)}" for name, m in zip(names, models)
    )
    return _declaration(models) + "\n\n".join(statements)


def _declaration(models: Sequence[Model]) -> str:
    """The order of the categories, where it is not that of their first appearance."""
    if all(model.labels == natural_labels(model.trees) for model in models):
        return ""
    everything = list(dict.fromkeys(label for model in models for label in model.labels))
    if (labels := common_order(everything, [model.labels for model in models])) is None:
        raise MptError(
            "these models order their categories differently", help="save them one by one"
        )
    lines = ["categories"]
    for label in labels:
        lines += [" "] * (len(lines[-1]) + len(label) > _WIDTH)
        lines[-1] += f" {quoted(label)},"
    return "\n".join(lines)[:-1] + "\n\n"


def resembles(word: str, defined: str) -> bool:
    """Whether one edit turns the word into a defined name of four or more letters."""
    if len(defined) < 4 or word == defined or abs(len(word) - len(defined)) > 1:
        return False
    k = next((k for k, (a, b) in enumerate(zip(word, defined)) if a != b), len(word))
    a, b = word[k:], defined[k:]
    return len(a) + len(b) < 2 or a[1:] in (b, b[1:]) or a == b[1:] or a[1::-1] + a[2:] == b


def _tree_text(nodes: Nodes, label: Callable[[str], str], indent: int, column: int) -> str:
    """A subtree stays on one line if it fits; otherwise its outcomes get a line each."""

    def own_text(node: Node) -> str:
        if isinstance(node, Fork):
            return quoted(node.weight) if isinstance(node.weight, str) else number_text(node.weight)
        if isinstance(node, Leaf):
            return label(node.category)
        rows = [f"{label(x)} = {polynomial_text(terms, quoted)}" for x, terms in node.rows]
        if sum(map(len, rows)) < _WIDTH - 30:
            return f"equations {{ {', '.join(rows)} }}"
        margin = "\n" + " " * indent
        return "equations {" + ",".join(f"{margin}  {row}" for row in rows) + margin + "}"

    texts, ends = list(map(own_text, nodes)), subtree_ends(nodes)
    widths = list(map(len, texts))
    for i in reversed(range(len(nodes))):
        if isinstance(nodes[i], Fork):
            widths[i] += (
                widths[i + 1] + widths[ends[i + 1]] + 6 + 2 * isinstance(nodes[i + 1], Fork)
            )
    pieces: list[str] = []
    pending: list[str | tuple[int, int, int]] = [(0, indent + 2, column)]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
            continue
        i, depth, column = item
        pieces.append(texts[i])
        if isinstance(nodes[i], Fork):
            gap, start = (
                (" ", 0) if column + widths[i] <= _WIDTH else ("\n" + " " * depth, depth + 3)
            )
            opening, closing = "()" if isinstance(nodes[i + 1], Fork) else ("", "")
            pending += [(ends[i + 1], depth, start), f"{closing}{gap}: "]
            pending += [(i + 1, min(depth + 4, _DEEPEST_INDENT), start), f"{gap}? {opening}"]
    return "".join(pieces)
