"""The orders in which a table without names may list a model's categories."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from mptalg.core.model import Model

_GENERATED = re.compile(r"t0*(\d+)c0*(\d+)")
_R_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_PUNCTUATION = "_-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
"""In the order of the Unicode collation algorithm, which puts them all before digits."""


def generated_label(tree: int, category: int) -> str:
    """The label of a category in a file that has none, counting from 0."""
    return f"t{tree + 1}c{category + 1}"


def has_labels(model: Model) -> bool:
    return any(
        _GENERATED.sub(r"t\1c\2", label) != generated_label(k, j)
        for k, labels in enumerate(model.layout.values())
        for j, label in enumerate(labels)
    )


def is_numbered(model: Model) -> bool:
    """Whether the categories are the numbers 1 to J."""
    return set(model.labels) == {str(j + 1) for j in range(len(model.cells))}


def by_number(model: Model) -> Model:
    """An `.eqn` file's categories 1 to J in that order, as far as its trees allow."""
    if not model.file_order or not is_numbered(model):
        return model
    trees = sorted(model.trees, key=lambda tree: min(map(int, tree.labels)))
    return attrs.evolve(model, trees=tuple(trees), labels=tuple(sorted(model.labels, key=int)))


class Orders(NamedTuple):
    """For each column, the index of its category."""

    file: tuple[int, ...]
    sorted: tuple[int, ...]
    """As MPTinR reads an `.eqn` file: by tree, then by label."""
    sorted_in_c: tuple[int, ...]
    """The same where R runs in the C locale, which puts all capitals first."""

    @property
    def agree(self) -> bool:
        return self.file == self.sorted == self.sorted_in_c


def column_orders(model: Model) -> Orders:
    index = {cell: j for j, cell in enumerate(model.cells)}
    listed = model.file_order if set(model.file_order) == index.keys() else model.cells
    if is_numbered(model):
        listed = tuple(sorted(listed, key=lambda cell: int(cell[1])))
    file = tuple(map(index.__getitem__, listed))
    if not model.file_order and not has_labels(model):
        # MPTinR takes the lines of the easy format as they come.
        return Orders(file, file, file)
    return Orders(file, *r_orders(model.cells))


def r_orders(cells: Sequence[tuple[str, str]]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """How R sorts pairs of tree and label: in usual locales, and in the C locale."""
    return _sorted(cells, _collation), _sorted(cells, str)


def _sorted(cells: Sequence[tuple[str, str]], collation: Callable[[str], Any]) -> tuple[int, ...]:
    trees, labels = (_keys(set(column), collation) for column in zip(*cells))
    keys = [(trees[tree], labels[label]) for tree, label in cells]
    return tuple(sorted(range(len(keys)), key=keys.__getitem__))


def _keys(names: Collection[str], collation: Callable[[str], Any]) -> Mapping[str, Any]:
    """R sorts a column as numbers if it has nothing else."""
    key = float if all(map(_R_NUMBER.fullmatch, names)) else collation
    return {name: key(name) for name in names}


def _collation(name: str) -> tuple[list[int], str, str]:
    """Letters decide first, then accents, then case, with small letters before capitals."""
    spelt = unicodedata.normalize("NFD", name.casefold())
    weights = [
        _PUNCTUATION.index(char) - len(_PUNCTUATION) if char in _PUNCTUATION else ord(char)
        for char in spelt
        if not unicodedata.combining(char)
    ]
    return weights, spelt, name.swapcase()


def survive_r(names: Collection[str]) -> bool:
    """Whether R keeps these names apart. It reads NA as missing, and 1 and 01 as one number."""
    return "NA" not in names and len(set(_keys(names, str).values())) == len(names)
