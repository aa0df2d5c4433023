"""Comparisons and logic. What speaks only of names and exact numbers can serve as a condition."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from fractions import Fraction

from mptalg.checking import claims
from mptalg.checking.matrices import Matrix
from mptalg.errors import MptError
from mptalg.language.values import Truth, Value, as_quantity, as_term, as_truth

_HOLDS: dict[str, Callable[[Fraction, Fraction], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": lambda gap, within: abs(gap) <= within,
    ">=": lambda gap, within: -gap <= within,
    ">": lambda gap, within: -gap < within,
}


def stated(claim: claims.Claim) -> Truth:
    return Truth(claim, claim.holds if isinstance(claim, claims.Fact) else None)


def compared(left: Value, sign: str, right: Value, within: Fraction | None) -> Truth:
    if sign == "!=":
        return joined("not", [compared(left, "==", right, within)])
    are_names = isinstance(left, str) and isinstance(right, str) and not left == right == "pi"
    if are_names and sign == "==" and within is None:
        return stated(claims.Fact(left == right, f"`{left}` against `{right}`"))
    if isinstance(left, Matrix) or isinstance(right, Matrix):
        if within is not None:
            raise MptError("matrices are compared exactly", help="remove `within`")
        return stated(claims.compare_matrices([as_term(left), as_term(right)], sign))
    claim = claims.compare(as_quantity(left), sign, as_quantity(right), within)
    if isinstance(left, Fraction) and isinstance(right, Fraction):
        return Truth(claim, _HOLDS[sign](left - right, within or Fraction(0)))
    return Truth(claim)


def joined(word: str, parts: Sequence[Truth]) -> Truth:
    if word == "implies":
        return joined("or", [joined("not", parts[:1]), *parts[1:]])
    claim = claims.logic(word, [part.claim for part in parts])
    known = [part.known for part in parts]
    if None in known:
        return Truth(claim)
    return Truth(
        claim, not known[0] if word == "not" else all(known) if word == "and" else any(known)
    )


def settled(word: str, parts: Sequence[Truth]) -> Truth | None:
    """The result, if the last of these operands makes further ones needless."""
    last = parts[-1]
    if word == "implies" and len(parts) == 1 and last.known is False:
        return joined("not", parts)
    return last if (word, last.known) in (("and", False), ("or", True)) else None


def as_condition(value: Value) -> bool:
    if (known := as_truth(value).known) is None:
        raise MptError(
            "this condition cannot be decided while the model is built",
            help="a condition compares names or exact numbers; in a claim, write `a implies b`",
        )
    return known
