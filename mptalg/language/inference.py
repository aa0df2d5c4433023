"""The types of expressions. A function's body is checked again for each set of argument types."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import assert_never

from mptalg.core import limits
from mptalg.core.recursion import Steps, deeper
from mptalg.errors import plural, suggestion
from mptalg.language import syntax
from mptalg.language.functions import FUNCTIONS, RESERVED, Function
from mptalg.language.kinds import ITEMS, LITERAL, NAME_KINDS, Kind
from mptalg.language.names import Names
from mptalg.language.resolver import (
    Items,
    OneOf,
    Resolver,
    Scope,
    Type,
    is_pi,
    kind_of,
    names_of,
    usage,
)
from mptalg.language.syntax import Expression, Let, Name

_MODELS = (Kind.TREE, Kind.MODEL, Kind.FOREST, Kind.ANY)
_WIDEST_FIRST = (Kind.MATRIX, Kind.MEASURE, Kind.ANY)

_USUAL_INDICES = ("i", "j", "k")
# What other languages write as a function.
_OTHER_FORMS = {"join": "join with `p ? A : B`", "range": "a range looks like `1..3`"}


class Inference(Resolver):
    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._calls: dict[tuple[int, ...], tuple[Type, bool]] = {}
        self._depth = 0

    def begin(self, statement: syntax.Statement) -> None:
        self.current, self._depth = statement, 0

    def expect(self, node: syntax.Item | syntax.Option, wanted: Kind, scope: Scope) -> Steps[Type]:
        if wanted == Kind.POLYNOMIAL and isinstance(node, Expression):
            yield from self._all(list(syntax.operands_of(node)), Kind.OPERAND, scope)
            return Kind.POLYNOMIAL
        found = yield from self.infer(node, scope, wanted)
        is_leaf = wanted in (Kind.PARTS, Kind.MEMBER) and isinstance(found, Name)
        self.coerce(found, node, Kind.MODEL if is_leaf else wanted)
        return found

    def infer(
        self, node: syntax.Item | syntax.Option, scope: Scope, wanted: Kind = Kind.ANY
    ) -> Steps[Type]:
        """`wanted` only tells which names stand for themselves."""
        if isinstance(node, Name):
            return node if self.is_literal(node, scope, wanted) else self.name(node, scope)
        if isinstance(node, syntax.Number | syntax.Text):
            return Kind.NUMBER if isinstance(node, syntax.Number) else Kind.TEXT
        if isinstance(node, syntax.Chain):
            return self.error(node, "a constraint cannot stand here", "constraints follow `where`")
        if isinstance(node, syntax.Rule):
            remedy = "rules are written among the arguments of `replace` and the like"
            return self.error(node, "a rule cannot stand here", remedy)
        if isinstance(node, syntax.Option):
            message = "this function takes no argument of this form"
            return self.error(node, message, "write a plain expression")
        limits.check_nesting(self._depth)
        self._depth += 1
        found = yield from deeper(self._compound(node, scope, wanted))
        self._depth -= 1
        return found

    def _compound(self, node: syntax.Compound, scope: Scope, wanted: Kind) -> Steps[Type]:
        match node:
            case syntax.Choice():
                for part, is_weight in syntax.prefix_order(node):
                    yield from self.expect(part, Kind.WEIGHT if is_weight else Kind.TREE, scope)
                return Kind.TREE
            case syntax.Call():
                return (yield from self._call(node, scope))
            case syntax.Index():
                return (yield from self._index(node, scope))
            case syntax.Conditional(then, condition, otherwise):
                yield from self.expect(condition, Kind.CLAIM, scope)
                first = yield from self.infer(then, scope, wanted)
                second = yield from self.infer(otherwise, scope, wanted)
                errors = self.findings.count
                self.coerce(first, then, wanted)
                self.coerce(second, otherwise, wanted)
                return self.common([first, second]) if self.findings.count == errors else Kind.ANY
            case syntax.Where(model, constraints):
                for constraint in constraints:
                    for chain, inner in (yield from self._unpacked(constraint, scope)):
                        for side in chain.sides if isinstance(chain, syntax.Chain) else ():
                            yield from self.expect(side, Kind.POLYNOMIAL, inner)
                return (yield from self._operand(model, scope))
            case syntax.List() | syntax.Comprehension():
                each = ITEMS.get(wanted, Kind.ANY)
                types = []
                for item, inner in (yield from self._unpacked(node, scope)):
                    if each in LITERAL:
                        yield from self.expect(item, each, inner)
                    else:
                        types.append((yield from self.infer(item, inner)))
                return self.list_of(types)
            case syntax.Range(first_number, last_number):
                yield from self._all((first_number, last_number), Kind.WHOLE, scope)
                return self.list_of([Kind.NUMBER])
            case syntax.Forest(trees):
                self.distinct(_plain_names(trees), "tree")
                for tree in trees:
                    inner = yield from self.clauses(tree.clauses, scope)
                    yield from self._tree_name(tree, inner)
                    yield from self.expect(tree.value, Kind.TREE, inner)
                if any(tree.clauses for tree in trees):
                    return Kind.MODEL
                return Kind.FOREST if len(trees) > 1 else Kind.TREE
            case syntax.EquationSet(equations):
                self.distinct(_plain_names(equations), "category")
                for equation in equations:
                    inner = yield from self.clauses(equation.clauses, scope)
                    label = yield from self.expect(equation.name, Kind.NAME, inner)
                    if isinstance(label, Name):
                        self.require_declared(label, "categories")
                    operands = list(syntax.operands_of(equation.value))
                    yield from self._all(operands, Kind.WEIGHT, inner)
                return Kind.TREE
            case syntax.Arithmetic() | syntax.Negative():
                parts = node.operands if isinstance(node, syntax.Arithmetic) else [node.operand]
                types = []
                for part in parts:
                    types.append(self._term((yield from self.infer(part, scope)), part))
                if any(map(is_pi, types)):
                    types.append(Kind.MEASURE)
                return next((kind for kind in _WIDEST_FIRST if kind in types), Kind.NUMBER)
            case syntax.Comparison():
                yield from self._comparison(node, scope)
                return Kind.CLAIM
            case syntax.Logic(_, claims):
                yield from self._all(claims, Kind.CLAIM, scope)
                return Kind.CLAIM
        assert_never(node)

    def _all(self, nodes: Sequence[Expression], wanted: Kind, scope: Scope) -> Steps[list[Type]]:
        types = []
        for node in nodes:
            types.append((yield from self.expect(node, wanted, scope)))
        return types

    def clauses(self, clauses: Sequence[syntax.Clause], scope: Scope) -> Steps[Scope]:
        """The scope with the variables of the loops."""
        for clause in clauses:
            if isinstance(clause, syntax.Filter):
                yield from self.expect(clause.condition, Kind.CLAIM, scope)
            else:
                found = yield from self.expect(clause.values, Kind.LIST, scope)
                item = self.common(found.types) if isinstance(found, Items) else Kind.ANY
                scope = {**scope, clause.variable.text: item}
        return scope

    def _unpacked(
        self, node: syntax.Item | syntax.Option, scope: Scope
    ) -> Steps[list[tuple[syntax.Item | syntax.Option, Scope]]]:
        """The items in brackets, or else the node itself, each with its scope."""
        if isinstance(node, syntax.Comprehension):
            return [(node.item, (yield from self.clauses(node.clauses, scope)))]
        return [(x, scope) for x in (node.items if isinstance(node, syntax.List) else [node])]

    def _tree_name(self, tree: syntax.NamedTree, scope: Scope) -> Steps[None]:
        own = {clause.variable.text for clause in tree.clauses if isinstance(clause, syntax.Loop)}
        if isinstance(tree.name, syntax.Index) or tree.name.text in own:
            yield from self.expect(tree.name, Kind.SUFFIX, scope)

    def _index(self, node: syntax.Index, scope: Scope) -> Steps[Type]:
        found = yield from self.expect(node.base, Kind.INDEXED, scope)
        for index in node.indices:
            yield from self.expect(
                index, Kind.WHOLE if isinstance(found, Items) else Kind.INDEX, scope
            )
            if isinstance(found, Name) and isinstance(index, Name):
                self._require_bound(index)
            if isinstance(found, Items):
                found = self.common(found.types)
                if index is node.indices[-1]:
                    return found
        if not isinstance(found, Name | OneOf):
            return Kind.NUMBER if found == Kind.POINT else Kind.ANY
        reachable = [x for name in names_of(found) for x in self.names.reachable(name.text)]
        self.used.update(definition.start for definition in reachable)
        return Kind.ANY if reachable else Kind.NAME

    def _require_bound(self, index: Name) -> None:
        """Outside its loop, `g[i]` would be one parameter `g_i` where several are meant."""
        text = index.text
        is_variable = text in _USUAL_INDICES or text in self.names.loop_variables
        if is_variable and text.islower() and not index.quoted and not self.names.meaning(index):
            self.error(
                index,
                f"`{text}` has no value here",
                f"add `for {text} in ...`, or pass it to a function, as in `let f({text}) = ...`; "
                "for the name itself, quote it in backticks",
            )

    def _comparison(self, node: syntax.Comparison, scope: Scope) -> Steps[None]:
        left = yield from self.infer(node.left, scope)
        right = yield from self.infer(node.right, scope)
        # Two names that are written out are equal or not as they stand, so one is a typo.
        written = left is node.left and right is node.right
        may_be_names = {kind_of(left), kind_of(right)} <= {*NAME_KINDS, Kind.ANY}
        if node.sign not in ("==", "!=") or node.within or written or not may_be_names:
            for found, side in (left, node.left), (right, node.right):
                if isinstance(found, Name) and not is_pi(found):
                    self.coerce(found, side, Kind.NUMBER)
                else:
                    self._term(found, side)
        if node.within:
            yield from self.expect(node.within, Kind.NUMBER, scope)

    def _term(self, found: Type, node: Expression) -> Type:
        """Of arithmetic or of a comparison."""
        if found != Kind.MATRIX:
            self.coerce(found, node, Kind.MEASURE)
        return found

    def _operand(self, node: syntax.Argument, scope: Scope) -> Steps[Type]:
        """The type of a model that an operator keeps."""
        found = yield from self.expect(node, Kind.MODEL, scope)
        return found if found in _MODELS else Kind.TREE

    def _call(self, call: syntax.Call, scope: Scope) -> Steps[Type]:
        name = call.function.text
        let = None if name in scope else self.names.definitions.get(name)
        if isinstance(let, Let) and let.arguments and name not in RESERVED:
            return (yield from self._own_call(call, let, scope))
        if name in FUNCTIONS:
            exact = (form for form in FUNCTIONS[name] if len(form.takes) == len(call.arguments))
            return (yield from self._built_in(call, next(exact, FUNCTIONS[name][0]), scope))
        for node in syntax.walk(call):
            if isinstance(node, Name) and node.text in self.names.definitions:
                self.used.add(self.names.definitions[node.text].start)
        if let or name in scope:
            return self.error(
                call.function, f"`{name}` is not a function", "remove the parentheses"
            )
        own = [x for x, d in self.names.definitions.items() if isinstance(d, Let) and d.arguments]
        remedy = suggestion(name, [*own, *FUNCTIONS], "functions")
        message = f"there is no function `{name}`"
        return self.error(call.function, message, _OTHER_FORMS.get(name, remedy))

    def _own_call(self, call: syntax.Call, let: Let, scope: Scope) -> Steps[Type]:
        self.use(call.function, let)
        # Functions may call one another in any order, as their bodies run later.
        if let.start > call.start and not self._in_function(call):
            self.findings.add(call.function, self.names.too_early(let.name.text, let, call))
        types = []
        for argument in call.arguments:
            types.append((yield from self.infer(argument, scope)))
        if len(types) != len(let.arguments):
            count = plural(len(let.arguments), "argument")
            message = f"`{let.name.text}` takes {count}, not {len(types)}"
            return self.error(call, message, f"write `{usage(let)}`")
        if let.end > call.start or let.start in self.faulty:
            return Kind.ANY
        key = let.start, *map(id, types)
        if key not in self._calls:
            limits.CALLS.check(len(self._calls))
            errors, known = self.findings.count, len(self.findings.found)
            result = yield from self.infer(
                let.value, {x.text: t for x, t in zip(let.arguments, types)}
            )
            self._calls[key] = result, self.findings.count > errors
            self.findings.remark(
                known, let, lambda: f" (when called on line {call.span(self.names.source).line})"
            )
        result, is_faulty = self._calls[key]
        if is_faulty:
            self.findings.count += 1
        return result

    def _in_function(self, node: Expression) -> bool:
        current = self.current
        is_function = isinstance(current, Let) and bool(current.arguments)
        return is_function or (current is not None and node.start < current.start)

    def _built_in(self, call: syntax.Call, function: Function, scope: Scope) -> Steps[Type]:
        self.names.bind(call.function, function)
        name, remedy = function.name, f"write `{function.usage}`"
        plain, rest = call.arguments[: len(function.takes)], call.arguments[len(function.takes) :]
        if len(plain) < len(function.takes) or (function.rule and not rest):
            self.error(call, f"`{name}` needs more arguments", remedy)
        result: Type = function.gives or Kind.ANY
        for k, (argument, wanted) in enumerate(zip(plain, function.takes)):
            if k == 0 and function.gives is None:
                result = yield from self._operand(argument, scope)
            else:
                yield from self.expect(argument, wanted, scope)
        for k, argument in enumerate(rest):
            if function.rule:
                for rule, inner in (yield from self._unpacked(argument, scope)):
                    if isinstance(rule, syntax.Rule):
                        yield from self.expect(rule.source, function.rule[0], inner)
                        yield from self.expect(rule.value, function.rule[1], inner)
                    else:
                        self.error(argument, "expected a rule with `->`", remedy)
            elif function.options and k == 0:
                yield from self._option(argument, function, scope)
            elif function.options and isinstance(argument, syntax.Option):
                self.error(argument, f"`{name}` takes one option at a time", remedy)
            else:
                self.error(argument, f"`{name}` takes no further argument", remedy)
        return result

    def _option(self, argument: syntax.Argument, function: Function, scope: Scope) -> Steps[None]:
        name, value = function.option(argument)
        if name in function.options:
            yield from self.expect(value, function.options[name], scope)
        elif isinstance(argument, syntax.Option):
            remedy = suggestion(name, function.options, "options")
            self.error(argument.name, f"`{function.name}` has no option `{name}`", remedy)


def _plain_names(parts: Sequence[syntax.NamedTree | syntax.Equation]) -> Iterator[Name]:
    return (part.name for part in parts if isinstance(part.name, Name) and not part.clauses)
