"""From rows that each belong to a condition to persons, with counts in the trees of all of them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from mptalg.algebra import naming
from mptalg.core.arrays import Ints
from mptalg.core.counts import Data, Factor
from mptalg.core.limits import Limit
from mptalg.core.model import Model, model_of
from mptalg.core.tree import Tree, relabel
from mptalg.errors import MptError, listing, plural
from mptalg.formats.tables.cells import MISSING, cell_text, is_number, number

_SIGNS = {"+": "plus", "-": "minus", "−": "minus", "<": "below", ">": "above"}
"""What these become at the start or the end of a value, so that `CS+` and `CS-` stay apart."""
_CELLS = Limit(50_000_000, "counts of persons in the categories of all conditions")
_FEW = 6
"""Conditions that a note lists."""


class Split(NamedTuple):
    """A model as copies of one set of trees."""

    base: Model
    """Only its categories matter."""
    places: Mapping[str, Sequence[int]]
    """For each condition, where the categories of `base` stand in the whole model."""


def condition_name(value: Any) -> str:
    """The suffix that a cell gives to trees and parameters, such that a constraint can name it."""
    text = unicodedata.normalize("NFC", cell_text(value).strip())
    text = re.sub(r"^[-+−<>]|[-+−<>]$", lambda sign: f" {_SIGNS[sign[0]]} ", text)
    return re.sub(r"\W+", "_", text).strip("_")


def conditioned(model: Model, data: Data) -> Model:
    """The model with the conditions of the data that it does not have already."""
    size, missing = len(data.categories), []
    for factor in reversed(data.factors):
        if size > len(model.cells):
            missing.append(factor)
            size //= len(factor.names)
    for factor in reversed(missing):
        share = [name for name in data.shared if name in model.written_parameters]
        model = attrs.evolve(naming.conditions(model, factor.names, share), name=model.name)
    return model


def split(model: Model, values: Iterable[str], bare: bool) -> Split | None:
    """The model's conditions, if some of these values end, or start, the names of all its trees.

    With `bare`, a tree may be called as its condition and nothing more.
    """
    names = sorted(set(filter(None, map(condition_name, values))), key=lambda x: (-len(x), x))
    return _split(model, names, bare, at_end=True) or _split(model, names, bare, at_end=False)


def own_split(model: Model) -> Split | None:
    """The conditions that the last parts of the trees' names show."""
    return split(model, (tree.rpartition("_")[2] for tree in model.layout), bare=False)


def _split(model: Model, names: Sequence[str], bare: bool, at_end: bool) -> Split | None:
    def without(text: str, name: str) -> str:
        size = len(name) + 1
        affix, rest = (text[-size:], text[:-size]) if at_end else (text[:size], text[size:])
        fits = affix.casefold() == (f"_{name}" if at_end else f"{name}_").casefold()
        return rest if fits and rest else text

    def condition_of(tree: str) -> str | None:
        fitting = [x for x in names if without(tree, x) != tree or (bare and x == tree)]
        return min(fitting, key=lambda x: x not in tree, default=None)

    owners = {tree: name for tree in model.layout if (name := condition_of(tree)) is not None}
    if len(owners) < len(model.layout) or len(set(owners.values())) < 2:
        return None
    stems = {tree: "main" if tree == x else without(tree, x) for tree, x in owners.items()}
    for own_labels in False, True:
        cells: dict[str, dict[tuple[str, str], int]] = {}
        for j, (tree, label) in enumerate(model.cells):
            stem = without(label, owners[tree]) if own_labels else label
            cells.setdefault(owners[tree], {})[stems[tree], stem] = j
        name, first = next(iter(cells.items()))
        alike = all(own.keys() == first.keys() for own in cells.values())
        if alike and len(first) * len(cells) == len(model.cells):
            labels = {model.cells[j][1]: label for (_, label), j in first.items()}
            own = [tree for tree in model.trees if owners[tree.name] == name]
            base = model_of(
                [Tree(stems[t.name], relabel(t.nodes, labels.__getitem__)) for t in own]
            )
            order = dict.fromkeys(labels[x] for x in model.labels if x in labels)
            base = attrs.evolve(base, labels=tuple(order))
            return Split(base, {x: [own[cell] for cell in base.cells] for x, own in cells.items()})
    return None


