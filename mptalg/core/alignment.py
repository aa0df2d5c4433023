"""Several models of the same data: their categories matched, and their names kept apart."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

import attrs

from mptalg.core.model import Model
from mptalg.errors import MptError, listing


def alignment(model: Model, other: Model) -> list[int]:
    """For each category of `other`, where it stands in `model`."""

    def by_labels(which: Model, labels: Sequence[str]) -> list[Hashable]:
        """Trees with different names are the same tree if they have the same labels."""
        trees: dict[str, list[str]] = {}
        for (tree, _), label in zip(which.cells, labels):
            trees.setdefault(tree, []).append(label)
        return [(key, label) for own in trees.values() for key in [frozenset(own)] for label in own]

    namings: list[Callable[[Model], Sequence[Hashable]]] = [
        lambda which: which.cells,
        lambda which: by_labels(which, [label for _, label in which.cells]),
        lambda which: by_labels(which, which.unique_labels),
    ]
    for keys in namings:
        position = {key: j for j, key in enumerate(keys(model))}
        if len(position) == len(model.cells) == len(other.cells) and position.keys() == set(
            keys(other)
        ):
            return [position[key] for key in keys(other)]
    odd = sorted(set(model.labels) ^ set(other.labels)) or sorted(
        set(model.categories) ^ set(other.categories)
    )
    raise MptError(
        f"{'the models' if model.name == other.name else listing([model.name, other.name])} "
        "have different categories: "
        f"only one has {listing(odd, 6)}",
        help="they describe different data; `rename` or `merge` can make the categories agree",
    )


def distinctly_named(models: Sequence[Model]) -> list[Model]:
    if not models:
        raise MptError("there are no models to compare")
    names = [model.name for model in models]
    numbered = (
        name if names.count(name) == 1 else f"{name}#{names[: k + 1].count(name)}"
        for k, name in enumerate(names)
    )
    return [attrs.evolve(model, name=name) for model, name in zip(models, numbered)]
