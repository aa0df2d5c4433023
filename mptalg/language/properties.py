"""A `property` as a conjecture: its variables, and its value in each case."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from mptalg.checking.accounts import Account
from mptalg.checking.cases import Case, Origin, Values, Variable
from mptalg.checking.claims import Outcome
from mptalg.checking.judge import Judge
from mptalg.checking.matrices import Matrix
from mptalg.checking.measures import DirectMeasures
from mptalg.checking.space import Space
from mptalg.checking.tally import Conjecture, failure
from mptalg.checking.verdicts import Doubt
from mptalg.core.evidence import Verdict, weakest
from mptalg.core.model import Model
from mptalg.core.recursion import Steps
from mptalg.errors import MptError, Source, UnavailableError
from mptalg.language import syntax, values
from mptalg.language.checker import Checked
from mptalg.language.environment import Scope
from mptalg.language.evaluator import Evaluator, evaluate
from mptalg.language.hints import hints_of
from mptalg.language.kinds import Kind
from mptalg.language.names import Lookup, Names
from mptalg.language.syntax import Expression, Name, Property
from mptalg.language.values import Value

_Loaded: TypeAlias = dict[tuple[str, str | None], Model]

# Nominal seconds, from measured times: for a case, an expression, a branch that is built, and an
# entry of a matrix.
_CASE_COST, _STEP_COST, _BRANCH_COST, _ENTRY_COST = 4e-5, 1.2e-5, 2e-5, 3e-5
_RANK_COST = 1.5e-4
# Finding the variables of every part of a longer expression would take quadratic time.
_LONGEST_REMEMBERED = 500


class _CaseEvaluator(Evaluator):
    """Remembers the last value of each part of a claim, as most outlast a later variable's."""

    def __init__(self, done: Evaluator) -> None:
        super().__init__(Checked(done.program, done.names, [], [], set()), self.recorded)
        self._load = done.load
        self.loaded: _Loaded = {}
        self.values, self.owners, self.stems = done.values, done.owners, dict(done.stems)
        self.vouched = set(done.vouched)
        self.cost = 0.0
        self._variables: dict[int, tuple[str, ...]] = {}
        self._last: dict[int, tuple[list[Value | None], Value]] = {}

    def value(
        self, node: syntax.Item | syntax.Option, scope: Scope, wanted: Kind = Kind.ANY
    ) -> Steps[Value]:
        if (names := self._variables.get(id(node))) is None:
            if isinstance(node, Name):
                return self.named(node, scope)
            if node.end - node.start > _LONGEST_REMEMBERED:
                self.cost += _STEP_COST
                return (yield from super().value(node, scope, wanted))
            names = self._variables[id(node)] = variables_in(self.names, node)
        arguments = list(map(scope.get, names))
        if (last := self._last.get(id(node))) and all(map(operator.is_, arguments, last[0])):
            return last[1]
        value = yield from super().value(node, scope, wanted)
        self._last[id(node)] = arguments, value
        self.cost += _STEP_COST
        if isinstance(node, syntax.Call) and node.function.text == "dim":
            self.cost += _RANK_COST
        elif isinstance(value, Matrix):
            self.cost += _ENTRY_COST * len(value.names) ** value.axes
        return value

    def recorded(self, path: str, name: str | None) -> Model:
        self.loaded[path, name] = self._load(path, name)
        return self.loaded[path, name]

    def finished(self, model: Model) -> Model:
        self.cost += _BRANCH_COST * model.size
        return super().finished(model)

    def origin_model(self, node: Expression, case: Values) -> Model:
        self.reset(declarations=False)
        return self._run(self.model(node, case))

    def keys(self, node: Expression, case: Values) -> Sequence[str]:
        self.reset(declarations=False)
        items = self._run(self.read(node, case, values.as_list))
        return list(map(values.as_suffix, items))