def spread(data: Data, model: Model, column: str, apart: Collection[str]) -> tuple[Model, Data]:
    """The model with a condition for each value of the column, and the counts for it."""
    values = data.filled(column)
    names = _names(values, column)
    if len(names) < 2:
        raise MptError(
            f"the column `{column}` has only the value {listing(names)}",
            help="conditions need two or more; leave out --conditions, or select more rows",
        )
    own = split(model, names, bare=False)
    if own is not None and _keeps_to(data, own, values):
        # The table names whole trees, and the model has these conditions already.
        return model, _with_factor(data.merged(_members(data, apart)), _factor(column, own))
    whole = naming.conditions(model, names)
    width = len(model.cells)
    places = {name: range(k * width, (k + 1) * width) for k, name in enumerate(names)}
    return whole, placed(data, whole, Split(model, places), column, apart)


def placed(data: Data, model: Model, parts: Split, column: str, apart: Collection[str]) -> Data:
    """Counts of `parts.base` as those of the whole model. Rows of one person become one."""
    values = data.filled(column)
    index = {name: k for k, name in enumerate(parts.places)}
    index = {name.casefold(): k for name, k in index.items()} | index
    codes = {}
    for value in dict.fromkeys(values):
        name = condition_name(value)
        if (code := index.get(name, index.get(name.casefold()))) is None:
            raise MptError(
                f"the column `{column}` has `{value}`, "
                f"but the model's conditions are {listing(parts.places)}",
                help=f'leave those rows out with --select "{column} != {value}"',
            )
        codes[value] = code
    places = np.array([list(own) for own in parts.places.values()])
    members = _members(data, apart)
    persons = data.merged(members)
    _CELLS.check(len(persons) * len(model.cells))
    counts = np.zeros((len(persons), len(model.cells)))
    np.add.at(counts, (members[:, None], places[list(map(codes.__getitem__, values))]), data.counts)
    origin = np.empty(len(model.cells), np.int64)
    origin[places] = np.arange(places.shape[1])
    widened = attrs.evolve(
        persons,
        categories=model.categories,
        counts=counts,
        factors=tuple(factor.taken(origin.tolist()) for factor in data.factors),
    )
    return _with_factor(widened, _factor(column, parts))


def _names(values: Sequence[Any], column: str) -> list[str]:
    """Numbers in their order, and words by first appearance."""
    texts = list(dict.fromkeys(map(cell_text, values)))
    for text in MISSING.intersection(texts):
        raise MptError(
            f"`{text}` in the column `{column}` may be a condition or a missing value",
            help=f'rename it, or leave such rows out with --select "{column} != NA"',
        )
    if all(map(is_number, texts)):
        texts.sort(key=lambda text: number(text) or 0)
    names: dict[str, str] = {}
    for text in texts:
        name = condition_name(text)
        if not name or names.setdefault(name, text) != text:
            raise MptError(
                f"`{names[name]}` and `{text}` in `{column}` would both be called `{name}`"
                if name
                else f"`{text}` in the column `{column}` cannot be part of a parameter's name",
                help="name the conditions with letters and digits",
            )
    return list(names)


def _keeps_to(data: Data, parts: Split, values: Sequence[Any]) -> bool:
    """Whether each row has counts only in the trees of its own condition."""
    names = np.array([condition_name(value) for value in values])
    return not any(data.counts[names != x][:, list(own)].any() for x, own in parts.places.items())


def _factor(column: str, parts: Split) -> Factor:
    owners = {j: k for k, own in enumerate(parts.places.values()) for j in own}
    return Factor(column, tuple(parts.places), tuple(owners[j] for j in sorted(owners)))


def _members(data: Data, apart: Collection[str]) -> Ints:
    """A number for each row, equal for those of one person that agree in the columns `apart`."""
    if data.person:
        data.filled(data.person)
    return data.persons([name for name in apart if name in data.columns])


def _with_factor(data: Data, factor: Factor) -> Data:
    return attrs.evolve(data, factors=(*data.factors, factor)).noted(_design(data, factor))


def _design(data: Data, factor: Factor) -> str:
    """Who is in which condition, which shows at once if persons were told apart wrongly."""
    persons = data.merged(data.persons())
    present = factor.presence(persons.counts)
    sizes = [f"{name} {size:,}" for name, size in zip(factor.names, present.sum(axis=0).tolist())]
    shown = ", ".join(sizes) if len(sizes) <= _FEW else plural(len(sizes), "condition")
    if data.person is None:
        return (
            f"conditions by `{factor.column}`, with each data set taken for a person ({shown}); "
            "--id names a column of persons"
        )
    several = int(np.count_nonzero(present.sum(axis=1) > 1))
    if not several:
        return f"conditions by `{factor.column}`, between persons ({shown})"
    who = plural(len(present), "person")
    who = who if several == len(present) else f"{several:,} of {who}"
    return (
        f"conditions by `{factor.column}` ({shown}), within {who}; "
        f"if `{data.person}` starts anew in each, say --id {factor.column},{data.person}"
    )
