"""Names and types: every mistake that can be found without building a model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import attrs

from mptalg.core import limits
from mptalg.errors import Diagnostic, LimitError, closest, plural, suggestion
from mptalg.language import syntax
from mptalg.language.functions import FUNCTIONS, Function
from mptalg.language.kinds import ACCEPTS, ITEMS, REMEDIES, Kind
from mptalg.language.nesting import Nesting
from mptalg.language.printer import resembles
from mptalg.language.syntax import Let, Name, Node, Program, Statement

# An undefined name keeps its node until its use decides what it is. A list keeps its items' types.
Type: TypeAlias = "Kind | Name | tuple[Type, ...]"
Scope: TypeAlias = Mapping[str, Type]


class Checked(NamedTuple):
    program: Program
    diagnostics: list[Diagnostic]
    faulty: set[Statement]
    """The statements with errors, which cannot be evaluated."""


def check(program: Program) -> Checked:
    checker = _Checker(program)
    with checker.nesting.room():
        for statement in program.statements:
            checker.statement(statement)
    for name, let in checker.lets.items():
        if not let.is_model and name not in checker.used:
            remedy = "remove it, or write `model` for `let` to report on it"
            checker.found[let.name.start, "unused"] = Diagnostic(
                f"`{name}` is never used", let.name.span(program.source), remedy, "warning"
            )
    return Checked(program, list(checker.found.values()), checker.faulty)


class _Checker:
    def __init__(self, program: Program) -> None:
        self.source = program.source
        self.nesting = Nesting()
        self.found: dict[tuple[int, str], Diagnostic] = {}
        self.faulty: set[Statement] = set()
        self.used: set[str] = set()
        self.lets: dict[str, Let] = {}
        self.types: dict[str, Type] = {}
        self.calls: dict[tuple[Let, tuple[Type, ...]], tuple[Type, bool]] = {}
        self.declared: dict[str, dict[str, None]] = {}
        self.variables: set[str] = set()
        self.similar: dict[str, str | None] = {}
        self.errors = 0
        self.current: Statement | None = None
        for statement in program.statements:
            if isinstance(statement, Let):
                self.lets.setdefault(statement.name.text, statement)
            elif isinstance(statement, syntax.Declaration):
                self.declared.setdefault(statement.kind, {}).update(
                    (x.text, None) for x in statement.names
                )
        self.by_length: dict[int, list[str]] = {}
        for name in self.lets:
            self.by_length.setdefault(len(name), []).append(name)

    def error(self, node: Node, message: str, remedy: str | None = None) -> Kind:
        self.found.setdefault(
            (node.start, message), Diagnostic(message, node.span(self.source), remedy)
        )
        self.errors += 1
        return Kind.ANY

    def statement(self, statement: Statement) -> None:
        self.current, errors = statement, self.errors
        try:
            if isinstance(statement, Let):
                self.let(statement)
            elif isinstance(statement, syntax.Assertion):
                self.expect(statement.claim, Kind.CLAIM, {})
            elif isinstance(statement, syntax.Property):
                self.property(statement)
            else:
                for name in statement.names:
                    if name.text in self.lets:
                        self.error(
                            name, f"`{name.text}` is declared here, and also defined by `let`"
                        )
        except LimitError as error:
            self.error(statement, error.reason)
            if isinstance(statement, Let):
                self.types.setdefault(statement.name.text, Kind.ANY)
        if self.errors > errors:
            self.faulty.add(statement)

    def let(self, let: Let) -> None:
        name = let.name.text
        self.distinct(let.arguments, "argument")
        found = self.infer(let.body, {x.text: Kind.ANY for x in let.arguments})
        if let.is_model:
            self.coerce(found, let.body, Kind.MODEL)
            found = Kind.TREE if isinstance(found, Name) else found
        if self.lets[name] is not let:
            first = self.lets[name].span(self.source).line
            self.error(
                let.name, f"`{name}` is already defined on line {first}", "choose another name"
            )
        elif let.arguments and name in FUNCTIONS:
            self.error(let.name, f"`{name}` is a built-in function", "choose another name")
        self.types.setdefault(name, found)

    def property(self, statement: syntax.Property) -> None:
        self.distinct(tuple(variable.name for variable in statement.variables), "variable")
        kinds = {
            "tree": Kind.TREE,
            "parameter": Kind.PARAMETER,
            "category": Kind.CATEGORY,
            "integer": Kind.NUMBER,
        }
        scope: dict[str, Type] = {}
        for variable in statement.variables:
            if variable.of and scope.get(variable.of.text) != Kind.TREE:
                self.error(
                    variable.of, f"`{variable.of.text}` is not an earlier variable of type `tree`"
                )
            scope[variable.name.text] = kinds[variable.kind]
        self.variables.update(scope)
        for claim in filter(None, (statement.given, statement.claim)):
            self.expect(claim, Kind.CLAIM, scope)

    def distinct(self, names: tuple[Name, ...], what: str) -> None:
        seen: set[str] = set()
        for name in names:
            if name.text in seen:
                self.error(
                    name, f"the {what} `{name.text}` is given twice", "rename or remove one of them"
                )
            seen.add(name.text)

    def expect(self, node: Node, wanted: Kind, scope: Scope) -> Type:
        if wanted == Kind.NAMES and isinstance(node, syntax.Sequence):
            return tuple(self.expect(item, Kind.NAME, scope) for item in node.items)
        if (
            wanted in (Kind.NAME, Kind.NAMES)
            and isinstance(node, Name)
            and self.is_literal(node, scope, (wanted,))
        ):
            return node
        found = self.infer(node, scope)
        self.coerce(found, node, wanted)
        return found

    def is_literal(self, name: Name, scope: Scope, wanted: tuple[Kind, ...]) -> bool:
        """Where only a name makes sense, one that also names a tree or a function means itself."""
        if name.text in scope:
            return False
        found = self.types.get(name.text)
        if found is None or self.lets[name.text].arguments:
            return True
        return not (
            isinstance(found, Name)
            or found in wanted
            or (isinstance(found, tuple) and Kind.NAMES in wanted)
        )

    def coerce(self, found: Type, node: Node, wanted: Kind) -> None:
        if isinstance(found, Name):
            self.give_role(found, wanted)
        elif isinstance(found, tuple) and wanted in ITEMS:
            for item in found:
                self.coerce(item, node, ITEMS[wanted])
        elif found != Kind.ANY and found not in ACCEPTS.get(wanted, {wanted}):
            kind = Kind.LIST if isinstance(found, tuple) else found
            asked = Kind.NUMBER if wanted == Kind.MEASURE else wanted
            self.error(
                node, f"expected {asked.value}, found {kind.value}", REMEDIES.get((wanted, kind))
            )

    def give_role(self, name: Name, wanted: Kind) -> None:
        text = name.text
        if wanted in (Kind.NAME, Kind.NAMES) or (text == "pi" and wanted == Kind.MEASURE):
            return
        if (
            isinstance(self.current, syntax.Assertion)
            and text in self.variables
            and name.start > self.current.start
            and wanted != Kind.WEIGHT
        ):
            self.error(
                name,
                f"`{text}` is a variable of a property, but this claim stands outside it",
                "a property has one `assert`: join its claims with `and`",
            )
        elif wanted == Kind.WEIGHT:
            self.require_declared(name, "params", "parameter")
        elif wanted not in (Kind.TREE, Kind.MODEL):
            meant = closest(text, self.types)
            remedy = f"did you mean `{meant}`?" if meant else None
            if wanted == Kind.MEASURE and not isinstance(
                self.current, syntax.Assertion | syntax.Property
            ):
                remedy = remedy or (
                    "parameters allow no arithmetic: for (1-p) ? X : "
                    "Y write p ? Y : X, or use `equations`"
                )
            self.error(
                name,
                f"`{text}` is not defined, "
                f"and {(Kind.NUMBER if wanted == Kind.MEASURE else wanted).value} is needed here",
                remedy,
            )
        elif name.dotted:
            self.error(name, f"`{text}` cannot be a leaf", "quote a label with a dot in backticks")
        elif (
            not name.quoted
            and text not in self.declared.get("categories", ())
            and (meant := self.resembled(text))
        ):
            remedy = (
                f"did you mean `{meant}`? If it is a category, declare it or quote it in backticks"
            )
            self.error(name, f"`{text}` is not defined", remedy)
        else:
            self.require_declared(name, "categories", "category")

    def resembled(self, text: str) -> str | None:
        if text not in self.similar:
            near = (
                x
                for length in range(len(text) - 1, len(text) + 2)
                for x in self.by_length.get(length, ())
            )
            self.similar[text] = next((x for x in near if resembles(text, x)), None)
        return self.similar[text]

    def require_declared(self, name: Name, kind: str, role: str) -> None:
        if (
            kind in self.declared
            and name.text not in self.declared[kind]
            and not isinstance(self.current, syntax.Property)
        ):
            meant = closest(name.text, [*self.declared[kind], *self.types])
            remedy = f"did you mean `{meant}`?" if meant else f"add it to `{kind}`"
            self.error(name, f"`{name.text}` is not a declared {role}", remedy)

    def definition(self, name: Name) -> Let | None:
        """The `let` of a name, with an error unless it is complete by now."""
        let = self.lets.get(name.text)
        if let is None:
            return None
        self.used.add(name.text)
        if let.start <= name.start < let.end:
            self.error(
                name,
                f"`{name.text}` is defined in terms of itself",
                "trees are finite: `layer` repeats one; a category needs another name",
            )
        elif let.start > name.start:
            line = let.span(self.source).line
            self.error(
                name,
                f"`{name.text}` is used before its definition on line {line}",
                "move the definition up",
            )
        self.errors += let in self.faulty
        return let

    def infer(self, node: Node, scope: Scope) -> Type:
        if isinstance(node, Name):
            if node.text in scope:
                return scope[node.text]
            if not (let := self.definition(node)):
                return node
            if let.arguments and let.end <= node.start:
                usage = f"{node.text}({', '.join(x.text for x in let.arguments)})"
                return self.error(node, f"`{node.text}` is a function", f"call it, as in `{usage}`")
            return self.types.get(node.text, Kind.ANY) if let.end <= node.start else Kind.ANY
        if isinstance(node, syntax.Number | syntax.Text):
            return Kind.NUMBER if isinstance(node, syntax.Number) else Kind.TEXT
        with self.nesting:
            return self.compound(node, scope)

    def compound(self, node: Node, scope: Scope) -> Type:
        match node:
            case syntax.Choice():
                for part, is_weight in syntax.prefix_order(node):
                    self.expect(part, Kind.WEIGHT if is_weight else Kind.TREE, scope)
                return Kind.TREE
            case syntax.Where():
                for side in (side for chain in node.chains for side in chain.sides):
                    if isinstance(side, Name) and not self.is_literal(side, scope, (Kind.NUMBER,)):
                        self.expect(side, Kind.WEIGHT, scope)
                return self.operand(node.model, scope)
            case syntax.Forest():
                self.distinct(tuple(tree.name for tree in node.trees), "tree")
                for tree in node.trees:
                    self.expect(tree.value, Kind.TREE, scope)
                return Kind.FOREST if len(node.trees) > 1 else Kind.TREE
            case syntax.EquationSet():
                self.distinct(tuple(row.name for row in node.rows), "category")
                for row in node.rows:
                    label = (
                        row.name
                        if self.is_literal(row.name, scope, ())
                        else self.expect(row.name, Kind.NAME, scope)
                    )
                    if isinstance(label, Name):
                        self.require_declared(label, "categories", "category")
                    for name in syntax.walk(row.value):
                        if isinstance(name, Name):
                            self.expect(name, Kind.WEIGHT, scope)
                return Kind.TREE
            case syntax.Sequence():
                return tuple([self.infer(item, scope) for item in node.items])
            case syntax.Arithmetic():
                kinds = [self.expect(operand, Kind.MEASURE, scope) for operand in node.operands]
                inexact = Kind.MEASURE in kinds or any(
                    isinstance(x, Name) and x.text == "pi" for x in kinds
                )
                return Kind.MEASURE if inexact else Kind.NUMBER
            case syntax.Comparison():
                self.expect(node.left, Kind.MEASURE, scope)
                self.expect(node.right, Kind.MEASURE, scope)
                if node.within:
                    self.expect(node.within, Kind.NUMBER, scope)
                return Kind.CLAIM
            case syntax.Logic():
                for operand in node.operands:
                    self.expect(operand, Kind.CLAIM, scope)
                return Kind.CLAIM
            case syntax.Call():
                return self.call(node, scope)
        return self.error(
            node, "this function takes no argument of this form", "write a plain expression"
        )

    def operand(self, node: Node, scope: Scope) -> Type:
        """The type of a model that an operator keeps."""
        found = self.expect(node, Kind.MODEL, scope)
        return found if found in (Kind.TREE, Kind.MODEL, Kind.FOREST, Kind.ANY) else Kind.TREE

    def call(self, call: syntax.Call, scope: Scope) -> Type:
        name = call.function.text
        if name in FUNCTIONS:
            return self.built_in(call, FUNCTIONS[name], scope)
        let = None if name in scope else self.definition(call.function)
        if let is None or not let.arguments:
            for argument in call.arguments:
                self.used.update(x.text for x in syntax.walk(argument) if isinstance(x, Name))
            if let or name in scope:
                return self.error(
                    call.function, f"`{name}` is not a function", "remove the parentheses"
                )
            known = [*(x for x, let in self.lets.items() if let.arguments), *FUNCTIONS]
            remedy = (
                "join with `p ? A : B`" if name == "join" else suggestion(name, known, "functions")
            )
            return self.error(call.function, f"there is no function `{name}`", remedy)
        types = tuple([self.infer(argument, scope) for argument in call.arguments])
        if len(types) != len(let.arguments):
            usage = f"{name}({', '.join(x.text for x in let.arguments)})"
            return self.error(
                call,
                f"`{name}` takes {plural(len(let.arguments), 'argument')}, not {len(types)}",
                f"write `{usage}`",
            )
        if let.end > call.start or let in self.faulty:
            return Kind.ANY
        if (let, types) not in self.calls:
            limits.CALLS.check(len(self.calls))
            errors, known_errors = self.errors, set(self.found)
            result = self.infer(let.body, {x.text: found for x, found in zip(let.arguments, types)})
            self.calls[let, types] = result, self.errors > errors
            for key in self.found.keys() - known_errors:
                if let.start <= key[0] < let.end:
                    line = call.span(self.source).line
                    self.found[key] = attrs.evolve(
                        self.found[key], message=f"{key[1]} (when called on line {line})"
                    )
        self.errors += self.calls[let, types][1]
        return self.calls[let, types][0]

    def built_in(self, call: syntax.Call, function: Function, scope: Scope) -> Type:
        name, usage = call.function.text, f"write `{function.usage}`"
        plain, rest = call.arguments[: len(function.takes)], call.arguments[len(function.takes) :]
        if len(plain) < len(function.takes) or (function.rule and not rest):
            self.error(call, f"`{name}` needs more arguments", usage)
        result: Type = function.gives or Kind.ANY
        for k, (argument, wanted) in enumerate(zip(plain, function.takes)):
            if k == 0 and function.gives is None:
                result = self.operand(argument, scope)
            else:
                self.expect(argument, wanted, scope)
        for k, argument in enumerate(rest):
            if function.rule and isinstance(argument, syntax.Rule):
                self.expect(argument.source, function.rule[0], scope)
                self.expect(argument.value, function.rule[1], scope)
            elif function.option and not k and isinstance(argument, syntax.Binding):
                if argument.name.text != function.option[0]:
                    self.error(
                        argument.name,
                        f"`{name}` has no option `{argument.name.text}`",
                        f"did you mean `{function.option[0]}`?",
                    )
                self.expect(argument.value, function.option[1], scope)
            elif function.option and not k:
                self.expect(argument, function.option[1], scope)
            else:
                self.error(
                    argument,
                    "expected a rule with `->`"
                    if function.rule
                    else f"`{name}` takes no further argument",
                    usage,
                )
        return result
