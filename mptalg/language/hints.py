"""What the text of a property says about the cases that matter."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from mptalg.checking.cases import Hints, Pair
from mptalg.language import syntax
from mptalg.language.functions import Function
from mptalg.language.names import Lookup, Names
from mptalg.language.syntax import Call, Name, Syntax

# These functions give the same whatever a model's parameters are called, and the first also
# whatever its categories are.
_BLIND = frozenset({"dim", "fia", "nml", "identified", "leaves", "depth"})
_RELATIONS = frozenset({"nested", "equivalent"})


def hints_of(statement: syntax.Property, names: Names) -> Hints:
    reader = _Reader(statement, names)
    own_parameters, own_labels = reader.apart(_BLIND | _RELATIONS), reader.apart(_BLIND)
    identified, nested = set[str](), set[tuple[str, str]]()
    for call in _premises(statement):
        function, variables = reader.function(call), list(map(reader.variable, call.arguments))
        if function == "identified":
            identified.update(filter(None, variables))
        elif function in _RELATIONS and variables[0] and variables[1]:
            nested.add((variables[0], variables[1]))
            if function == "equivalent":
                nested.add((variables[1], variables[0]))
        elif function == "disjoint":
            own_parameters.update(reader.disjoint(call, "parameters"))
            own_labels.update(reader.disjoint(call, "categories"))
    trees = {x.name.text for x in statement.variables if x.kind == "tree" and not x.loop}
    nested = {pair for pair in nested if trees.issuperset(pair)}
    return Hints(own_parameters, own_labels, identified, nested)


def _premises(statement: syntax.Property) -> Iterator[Call]:
    """The calls that must hold if a case is to refute the property."""
    pending = [statement.given]
    if isinstance(claim := statement.claim, syntax.Logic) and claim.word == "implies":
        pending.append(claim.operands[0])
    while pending:
        if isinstance(node := pending.pop(), Call):
            yield node
        elif isinstance(node, syntax.Logic) and node.word == "and":
            pending += node.operands


class _Reader:
    def __init__(self, statement: syntax.Property, names: Names) -> None:
        self._statement, self._names = statement, names
        self._families = {x.name.text for x in statement.variables if x.loop}
        self._trees = [x.name.text for x in statement.variables if x.kind in ("tree", "model")]

    def function(self, node: Syntax) -> str | None:
        """The built-in one that a node calls."""
        meaning = self._names.meaning(node.function) if isinstance(node, Call) else None
        return meaning.name if isinstance(meaning, Function) else None

    def variable(self, node: Syntax) -> str | None:
        is_bound = isinstance(node, Name) and self._names.meaning(node) is Lookup.VARIABLE
        return node.text if isinstance(node, Name) and is_bound else None

    def apart(self, blind: frozenset[str]) -> set[Pair]:
        """The pairs with a tree that only these functions see, so that its names cannot matter."""
        nodes = list(syntax.walk(self._statement))
        hidden = {
            id(argument)
            for node in nodes
            if isinstance(node, Call) and self.function(node) in blind
            for argument in node.arguments
        }
        if blind >= _RELATIONS:
            hidden.update(id(x.of) for x in self._statement.variables if x.kind == "tree")
        seen = {self.variable(node) for node in nodes if id(node) not in hidden}
        pairs = itertools.permutations(self._trees, 2)
        return {frozenset([first, second]) for first, second in pairs if first not in seen}

    def disjoint(self, call: Call, names: str) -> Iterator[Pair]:
        """The pairs that share none of these `names`: "parameters" or "categories"."""
        parts: tuple[Syntax, ...] = call.arguments
        if len(parts) == 1 and isinstance(parts[0], syntax.List):
            parts = parts[0].items
        elif len(parts) == 1 and not isinstance(parts[0], Name):
            parts = ()
        inner = (
            x.arguments[0] if isinstance(x, Call) and self.function(x) == names else x
            for x in parts
        )
        variables = [name for name in map(self.variable, inner) if name]
        yield from (frozenset(x) for x in itertools.combinations(variables, 2) if x[0] != x[1])
        yield from (frozenset([name]) for name in variables if name in self._families)
