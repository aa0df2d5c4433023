"""The state of an evaluation: the values of definitions, and where it has got to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import attrs

from mptalg.algebra import compose
from mptalg.core import limits
from mptalg.core.model import Model, single
from mptalg.core.tree import Leaf
from mptalg.errors import MptError, Span, listing
from mptalg.language import syntax, values
from mptalg.language.checker import Checked
from mptalg.language.kinds import LITERAL, Kind
from mptalg.language.names import Lookup, Role
from mptalg.language.syntax import Definition, Name, Syntax
from mptalg.language.values import Joins, Value

Loader: TypeAlias = Callable[[str, str | None], Model]
"""Reads the model, picked by name if one is given, of a file named in `load`."""
Scope: TypeAlias = Mapping[str, Value]

# A message shows how a long chain of calls starts, which gives its pattern, and how it ends.
_FIRST_STEPS, _LAST_STEPS = 3, 2


class Unavailable(Exception):
    """A definition that this one needs has failed, and its error is already reported."""


class Step(NamedTuple):
    """A call, or a round of a loop, that is under way."""

    variables: Sequence[str]
    scope: Scope
    function: str | None = None

    def __str__(self) -> str:
        shown = {x: values.shown(self.scope[x]) for x in self.variables}
        if self.function:
            return f"in {self.function}({', '.join(shown.values())})"
        return "for " + ", ".join(f"{x} = {value}" for x, value in shown.items())


class Environment:
    def __init__(self, checked: Checked, load: Loader) -> None:
        self.program, self.names, self.load = checked.program, checked.names, load
        self.source = self.names.source
        self.origin = Span(self.source, 0, 0)
        self.values: dict[str, Value] = {}
        self.owners: dict[str, Definition] = dict(self.names.definitions)
        """The statement that defines each name, those with indices too."""
        self.failed = set(checked.faulty)
        self.position = {x: k for k, x in enumerate(self.names.declared.get("categories", ()))}
        self.vouched: set[str] = set()
        """Labels that may also be parameters: quoted at a leaf, or so in a loaded file."""
        self.stems: dict[str, str] = {}
        """For each name that has indices, the name without them."""
        self.reset()

    def reset(self, declarations: bool = True) -> None:
        """Limits hold for each statement by itself."""
        self.declared = self.names.declared if declarations else {}
        # An error leaves these two as they are, so that `placed` can tell where it arose.
        self.places: list[Syntax] = []
        self.trail: list[Step] = []
        self.built = self.listed = 0

    def span(self, node: Syntax) -> Span:
        return node.span(self.source)

    def placed(self, error: MptError) -> MptError:
        """The error with its place, and the indices and calls that led there."""
        steps = [*map(str, self.trail[:_FIRST_STEPS])]
        if len(self.trail) > _FIRST_STEPS + _LAST_STEPS:
            steps.append("...")
        steps += map(str, self.trail[_FIRST_STEPS:][-_LAST_STEPS:])
        note = f" ({'; '.join(steps)})" if steps else ""
        place = self.span(self.places[-1]) if self.places else None
        return type(error).of(
            [
                attrs.evolve(d, message=d.message + note, span=d.span or place)
                for d in error.diagnostics
            ]
        )

    def count(self, items: int) -> None:
        self.listed += items
        limits.ITEMS.check(self.listed)

    def named(self, name: Name, scope: Scope) -> Value:
        """What the checker found the name to mean."""
        meaning = self.names.meaning(name)
        if meaning is None:
            return name.text
        if meaning is Lookup.VARIABLE:
            return scope[name.text]
        if name.quoted and name.text not in self.owners:
            return name.text
        return self.defined(name.text, name)

    def defined(self, text: str, use: Syntax, wanted: Kind = Kind.ANY) -> Value:
        """The value of a name that may be defined, at a place that asks for `wanted`."""
        owner = self.owners.get(text)
        if owner and owner.start <= use.start and text in self.values:
            value = self.values[text]
            return (
                text
                if wanted in LITERAL and values.kind_of(value) not in LITERAL[wanted]
                else value
            )
        candidates = [owner] if owner else self.names.family(text)
        if wanted in LITERAL or not candidates:
            return text
        if any(x.start in self.failed for x in candidates):
            raise Unavailable
        self.places.append(use)
        if isinstance(owner, syntax.Let) and owner.arguments:
            raise MptError(f"`{text}` is a function")
        if owner or candidates[0].start > use.start:
            raise self.names.too_early(text, candidates[0], use)
        members = [x for x, other in self.owners.items() if any(other is c for c in candidates)]
        remedy = f"so far there are {listing(members)}" if members else None
        raise MptError(f"there is no model `{text}`", help=remedy)

    def require_declared(self, text: str, role: Role) -> None:
        """A declared name vouches for all its indexed forms."""
        declared = self.declared.get(role)
        if declared is None or text in declared or self.stems.get(text) in declared:
            return
        if error := self.names.undeclared(text, role):
            raise error

    def vouch(self, nodes: Iterable[Syntax]) -> None:
        self.vouched.update(x.text for x in nodes if isinstance(x, Name) and x.quoted)

    def as_model(self, value: Value, wanted: Kind = Kind.MODEL) -> Model:
        if isinstance(value, str):
            self.require_declared(value, "categories")
            return single([Leaf(value)])
        if isinstance(value, Joins):
            if value.model is None:
                self.places.append(value.choice)
                value.model = self.finished(compose.assemble(list(value.flat())))
                self.places.pop()
            return value.model
        if not isinstance(value, Model):
            raise values.unfit(value, wanted)
        if wanted == Kind.TREE:
            compose.only_tree(value)
        return value

    def finished(self, model: Model) -> Model:
        """A new model, checked, with its declared categories in their order."""
        self.built += model.size
        limits.BUILT.check(self.built)
        compose.check_roles(model, self.vouched)
        if not self.position:
            return model
        is_declared = self.position.__contains__
        declared = iter(sorted(filter(is_declared, model.labels), key=self.position.__getitem__))
        labels = tuple(next(declared) if is_declared(x) else x for x in model.labels)
        return attrs.evolve(model, labels=labels)
