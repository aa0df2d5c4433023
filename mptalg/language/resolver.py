"""The type of a name, and whether a type fits its place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import attrs

from mptalg.errors import MptError, closest
from mptalg.language import syntax
from mptalg.language.kinds import ACCEPTS, ITEMS, LITERAL, NAME_KINDS, Kind, asked, mismatch
from mptalg.language.names import Findings, Lookup, Names, Role
from mptalg.language.syntax import Definition, Let, Name, Statement, Syntax


@attrs.frozen(eq=False, repr=False)
class Items:
    """The type of a list: each type that its items have."""

    types: tuple[Type, ...]


@attrs.frozen(eq=False)
class OneOf:
    """The type of a loop's variable, or the like, that is one of these undefined names."""

    names: tuple[Name, ...]


Type: TypeAlias = Kind | Name | OneOf | Items
"""An undefined name keeps its node until its use decides what it is."""
Scope: TypeAlias = Mapping[str, Type]


def kind_of(found: Type) -> Kind:
    if isinstance(found, Kind):
        return found
    return Kind.LIST if isinstance(found, Items) else Kind.NAME


def names_of(found: Name | OneOf) -> tuple[Name, ...]:
    return (found,) if isinstance(found, Name) else found.names


def is_pi(found: Type) -> bool:
    return isinstance(found, Name) and found.text == "pi"


def usage(function: Let) -> str:
    return f"{function.name.text}({', '.join(x.text for x in function.arguments)})"


class Resolver:
    def __init__(self, names: Names) -> None:
        self.names, self.findings = names, Findings(names.source)
        self.types: dict[str, Type] = {}
        self.faulty: set[int] = set()
        self.used: set[int] = set()
        """Like `faulty`, this holds where statements start."""
        self.variables: set[str] = set()
        """Those of the properties so far."""
        self.current: Statement | None = None
        self._lists: dict[tuple[int, ...], Items] = {}
        self._choices: dict[tuple[int, ...], OneOf] = {}

    def error(self, node: Syntax, message: str, remedy: str | None = None) -> Kind:
        self.findings.add(node, MptError(message, help=remedy))
        return Kind.ANY

    def distinct(self, names: Iterable[Name], what: str) -> None:
        seen: set[str] = set()
        for name in names:
            if name.text in seen:
                self.error(
                    name, f"the {what} `{name.text}` is given twice", "rename or remove one of them"
                )
            seen.add(name.text)

    def list_of(self, types: Iterable[Type]) -> Items:
        """Equal types are one object, so that comparing them costs nothing at any depth."""
        distinct = {id(found): found for found in types}
        return self._lists.setdefault(tuple(distinct), Items(tuple(distinct.values())))

    def common(self, types: Sequence[Type]) -> Type:
        """The type of a value that has one of these types."""
        if len({id(found) for found in types}) == 1:
            return types[0]
        kinds = {kind_of(found) for found in types}
        if kinds and kinds <= NAME_KINDS and not any(map(is_pi, types)):
            names = {id(x): x for t in types if isinstance(t, Name | OneOf) for x in names_of(t)}
            if any(isinstance(found, Kind) for found in types):
                return Kind.NAME
            return self._choices.setdefault(tuple(names), OneOf(tuple(names.values())))
        return Kind.TREE if Kind.TREE in kinds and kinds <= ACCEPTS[Kind.TREE] else Kind.ANY

    def use(self, name: Name, definition: Definition) -> None:
        self.names.bind(name, definition)
        if not definition.start <= name.start < definition.end:
            self.used.add(definition.start)
        if definition.start in self.faulty:
            self.findings.count += 1

    def name(self, name: Name, scope: Scope) -> Type:
        text = name.text
        if text in scope:
            self.names.bind(name, Lookup.VARIABLE)
            return scope[text]
        if definition := self.names.definitions.get(text):
            self.use(name, definition)
            if definition.end > name.start:
                self.findings.add(name, self.names.too_early(text, definition, name))
                return Kind.ANY
            if isinstance(definition, Let) and definition.arguments:
                remedy = f"call it, as in `{usage(definition)}`"
                return self.error(name, f"`{text}` is a function", remedy)
            return self.types.get(text, Kind.ANY)
        if self.names.family(text):
            self.names.bind(name, Lookup.MEMBER)
            return Kind.ANY
        return name

    def is_literal(self, name: Name, scope: Scope, wanted: Kind) -> bool:
        """Where only a name makes sense, one that also names a tree or a function means itself."""
        if wanted not in LITERAL or name.text in scope:
            return False
        definition = self.names.definitions.get(name.text)
        if definition is None or definition.end > name.start:
            return True
        if isinstance(definition, Let) and definition.arguments:
            return True
        found = kind_of(self.types.get(name.text, Kind.ANY))
        return found != Kind.ANY and found not in LITERAL[wanted]

    def coerce(self, found: Type, node: Syntax, wanted: Kind) -> None:
        if Kind.ANY in (found, wanted):
            return
        if isinstance(found, Name):
            self._give_role(found, wanted)
        elif isinstance(found, OneOf) and wanted in (Kind.TREE, Kind.MODEL):
            # A filter may leave some out, so declarations are checked when the model is built.
            for name in found.names:
                self._is_leaf(name)
        elif isinstance(found, Items) and wanted in ITEMS:
            for item in found.types:
                self.coerce(item, node, ITEMS[wanted])
        elif kind_of(found) not in ACCEPTS.get(wanted, {wanted}):
            self.findings.add(node, mismatch(wanted, kind_of(found)))

    def _give_role(self, name: Name, wanted: Kind) -> None:
        text = name.text
        if wanted in LITERAL or (text == "pi" and wanted == Kind.MEASURE):
            return
        if wanted in (Kind.WEIGHT, Kind.WEIGHTS):
            self.require_declared(name, "params")
        elif (
            isinstance(self.current, syntax.Assertion)
            and text in self.variables
            and name.start > self.current.start
        ):
            self.error(
                name,
                f"`{text}` is a variable of a property, but this claim stands outside it",
                "a property has one `assert`: join its claims with `and`",
            )
        elif wanted in (Kind.TREE, Kind.MODEL):
            if self._is_leaf(name):
                self.require_declared(name, "categories")
        else:
            meant = closest(text, self.types)
            remedy = f"did you mean `{meant}`?" if meant else None
            if wanted == Kind.MEASURE and isinstance(self.current, Definition):
                remedy = remedy or (
                    "parameters allow no arithmetic: for (1-p) ? X : "
                    "Y write p ? Y : X, or use `equations`"
                )
            self.error(name, f"`{text}` is not defined, and {asked(wanted)} is needed here", remedy)

    def _is_leaf(self, name: Name) -> bool:
        """False, with an error, for a name that is probably meant as something else."""
        text = name.text
        vouched = name.quoted or text in self.names.declared.get("categories", ())
        if name.dotted:
            self.error(name, f"`{text}` cannot be a leaf", "quote a label with a dot in backticks")
        elif not vouched and text in self.names.families:
            self.error(name, f"`{text}` names several models", f"pick one, as in `{text}[1]`")
        elif not vouched and (meant := self.names.resembled(text)):
            remedy = (
                f"did you mean `{meant}`? If it is a category, declare it or quote it in backticks"
            )
            self.error(name, f"`{text}` is not defined", remedy)
        else:
            return True
        return False

    def require_declared(self, name: Name, role: Role) -> None:
        if not isinstance(self.current, syntax.Property):
            self.findings.add(name, self.names.undeclared(name.text, role))