def variables_in(names: Names, *roots: syntax.Syntax | None) -> tuple[str, ...]:
    nodes = (node for root in roots if root for node in syntax.walk(root))
    found = (x.text for x in nodes if isinstance(x, Name) and names.meaning(x) is Lookup.VARIABLE)
    return tuple(dict.fromkeys(found))


def needed_definitions(names: Names, statement: Property) -> list[syntax.Definition]:
    """Those that the property uses, directly or not, in their order."""
    needed: dict[int, syntax.Definition] = {}
    pending: list[syntax.Statement] = [statement]
    while pending:
        for definition in names.used_by(pending.pop()):
            if definition.start not in needed:
                needed[definition.start] = definition
                pending.append(definition)
    return [needed[start] for start in sorted(needed)]


class StatedProperty(Conjecture):
    def __init__(self, done: Evaluator, statement: Property) -> None:
        self._evaluator, self._statement = _CaseEvaluator(done), statement
        roots = (*needed_definitions(done.names, statement), statement)
        avoid = {x.text for root in roots for x in syntax.walk(root) if isinstance(x, Name)}
        for model in (x for x in done.values.values() if isinstance(x, Model)):
            avoid.update(model.labels, model.written_parameters)
        variables = list(map(self._variable, statement.variables))
        self.space = Space(variables, avoid | set(done.owners), hints_of(statement, done.names))

    def _variable(self, node: syntax.Variable) -> Variable:
        evaluator, listed = self._evaluator, node.loop.values if node.loop else None
        origin = None
        if node.of:
            model = functools.partial(evaluator.origin_model, node.of)
            origin = Origin(evaluator.span(node.of).text, model)
        keys = functools.partial(evaluator.keys, listed) if listed else None
        depends_on = variables_in(evaluator.names, node.of, listed)
        return Variable(node.name.text, node.kind, node.values, origin, keys, depends_on)

    def judge(self, case: Case, measures: DirectMeasures) -> Outcome | None:
        judge, statement, premise = Judge(measures), self._statement, measures.premise
        measures.cost += _CASE_COST

        def decided(node: Expression, account: Account) -> Outcome:
            before = measures.cost
            try:
                return judge.decide(self._evaluator.claim(node, case.values))
            except MptError as error:
                return failure(error)
            finally:
                measures.cost += self._evaluator.cost
                self._evaluator.cost = 0.0
                account.add(measures.cost - before)

        if not statement.given:
            return decided(statement.claim, premise.claim)
        outcome = decided(statement.claim, premise.claim) if premise.comes_last else None
        if outcome and outcome.verdict == Verdict.HOLDS:
            return None
        given = decided(statement.given, premise.given)
        if given.verdict == Verdict.REFUTED:
            return None
        if given.verdict == Verdict.UNDECIDED and given.doubt == Doubt.UNDEFINED:
            return given
        outcome = outcome or decided(statement.claim, premise.claim)
        # An undecided `given` matters only where the claim fails.
        if given.verdict == Verdict.UNDECIDED:
            return given if outcome.verdict == Verdict.REFUTED else outcome
        return outcome._replace(evidence=weakest(given.evidence, outcome.evidence))

    def __reduce__(self) -> tuple[Callable[..., StatedProperty], tuple[Any, ...]]:
        """As the program's text and the models that it loads, so that a worker needs no files."""
        evaluator = self._evaluator
        return _restored, (evaluator.source, self._loaded, self._statement.start)

    @functools.cached_property
    def _loaded(self) -> _Loaded:
        """By the program's definitions, and by the cases so far."""
        evaluate(self._evaluator.source, self._evaluator.recorded)
        return dict(self._evaluator.loaded)


def _restored(source: Source, loaded: _Loaded, start: int) -> StatedProperty:
    def load(path: str, name: str | None) -> Model:
        if (path, name) not in loaded:
            raise UnavailableError(f"a worker cannot load `{path}`; give its model a `let`")
        return loaded[path, name]

    evaluator = evaluate(source, load).evaluator
    statements = (x for x in evaluator.program.statements if isinstance(x, Property))
    return StatedProperty(evaluator, next(x for x in statements if x.start == start))
