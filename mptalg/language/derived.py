"""Definitions of derived quantities, such as `diff = d_high - d_low, ratio = c / r`."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from fractions import Fraction

from mptalg.core import limits
from mptalg.core.derived import Derived, Operation, Quantities, Step
from mptalg.core.model import Model
from mptalg.core.recursion import Steps, deeper, finish
from mptalg.errors import MptError, Source, Span, located, suggestion
from mptalg.language.parser import parse_formula, parse_restrictions
from mptalg.language.syntax import Arithmetic, Chain, Expression, Name, Negative, Number

_EXAMPLE = 'write a new name, = and a formula, as in "diff = d_high - d_low"'
# Larger numbers have no float.
_LARGEST = Fraction(10) ** 300


def read_derived(sources: Iterable[Source], model: Model) -> list[Derived]:
    """Each may use every parameter name of the model, and the quantities before it."""
    known, found = list(Quantities(model).parameters), []
    for source in sources:
        whole = Span(source, 0, len(source.text))
        if "=" not in source.text:
            parse_formula(whole)
            raise MptError(f"`{source.text.strip()}` has no name", whole, _EXAMPLE)
        for chain in parse_restrictions(whole):
            found.append(_derived(chain, source, known))
            known.append(found[-1].name)
    return found


def _derived(chain: Chain, source: Source, known: Collection[str]) -> Derived:
    name, formula = chain.sides[0], chain.sides[-1]
    if chain.signs != ("=",) or not isinstance(name, Name):
        raise MptError("this defines no quantity", chain.span(source), _EXAMPLE)
    if name.text in known:
        raise MptError(f"the name `{name.text}` is taken", name.span(source), _EXAMPLE)
    steps: list[Step] = []

    def add(node: Expression, depth: int) -> Steps[None]:
        limits.check_nesting(depth)
        match node:
            case Name(text):
                if text not in known:
                    raise MptError(
                        f"the model has no parameter `{text}`",
                        node.span(source),
                        suggestion(text, known, "parameters"),
                    )
                steps.append(text)
            case Number(value):
                if abs(value) > _LARGEST:
                    raise MptError("this number is too large", node.span(source))
                steps.append(float(value))
            case Negative(operand):
                steps.append(0.0)
                yield from deeper(add(operand, depth + 1))
                steps.append(Operation("-"))
            case Arithmetic((base, Number(power)), ("^",)) if -_LARGEST < power < 0:
                # As a division, so that its pole is known.
                steps.append(1.0)
                yield from deeper(add(base, depth + 1))
                steps.extend([-float(power), Operation("^"), Operation("/")])
            case Arithmetic(operands, signs):
                yield from deeper(add(operands[0], depth + 1))
                for sign, operand in zip(signs, operands[1:]):
                    yield from deeper(add(operand, depth + 1))
                    steps.append(Operation(sign))

    with located(formula.span(source)):
        finish(add(formula, 0))
    return Derived(name.text, chain.span(source).text.partition("=")[2].strip(), tuple(steps))
