"""The public model: the operators as methods, text constraints, printing and notebook display."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

import attrs
import numpy as np

from mptalg.algebra import compose, naming, substitution
from mptalg.algebra.canonical import canonical as canonical_form
from mptalg.algebra.fold import fold
from mptalg.algebra.unorder import unorder as without_orders
from mptalg.api import session
from mptalg.core import exact
from mptalg.core import model as core
from mptalg.core.constraints import Operand, Relation
from mptalg.core.exact import Point
from mptalg.core.model import Sizes
from mptalg.core.signatures import checks_arguments
from mptalg.core.tree import Leaf
from mptalg.errors import MptError, Span, listing, suggestion
from mptalg.formats.files import Location, source_of
from mptalg.formats.models.restrictions import constraints_in, read_restrictions
from mptalg.language.formulas import read_polynomial
from mptalg.language.prefix import prefix_text
from mptalg.language.printer import model_text
from mptalg.plots import canvas, trees

__all__ = [
    "Model",
    "canonical",
    "choose",
    "conditions",
    "extend",
    "forest",
    "join",
    "layer",
    "merge",
    "pool",
    "rename",
    "replace",
    "split",
    "substitute",
    "unorder",
    "where",
]

Texts: TypeAlias = str | Sequence[str]
Paths: TypeAlias = Location | Sequence[Location]
_Folded = TypeVar("_Folded")


# A notebook draws a model that it shows; a larger one would be slow and illegible.
_MOST_BRANCHES_SHOWN = 300


class Model(core.Model):
    """An MPT model. It is immutable, so each operator gives a new one. `str` gives `.mpt` text."""

    def __str__(self) -> str:
        return model_text(self)

    def __repr__(self) -> str:
        if self.size > _MOST_BRANCHES_SHOWN:
            return (
                f"<Model {self.name!r}: {len(self.trees)} trees, "
                f"{len(self.cells)} categories, {len(self.parameters)} parameters>"
            )
        text = str(self)
        return (
            f'mptalg.parse("""\n{text}\n""")'
            if "\n" in text and '"' not in text and "\\" not in text
            else f"mptalg.parse({text!r})"
        )

    def _repr_svg_(self) -> str | None:
        return canvas.svg_text(trees.as_figure(self)) if self.size <= _MOST_BRANCHES_SHOWN else None

    @checks_arguments
    def named(self, name: str) -> Model:
        """The same model under another name in reports."""
        return attrs.evolve(self, name=name)

    @checks_arguments
    def where(self: Model, *constraints: str, restrictions: Location | None = None) -> Model:
        """With constraints such as `"a = g, D1 < D2"`, and those of a restrictions file."""
        if not all(isinstance(text, str) for text in constraints):
            raise MptError("constraints are texts", help='write `where("g = 0.5", "D1 < D2")`')
        relations = relations_of(
            constraints, [restrictions] if restrictions else [], "<constraints>"
        )
        return self._derived(compose.where(self, relations))

    @checks_arguments
    def substitute(self: Model, formulas: Mapping[str, str] | None = None, /, **more: str) -> Model:
        """Each named parameter as a polynomial, such as `"k * c_young"`, whose names may be new."""
        rules = []
        for name, text in {**(formulas or {}), **more}.items():
            if not isinstance(text, str):
                raise MptError(f"the formula of `{name}` must be a text, not {text!r}")
            source = source_of("<formula>", text)
            rules.append((_name(name), read_polynomial(Span(source, 0, len(source.text)))))
        return self._derived(substitution.substitute(self, rules))

    @checks_arguments
    def replace(self: Model, grafts: Mapping[str, Part] | None = None, /, **more: Part) -> Model:
        """Every leaf of each named category becomes the given tree, all at once."""
        parts = {category: as_part(tree) for category, tree in {**(grafts or {}), **more}.items()}
        return self._derived(compose.replace(self, list(parts.items())), *parts.values())

    @checks_arguments
    def extend(self: Model, follower: Part) -> Model:
        """Every category X is followed by a copy of `follower` with categories X_Y."""
        return self._derived(compose.extend(self, as_part(follower)), as_part(follower))

    @checks_arguments
    def layer(self: Model, layers: int) -> Model:
        """Extended by itself to this many layers."""
        return self._derived(compose.layer(self, int(layers)))

    @checks_arguments
    def merge(
        self: Model, categories: Texts | Mapping[Texts, str], into: str | None = None
    ) -> Model:
        """`merge(["X", "Y"], "Z")`, or several at once as `merge({("X", "Y"): "Z"})`."""
        if not isinstance(categories, Mapping) and into is None:
            raise MptError("`merge` needs a name for the merged category")
        rules: Iterable[tuple[Any, Any]] = (
            categories.items() if isinstance(categories, Mapping) else [(categories, into)]
        )
        return self._derived(
            naming.merge(self, [(_names(sources), _name(new)) for sources, new in rules])
        )

    @checks_arguments
    def split(self: Model, category: str, count: int) -> Model:
        """The category X becomes this many equally likely categories X_1, X_2, ..."""
        return self._derived(naming.split(self, category, int(count)))

    @checks_arguments
    def unorder(self: Model) -> Model:
        """The equivalent model without orders and bounds."""
        return self._derived(without_orders(self))

    @checks_arguments
    def pool(self: Model, n: Sizes) -> Model:
        """One tree, joined by the constants N_k/N."""
        return self._derived(naming.pool(self, n))

    @checks_arguments
    def conditions(
        self: Model,
        names: str | Iterable[str | int],
        share: Texts = (),
        *,
        vary: Texts | None = None,
    ) -> Model:
        """A copy for each condition. Trees and unshared parameters get its name as a suffix.

        `vary` is the opposite of `share`: all other parameters are shared.
        """
        suffixes = _names(names if isinstance(names, str) else [str(name) for name in names])
        varied = None if vary is None else _names(vary)
        return self._derived(naming.conditions(self, suffixes, _names(share), varied))

    @checks_arguments
    def rename(self: Model, names: Mapping[str, str] | None = None, /, **more: str) -> Model:
        """New names for parameters, categories or trees, all at once."""
        return self._derived(
            naming.rename(
                self, [(old, _name(new)) for old, new in {**(names or {}), **more}.items()]
            )
        )

    @checks_arguments
    def canonical(self: Model, keep_labels: bool = False) -> Model:
        """Equal for models that differ only by renaming, and by swapping θ with 1−θ."""
        return self._derived(canonical_form(self, keep_labels))

    @checks_arguments
    def prefix(self) -> str:
        """A single tree as Purdy and Batchelder's prefix string."""
        if self.constraints.ranges:
            raise MptError(
                "a prefix string cannot hold orders or bounds", help="`save` writes them beside it"
            )
        compose.only_tree(self)
        return prefix_text(self.resolved[0].nodes)

    @checks_arguments
    def fold(
        self,
        leaf: Callable[[str], _Folded],
        fork: Callable[[Operand, _Folded, _Folded], _Folded],
        tree: str | None = None,
    ) -> _Folded:
        """Walk a binary tree from its leaves up, with ties and fixed values applied.

        `leaf` gets a category, and `fork` a weight and the results of its two outcomes. `tree`
        names the tree if there are several.
        """
        named = {one.name: one for one in self.resolved}
        if tree is None and len(named) > 1:
            raise MptError(
                "the model has several trees", help=f"set `tree` to one of {listing(named)}"
            )
        if tree is not None and tree not in named:
            raise MptError(f"the model has no tree `{tree}`", help=suggestion(tree, named, "trees"))
        return fold((named[tree] if tree else self.resolved[0]).nodes, leaf, fork)

    @checks_arguments
    def probabilities(self, at: Point) -> Any:
        """An array in the order of `categories`: of Fractions if `at` holds Fractions only."""
        return _array(exact.probabilities, self, at)

    @checks_arguments
    def jacobian(self, at: Point) -> Any:
        """With a row for each category and a column for each of `parameters`."""
        return _array(exact.jacobian, self, at)

    @checks_arguments
    def fisher(self, at: Point, n: Sizes = 1) -> Any:
        """The Fisher information of a sample with the sizes `n`."""
        return _array(lambda model, point: exact.fisher(model, point, n), self, at)

    def _derived(self, result: core.Model, *others: core.Model) -> Model:
        return checked(result, self, *others).named(self.name)


