"""What the names of a program mean: variables, definitions, parameters and categories."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal, TypeAlias

from mptalg.errors import Diagnostic, MptError, Source, closest
from mptalg.language import syntax
from mptalg.language.functions import Function
from mptalg.language.printer import resembles
from mptalg.language.syntax import Definition, Let, Name, NamedModel, Program, Syntax


class Lookup(enum.Enum):
    """The meanings that have a value only while the program runs."""

    VARIABLE = enum.auto()
    MEMBER = enum.auto()
    """One of the models of a statement with indices, such as `binomial_3`."""


Meaning: TypeAlias = Definition | Function | Lookup
Role: TypeAlias = Literal["params", "categories"]

_ROLES = {"params": "parameter", "categories": "category"}


def stems(name: str) -> Iterator[str]:
    """The names that indices could turn into this one, the longest first."""
    return (name[:k] for k in reversed(range(1, len(name))) if name[k] == "_")


class Names:
    """A program's definitions and declarations. The checker records what each name means."""

    def __init__(self, program: Program, source: Source) -> None:
        self.source, self._program = source, program
        self.definitions: dict[str, Definition] = {}
        self.families: dict[str, list[NamedModel]] = {}
        """The `model` statements with indices, by the name before those."""
        self.declared: dict[Role, dict[str, None]] = {}
        for statement in program.statements:
            match statement:
                case Let(Name(text)) | NamedModel(Name(text)):
                    self.definitions.setdefault(text, statement)
                case NamedModel(syntax.Index() as label):
                    self.families.setdefault(syntax.stem(label).text, []).append(statement)
                case syntax.Declaration(role, names):
                    self.declared.setdefault(role, {}).update((x.text, None) for x in names)
        # Equal nodes at two places may mean different things, so these go by identity.
        self._meanings: dict[int, Meaning] = {}
        self._by_length: dict[int, list[str]] = {}
        self._by_stem: dict[str, list[Definition]] = {}
        self._similar: dict[str, str | None] = {}
        for name, definition in self.definitions.items():
            self._by_length.setdefault(len(name), []).append(name)
            for stem in stems(name):
                self._by_stem.setdefault(stem, []).append(definition)

    @cached_property
    def loop_variables(self) -> set[str]:
        return {x.variable.text for x in syntax.walk(self._program) if isinstance(x, syntax.Loop)}

    def bind(self, name: Name, meaning: Meaning) -> None:
        self._meanings[id(name)] = meaning

    def meaning(self, name: Name) -> Meaning | None:
        """None for a name that stands for itself."""
        return self._meanings.get(id(name))

    def family(self, name: str) -> list[NamedModel]:
        """The statements whose indices could give a model this name."""
        if not self.families:
            return []
        return [statement for stem in stems(name) for statement in self.families.get(stem, ())]

    def reachable(self, stem: str) -> list[Definition]:
        """The definitions that this name could mean once it has indices."""
        return [*self._by_stem.get(stem, ()), *self.family(f"{stem}_")]

    def resembled(self, text: str) -> str | None:
        """A defined name of which this one is probably a misspelling."""
        if text not in self._similar:
            lengths = range(len(text) - 1, len(text) + 2)
            near = (x for length in lengths for x in self._by_length.get(length, ()))
            self._similar[text] = next((x for x in near if resembles(text, x)), None)
        return self._similar[text]

    def undeclared(self, text: str, role: Role) -> MptError | None:
        if role not in self.declared or text in self.declared[role]:
            return None
        meant = closest(text, [*self.declared[role], *self.definitions])
        remedy = f"did you mean `{meant}`?" if meant else f"add it to `{role}`"
        return MptError(f"`{text}` is not a declared {_ROLES[role]}", help=remedy)

    def too_early(self, text: str, definition: Definition, use: Syntax) -> MptError:
        if definition.start <= use.start < definition.end:
            return MptError(
                f"`{text}` is defined in terms of itself",
                help="only a function can call itself; a category needs another name",
            )
        line = definition.span(self.source).line
        return MptError(
            f"`{text}` is used before its definition on line {line}", help="move the definition up"
        )

    def used_by(self, root: Syntax) -> Iterator[Definition]:
        """The definitions that a node names, or could name through indices."""
        for node in syntax.walk(root):
            if isinstance(node, Name):
                meaning = self.meaning(node)
                if isinstance(meaning, Definition):
                    yield meaning
                elif meaning is Lookup.MEMBER:
                    yield from self.family(node.text)
            elif isinstance(node, syntax.Index) and isinstance(node.base, Name):
                yield from self.reachable(node.base.text)


class Findings:
    """The mistakes found so far, each once however often its place is checked."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.found: dict[tuple[int, str], tuple[type[MptError], Diagnostic]] = {}
        self.count = 0
        """Counts repeated ones too, and uses of faulty definitions."""

    def add(self, node: Syntax, error: MptError | None) -> None:
        if error is not None:
            first = error.diagnostics[0]
            diagnostic = Diagnostic(first.message, node.span(self.source), first.help)
            self.found.setdefault((node.start, first.message), (type(error), diagnostic))
            self.count += 1

    def errors(self) -> list[MptError]:
        return [kind.of([diagnostic]) for kind, diagnostic in self.found.values()]

    def remark(self, known: int, within: Syntax, text: Callable[[], str]) -> None:
        """Add to the messages, after the first `known`, that lie within a node."""
        for key in list(self.found)[known:] if len(self.found) > known else ():
            kind, diagnostic = self.found[key]
            if within.start <= key[0] < within.end:
                self.found[key] = (
                    kind,
                    Diagnostic(key[1] + text(), diagnostic.span, diagnostic.help),
                )
