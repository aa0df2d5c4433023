"""A property of a `.mpt` file in proofs/, as a finding about given models."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from importlib import resources
from typing import Any

from mptalg.checking import findings, matrices
from mptalg.checking.features import Point
from mptalg.checking.findings import Finding, Summand
from mptalg.checking.judge import Judge
from mptalg.checking.matrices import Matrix
from mptalg.checking.measures import Measures
from mptalg.checking.premises import Rationals, point_for
from mptalg.checking.quantities import Complexity, Quantity
from mptalg.checking.verdicts import Approximation
from mptalg.core.model import Model
from mptalg.core.recursion import finish
from mptalg.errors import MptError, Source
from mptalg.language import syntax, values
from mptalg.language.checker import Checked, check
from mptalg.language.environment import Scope
from mptalg.language.expressions import Interpreter
from mptalg.language.parser import parse_program
from mptalg.language.values import Value

_PROPERTIES = {"fisher": "information", "nml": "for_nml", "fia": "for_fia"}


def finding(
    statement: str,
    level: str,
    case: Scope,
    left: str,
    right: Sequence[str],
    failed: tuple[str, ...] = (),
    at: Rationals | None = None,
) -> Finding:
    """The first comparison of a property, for the variables in `case` and the point `at`.

    `statement` names the file, and `level` is a measure or the property's name. `left` and `right`
    name the terms of the two sides; a name with `{}` numbers the items of a `sum`.
    """
    reader = _Reader(_program(statement.lower().replace(" ", "_")), _no_files)
    stated = next(
        x
        for x in reader.program.statements
        if isinstance(x, syntax.Property) and x.name.text == _PROPERTIES.get(level, level)
    )
    scope = dict(case)
    for variable in stated.variables:
        if variable.kind == "point" and variable.of:
            whole = finish(reader.model(variable.of, scope))
            scope[variable.name.text] = Point(point_for(at, whole))
    claim = next(x for x in syntax.walk(stated.claim) if isinstance(x, syntax.Comparison))
    sides = (
        dict(reader.terms(claim.left, [left], scope)),
        dict(reader.terms(claim.right, right, scope)),
    )
    terms = [term for side in sides for term in side.values()]
    names = matrices.common_names([term for term in terms if isinstance(term, Matrix)])
    numbers = _Numbers(_ByDefinition(seed=0))

    def summand(term: Quantity | Matrix) -> Summand:
        if isinstance(term, Matrix):
            return term.dense(names)
        return term if isinstance(term, Fraction) else functools.partial(numbers.of, term)

    first, second = ({name: summand(term) for name, term in side.items()} for side in sides)
    return Finding(statement, first, claim.sign, second, failed)


@functools.cache
def _program(name: str) -> Checked:
    file = resources.files("mptalg_proofs") / f"{name}.mpt"
    source = Source(file.name, file.read_text("utf-8"))
    return check(parse_program(source), source)


def _no_files(path: str, _: str | None) -> Model:
    raise MptError(f"a law cannot load `{path}`")


class _Reader(Interpreter):
    """Without the guards against mistaken programs: the models were checked when they were made."""

    def finished(self, model: Model) -> Model:
        return model

    def count(self, items: int) -> None:
        pass

    def terms(
        self, side: syntax.Expression, names: Sequence[str], scope: Scope
    ) -> Iterator[tuple[str, Quantity | Matrix]]:
        """Of a product of two, the terms are the first factor and what the second adds to it."""

        def value(node: Any) -> Value:
            return finish(self.value(node, scope))

        def combined(first: Value, sign: str, second: Value) -> Value:
            return values.calculated([values.as_term(first), values.as_term(second)], [sign])

        parts = [(side, "+")]
        if len(names) > 1 and isinstance(side, syntax.Arithmetic):
            parts = list(zip(side.operands, ("+", *side.signs)))
        for name, (node, sign) in zip(names, parts, strict=True):
            if "{}" in name and isinstance(node, syntax.Call):
                items = enumerate(values.as_list(value(node.arguments[0])), start=1)
                yield from ((name.format(k), values.as_term(item)) for k, item in items)
                continue
            term = value(node)
            if sign == "-":
                term = combined(Fraction(0), "-", term)
            elif sign == "*":
                term = combined(value(parts[0][0]), "*", combined(term, "-", Fraction(1)))
            yield name, values.as_term(term)


class _ByDefinition(Measures):
    def complexity(self, wanted: Complexity, level: int) -> Approximation:
        return findings.measured(wanted.measure, wanted.model, wanted.sizes)(level)


class _Numbers(Judge):
    def of(self, quantity: Quantity, level: int) -> Approximation:
        return self._number(quantity, level)
