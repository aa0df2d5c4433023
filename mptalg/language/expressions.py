"""The values of checked expressions. No numerics run here: claims are only built."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeAlias, TypeVar, assert_never

from mptalg.algebra import compose
from mptalg.core import limits
from mptalg.core.constraints import Operand, Relation
from mptalg.core.formula import names_in
from mptalg.core.model import Model
from mptalg.core.recursion import Steps, deeper
from mptalg.core.tree import Leaf, Node
from mptalg.errors import LimitError, MptError, plural
from mptalg.language import formulas, syntax, truths, values
from mptalg.language.environment import Environment, Scope, Step, Unavailable
from mptalg.language.expansion import Expansion
from mptalg.language.functions import Function
from mptalg.language.kinds import ITEMS, Kind
from mptalg.language.syntax import Clause, Expression, Let, Name
from mptalg.language.values import Input, Joins, Value

_Result = TypeVar("_Result")
_Node = TypeVar("_Node", bound=syntax.Syntax)
_Part: TypeAlias = syntax.Item | syntax.Option


class Interpreter(Environment):
    def reset(self, declarations: bool = True) -> None:
        super().reset(declarations)
        # The arguments are kept with the result, so that their ids are not used again.
        self._calls: dict[tuple[object, ...], tuple[Value | None, Sequence[Value]]] = {}
        self._depth = self._deciding = 0

    def value(self, node: _Part, scope: Scope, wanted: Kind = Kind.ANY) -> Steps[Value]:
        """`wanted` only tells which names with indices stand for themselves."""
        if isinstance(node, Name):
            return self.named(node, scope)
        if isinstance(node, syntax.Number):
            return node.value
        if isinstance(node, syntax.Text):
            return node
        assert isinstance(node, syntax.Compound), "the checker lets nothing else stand for a value"
        self.places.append(node)
        limits.check_nesting(self._depth)
        self._depth += 1
        value = yield from deeper(self._compound(node, scope, wanted))
        self._depth -= 1
        self.places.pop()
        return value

    def read(
        self,
        node: _Part,
        scope: Scope,
        convert: Callable[[Value], _Result],
        wanted: Kind = Kind.ANY,
    ) -> Steps[_Result]:
        """The value as `convert` gives it, whose errors point at the node."""
        value = yield from self.value(node, scope, wanted)
        self.places.append(node)
        result = convert(value)
        self.places.pop()
        return result

    def model(self, node: _Part, scope: Scope, wanted: Kind = Kind.MODEL) -> Steps[Model]:
        self.vouch([node])
        return self.read(node, scope, lambda value: self.as_model(value, wanted))

    def _compound(self, node: syntax.Compound, scope: Scope, wanted: Kind) -> Steps[Value]:
        match node:
            case syntax.Choice():
                return (yield from self._choice(node, scope))
            case syntax.Call(name):
                function = self.names.meaning(name)
                if isinstance(function, Function):
                    return (yield from self._built_in(node, function, scope))
                assert isinstance(function, Let)
                return (yield from self._call(node, function, scope))
            case syntax.Index():
                return (yield from self._index(node, scope, wanted))
            case syntax.Conditional(then, condition, otherwise):
                holds = yield from self._holds(condition, scope)
                return (yield from self.value(then if holds else otherwise, scope, wanted))
            case syntax.Where():
                return (yield from self._where(node, scope))
            case syntax.List() | syntax.Comprehension():
                each = ITEMS.get(wanted, Kind.ANY)
                items = yield from self._each(node, scope, lambda x, s: self.value(x, s, each))
                return tuple(items)
            case syntax.Range():
                first = yield from self.read(node.first, scope, values.as_whole)
                last = yield from self.read(node.last, scope, values.as_whole)
                self.count(max(last - first + 1, 0))
                return tuple(map(Fraction, range(first, last + 1)))
            case syntax.Forest(trees):
                named = []
                for tree in trees:
                    named += yield from self.repeated(tree, tree.clauses, scope, self._tree)
                return self.finished(compose.forest(named))
            case syntax.EquationSet(equations):
                rows = []
                for row in equations:
                    rows += yield from self.repeated(row, row.clauses, scope, self._equation)
                if not rows:
                    raise MptError("the loops of these equations leave none")
                checked = formulas.checked_equations(rows, "these equations")
                return self.finished(compose.assemble([checked]))
            case syntax.Arithmetic(operands, signs):
                numbers = []
                for operand in operands:
                    numbers.append((yield from self.read(operand, scope, values.as_term)))
                return values.calculated(numbers, signs)
            case syntax.Negative(operand):
                number = yield from self.read(operand, scope, values.as_term)
                return values.calculated([Fraction(0), number], ["-"])
            case syntax.Comparison(left, sign, right, within):
                sides = (yield from self.value(left, scope)), (yield from self.value(right, scope))
                tolerance = (
                    (yield from self.read(within, scope, values.as_number)) if within else None
                )
                return truths.compared(sides[0], sign, sides[1], tolerance)
            case syntax.Logic(word, operands):
                parts = []
                for operand in operands:
                    parts.append((yield from self.read(operand, scope, values.as_truth)))
                    # In `i > 1 and xs[i - 1] == A`, the second part may have no value.
                    if self._deciding and (settled := truths.settled(word, parts)):
                        return settled
                return truths.joined(word, parts)
        assert_never(node)

    def _holds(self, condition: Expression, scope: Scope) -> Steps[bool]:
        self._deciding += 1
        holds = yield from self.read(condition, scope, truths.as_condition)
        self._deciding -= 1
        return holds

    def repeated(
        self,
        node: _Node,
        clauses: Sequence[Clause],
        scope: Scope,
        evaluate: Callable[[_Node, Scope], Steps[_Result]],
        most: limits.Limit = limits.ITEMS,
    ) -> Steps[list[_Result]]:
        """One result for each round of the clauses. All rounds are counted before the first."""
        scopes, variables = [scope], list[str]()
        for clause in clauses:
            if isinstance(clause, syntax.Filter):
                kept = yield from self._rounds(clause.condition, variables, scopes, self._holds)
                scopes = [inner for inner, keep in zip(scopes, kept) if keep]
                continue
            lists = yield from self._rounds(clause.values, variables, scopes, self._counted)
            variables = [*variables, name := clause.variable.text]
            scopes = [{**inner, name: x} for inner, items in zip(scopes, lists) for x in items]
        most.check(len(scopes))
        return (yield from self._rounds(node, variables, scopes, evaluate))

    def _rounds(
        self,
        node: _Node,
        variables: Sequence[str],
        scopes: Sequence[Scope],
        evaluate: Callable[[_Node, Scope], Steps[_Result]],
    ) -> Steps[list[_Result]]:
        results = []
        for scope in scopes:
            if variables:
                self.trail.append(Step(variables, scope))
            results.append((yield from evaluate(node, scope)))
            if variables:
                self.trail.pop()
        return results

    def _counted(self, node: Expression, scope: Scope) -> Steps[Sequence[Value]]:
        items = yield from self.read(node, scope, values.as_list)
        # A range has counted its own items.
        if not isinstance(node, syntax.Range):
            self.count(len(items))
        return items

    def _each(
        self, node: _Part, scope: Scope, evaluate: Callable[[_Part, Scope], Steps[_Result]]
    ) -> Steps[list[_Result]]:
        """The results for the items in brackets, or else for the node itself."""
        if isinstance(node, syntax.Comprehension):
            return (yield from self.repeated(node.item, node.clauses, scope, evaluate))
        results = []
        for item in node.items if isinstance(node, syntax.List) else [node]:
            results.append((yield from evaluate(item, scope)))
        return results

    def _index(self, node: syntax.Index, scope: Scope, wanted: Kind) -> Steps[Value]:
        value = yield from self.value(node.base, scope, Kind.INDEXED)
        is_new = False
        for index in node.indices:
            if isinstance(value, tuple):
                k = yield from self.read(index, scope, values.as_whole)
                if not 1 <= k <= len(value):
                    message = f"there is no item {k} in a list of {plural(len(value), 'item')}"
                    raise MptError(message, self.span(index), "items count from 1")
                value = value[k - 1]
            elif isinstance(value, str):
                suffix = yield from self.read(index, scope, values.as_suffix, Kind.INDEX)
                stem, value, is_new = self.stems.get(value, value), f"{value}_{suffix}", True
                limits.NAME_LENGTH.check(len(value))
                self.stems[value] = stem
            elif isinstance(value, values.Table):
                name = yield from self.read(index, scope, values.as_suffix, Kind.INDEX)
                value = values.entry(value, name)
            else:
                raise values.unfit(value, Kind.INDEXED)
        return self.defined(value, node, wanted) if is_new and isinstance(value, str) else value

    def _choice(self, choice: syntax.Choice, scope: Scope) -> Steps[Value]:
        items: list[Node | Model | Joins] = []
        size, plain = 0, True
        for part, is_weight in syntax.prefix_order(choice):
            value = yield from self.value(part, scope)
            self.places.append(part)
            if is_weight:
                items.append(compose.fork(self._weight(value)))
            elif isinstance(value, str):
                self.require_declared(value, "categories")
                if isinstance(part, Name) and part.quoted:
                    self.vouched.add(part.text)
                items.append(Leaf(value))
                size += 1
            else:
                subtree = value if isinstance(value, Joins) else self.as_model(value, Kind.TREE)
                items.append(subtree)
                size += subtree.size
                plain = plain and (isinstance(subtree, Joins) or self._can_wait(subtree))
            self.places.pop()
        limits.BRANCHES.check(size)
        joins = Joins(items, size, choice)
        return joins if plain else self.as_model(joins)

    def _can_wait(self, part: Model) -> bool:
        """Ties, and the places of labels among declared ones, are settled join by join."""
        declared = not self.position or all(label in self.position for label in part.labels)
        return declared and not part.constraints.bound_names

    def _weight(self, value: Value) -> Operand:
        if isinstance(value, str):
            self.require_declared(value, "params")
        return values.as_operand(value)

    def _tree(self, tree: syntax.NamedTree, scope: Scope) -> Steps[tuple[str, Model]]:
        name = yield from self.read(tree.name, scope, values.as_suffix, Kind.SUFFIX)
        return name, (yield from self.model(tree.value, scope, Kind.TREE))

    def _equation(self, equation: syntax.Equation, scope: Scope) -> Steps[formulas.Contribution]:
        self.vouch([equation.name])
        category = yield from self.read(equation.name, scope, values.as_name, Kind.NAME)
        self.require_declared(category, "categories")
        expansion = yield from self._expansion([equation.value], scope, self._weight, Kind.WEIGHT)
        terms = expansion.probability(equation.value)
        return formulas.Contribution(category, terms, self.span(equation))

    def _where(self, node: syntax.Where, scope: Scope) -> Steps[Model]:
        model = yield from self.model(node.model, scope)
        known, outside = set(model.written_parameters), len(self.trail)

        def relations(chain: _Part, scope: Scope) -> Steps[list[Relation]]:
            assert isinstance(chain, syntax.Chain)
            expansion = yield from self._expansion(
                chain.sides, scope, values.as_operand, Kind.OPERAND
            )
            found = expansion.relations(chain)
            # Within a loop a mistake is raised at once, while the indices are known.
            names = (x for r in found for side in (r.left, r.right) for x in names_in(side))
            if len(self.trail) > outside and not known.issuperset(names):
                compose.require_parameters(model, found)
            return found

        lists = []
        for constraint in node.constraints:
            lists += yield from self._each(constraint, scope, relations)
        return self.finished(compose.where(model, [r for found in lists for r in found]))

    def _expansion(
        self,
        nodes: Sequence[Expression],
        scope: Scope,
        convert: Callable[[Value], Operand],
        wanted: Kind,
    ) -> Steps[Expansion]:
        operands = {}
        for operand in (x for node in nodes for x in syntax.operands_of(node)):
            operands[id(operand)] = yield from self.read(operand, scope, convert, wanted)
        return Expansion(self.origin, lambda operand: operands[id(operand)])

    def _call(self, call: syntax.Call, let: Let, scope: Scope) -> Steps[Value]:
        if let.start in self.failed:
            raise Unavailable
        arguments = []
        for argument in call.arguments:
            arguments.append((yield from self.value(argument, scope)))
        key = let.start, *(x if isinstance(x, str | Fraction) else (id(x),) for x in arguments)
        variables = [x.text for x in let.arguments]
        inner = dict(zip(variables, arguments))
        self.trail.append(Step(variables, inner, let.name.text))
        if key not in self._calls:
            limits.CALLS.check(len(self._calls))
            self._calls[key] = None, arguments
            self._calls[key] = (yield from self.value(let.value, inner)), arguments
        if (result := self._calls[key][0]) is None:
            raise LimitError(
                f"`{let.name.text}` calls itself with the same arguments, and so never ends",
                help="let it stop, as in `X if k == 0 else p ? Y : f(k - 1)`",
            )
        self.trail.pop()
        return result

    def _built_in(self, call: syntax.Call, function: Function, scope: Scope) -> Steps[Value]:
        def rule(node: _Part, scope: Scope) -> Steps[Input]:
            assert isinstance(node, syntax.Rule) and function.rule
            source = yield from self._argument(node.source, function.rule[0], scope)
            return source, (yield from self._argument(node.value, function.rule[1], scope))

        arguments: list[Input] = []
        options: dict[str, Input] = {}
        rules: list[Input] = []
        for node, kind in zip(call.arguments, function.takes):
            arguments.append((yield from self._argument(node, kind, scope)))
        for node in call.arguments[len(function.takes) :]:
            if function.rule:
                rules += yield from self._each(node, scope, rule)
            else:
                name, given = function.option(node)
                options[name] = yield from self._argument(given, function.options[name], scope)
        if function.rule:
            arguments.append(rules)
        run: Callable[..., Value] = function.run or self._loaded
        result = run(*arguments, **options)
        return self.finished(result) if isinstance(result, Model) else result

    def _loaded(self, path: str, name: str | None = None) -> Model:
        model = self.load(path, name)
        self.vouched |= compose.double_roles(model)
        return model

    def _argument(self, node: _Part, kind: Kind, scope: Scope) -> Steps[Input]:
        if kind == Kind.POLYNOMIAL:
            assert isinstance(node, Expression)
            expansion = yield from self._expansion([node], scope, values.as_operand, Kind.OPERAND)
            return expansion.polynomial(node)
        if kind in (Kind.TREE, Kind.MODEL, Kind.TREES, Kind.PARTS, Kind.MEMBER):
            self.vouch(node.items if isinstance(node, syntax.List) else [node])
        return (yield from self.read(node, scope, lambda value: self._as(value, kind), kind))

    def _as(self, value: Value, kind: Kind) -> Input:
        if kind in (Kind.TREE, Kind.MODEL):
            return self.as_model(value, kind)
        if kind == Kind.TREES:
            return [self.as_model(item, Kind.TREE) for item in values.as_list(value, kind)]
        if kind == Kind.MEMBER:
            return value if isinstance(value, Fraction) else self.as_model(value, Kind.TREE)
        if kind == Kind.PARTS:
            if isinstance(value, tuple):
                return tuple(self.as_model(x) if isinstance(x, Joins) else x for x in value)
            return self.as_model(value) if isinstance(value, str | Joins) else value
        if kind == Kind.WEIGHTS:
            return (
                list(map(self._weight, value)) if isinstance(value, tuple) else self._weight(value)
            )
        return values.CONVERSIONS[kind](value)