# Each operator is a method and a function, as in the language.
canonical = Model.canonical
conditions = Model.conditions
layer = Model.layer
merge = Model.merge
pool = Model.pool
rename = Model.rename
replace = Model.replace
split = Model.split
substitute = Model.substitute
unorder = Model.unorder
where = Model.where

Part: TypeAlias = Model | str
"""A tree, or the label of a category."""
Models: TypeAlias = Model | Iterable[Model] | Mapping[str, Model]


def listed(models: Models) -> list[Model]:
    if isinstance(models, Mapping):
        found = [model.named(name) for name, model in models.items()]
    else:
        found = [models] if isinstance(models, Model) else list(models)
    if not found:
        raise MptError("at least one model is needed")
    return [require_model(model) for model in found]


def listed_texts(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def listed_paths(paths: Paths) -> list[Location]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def relations_of(texts: Iterable[str], files: Iterable[Location], origin: str) -> list[Relation]:
    """The constraints of these texts, which messages call `origin`, and of restrictions files."""
    relations = [r for text in texts for r in constraints_in(source_of(origin, text))]
    for path in files:
        session.protect(path)
        relations += read_restrictions(path)
    return relations


def public(model: core.Model) -> Model:
    return Model(
        model.trees, model.labels, model.constraints, model.name, model.remarks, model.file_order
    )


def checked(result: core.Model, *parts: core.Model) -> Model:
    compose.check_roles(result, {name for part in parts for name in compose.double_roles(part)})
    return public(result)


def require_model(model: Model) -> Model:
    if not isinstance(model, Model):
        raise MptError(
            f"a model is needed here, not {type(model).__name__}",
            help="make one with `mptalg.load` or `mptalg.parse`",
        )
    return model


def as_part(part: Part) -> core.Model:
    return core.single([Leaf(_name(part))]) if isinstance(part, str) else require_model(part)


@checks_arguments
def join(weight: str | float | Fraction, first: Part, second: Part) -> Model:
    """`first` with probability `weight`, a parameter's name or a constant, otherwise `second`."""
    parts = as_part(first), as_part(second)
    return checked(compose.join(_weight(weight), *parts), *parts)


@checks_arguments
def forest(named: Mapping[str, Part] | None = None, /, **more: Part) -> Model:
    """A model with these named trees, as `{ tree a = ... }` in the language."""
    parts = {_name(name): as_part(tree) for name, tree in {**(named or {}), **more}.items()}
    if not parts:
        raise MptError("a model needs at least one tree")
    return checked(compose.forest(list(parts.items())), *parts.values())


@checks_arguments
def choose(weights: str | Iterable[str | float | Fraction], outcomes: Iterable[Part]) -> Model:
    """One of k outcomes: by the parameters `g_1` to `g_{k-1}` for `"g"`, or by k constants."""
    parts = [as_part(outcome) for outcome in outcomes]
    given = _name(weights) if isinstance(weights, str) else [_share(x) for x in weights]
    return checked(naming.choose(given, parts), *parts)


@checks_arguments
def extend(model: Model | Iterable[Part], follower: Part | None = None) -> Model:
    """`model.extend(follower)`; or, for a list, each tree followed by the next."""
    if isinstance(model, Model) and follower is not None:
        return model.extend(follower)
    if isinstance(model, Model) or follower is not None:
        raise MptError("`extend` takes a model and a tree, or one list of trees")
    parts = [as_part(part) for part in model]
    return checked(compose.succession(parts), *parts)


def _share(weight: str | float | Fraction) -> Operand:
    """The floats `1/3` of Python must sum to 1, so each is the simple fraction that gave it."""
    exact = _weight(weight)
    if isinstance(weight, float) and isinstance(exact, Fraction):
        simple = exact.limit_denominator()
        return simple if float(simple) == weight else exact
    return exact


def _weight(weight: str | float | Fraction) -> Operand:
    if isinstance(weight, str) and not weight[:1].isdigit():
        return _name(weight)
    try:
        return Fraction(str(weight))
    except (ValueError, ZeroDivisionError):
        raise MptError(f"`{weight}` is neither a parameter nor a probability") from None


def _name(text: str) -> str:
    if not isinstance(text, str) or not text or "\n" in text or "\r" in text:
        raise MptError(f"{text!r} is not a name: that is a text on one line")
    return unicodedata.normalize("NFC", text)


def _names(texts: Texts) -> list[str]:
    return [_name(text) for text in listed_texts(texts)]


def _array(function: Any, model: Model, at: Point) -> Any:
    at = core.by_name(at) if hasattr(at, "items") else list(at)
    rational = bool(at) and all(
        isinstance(x, Fraction) for x in (at.values() if isinstance(at, Mapping) else at)
    )
    return np.array(function(model, at), dtype=object if rational else np.float64)
