"""The built-in functions: what each takes and gives, and which operator it runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, ParamSpec

from mptalg.algebra import compose, naming
from mptalg.algebra.substitution import substitute
from mptalg.algebra.unorder import unorder
from mptalg.checking import claims
from mptalg.language.kinds import Kind
from mptalg.language.prefix import bmpt
from mptalg.language.syntax import Argument, Option
from mptalg.language.values import Truth, Value, of_quantity

_Arguments = ParamSpec("_Arguments")


class Function(NamedTuple):
    usage: str
    takes: tuple[Kind, ...]
    gives: Kind | None
    """None for the kind of the first argument."""
    run: Callable[..., Value] | None
    """None for `load`, which whoever reads the program supplies."""
    rule: tuple[Kind, Kind] | None = None
    """The two sides of the `a -> b` arguments that follow the others."""
    options: Mapping[str, Kind] = {}
    """A call may give one of these; the first needs no name."""

    @property
    def name(self) -> str:
        return self.usage.partition("(")[0]

    def option(self, argument: Argument) -> tuple[str, Argument]:
        """The name and the value of the option that an argument gives."""
        if isinstance(argument, Option):
            return argument.name.text, argument.value
        return next(iter(self.options)), argument


def _number(run: Callable[_Arguments, claims.Quantity]) -> Callable[_Arguments, Value]:
    return lambda *arguments, **options: of_quantity(run(*arguments, **options))


def _claim(run: Callable[_Arguments, claims.Claim]) -> Callable[_Arguments, Value]:
    return lambda *arguments, **options: Truth(run(*arguments, **options))


def _length(items: Sequence[Value]) -> Value:
    return Fraction(len(items))


_MODEL, _TREE, _MEASURE, _NAME = Kind.MODEL, Kind.TREE, Kind.MEASURE, Kind.NAME

_TABLE = (
    Function("replace(A, X -> B)", (_MODEL,), None, compose.replace, (_NAME, _TREE)),
    Function("extend(A, B)", (_MODEL, _TREE), None, compose.extend),
    Function("extend([A, B, C])", (Kind.TREES,), _TREE, compose.succession),
    Function("choose(g, [A, B, C])", (Kind.WEIGHTS, Kind.TREES), _TREE, naming.choose),
    Function("layer(A, 3)", (_MODEL, Kind.WHOLE), None, compose.layer),
    Function("merge(A, [X, Y] -> Z)", (_MODEL,), None, naming.merge, (Kind.NAMES, _NAME)),
    Function("split(A, X, 3)", (_MODEL, _NAME, Kind.WHOLE), None, naming.split),
    Function("unorder(M)", (_MODEL,), None, unorder),
    Function("pool(M, [250, 250, 500])", (_MODEL, Kind.SIZES), _TREE, naming.pool),
    Function(
        "conditions(M, [young, old], share = [g])",
        (_MODEL, Kind.SUFFIXES),
        _MODEL,
        naming.conditions,
        options={"share": Kind.NAMES, "vary": Kind.NAMES},
    ),
    Function("rename(M, a -> b)", (_MODEL,), None, naming.rename, (_NAME, _NAME)),
    Function("substitute(M, a -> k * b)", (_MODEL,), None, substitute, (_NAME, Kind.POLYNOMIAL)),
    Function('bmpt("abABC")', (Kind.TEXT,), _TREE, bmpt),
    Function('load("model.eqn")', (Kind.TEXT,), _MODEL, None, options={"name": Kind.TEXT}),
    Function("len(xs)", (Kind.LIST,), Kind.NUMBER, _length),
    Function("fia(M, [250, 250, 500])", (_MODEL, Kind.SIZES), _MEASURE, _number(claims.fia)),
    Function("nml(M, [10, 10, 20])", (_MODEL, Kind.SIZES), _MEASURE, _number(claims.nml)),
    Function("dim(M)", (_MODEL,), Kind.NUMBER, _number(claims.dim)),
    Function("ln(x)", (_MEASURE,), _MEASURE, _number(claims.ln)),
    Function("lnbeta(x, y)", (_MEASURE, _MEASURE), _MEASURE, _number(claims.lnbeta)),
    Function("identified(M)", (_MODEL,), Kind.CLAIM, _claim(claims.identified)),
    Function("disjoint(A, B)", (_MODEL, _MODEL), Kind.CLAIM, _claim(claims.disjoint)),
    Function("nested(A, B)", (_MODEL, _MODEL), Kind.CLAIM, _claim(claims.nested)),
    Function("equivalent(A, B)", (_MODEL, _MODEL), Kind.CLAIM, _claim(claims.equivalent)),
)

FUNCTIONS = {f.name: [form for form in _TABLE if form.name == f.name] for f in _TABLE}
"""The forms of each function, which differ in their number of arguments."""

RESERVED = frozenset(
    {"replace", "extend", "layer", "merge", "split", "unorder", "pool", "conditions", "rename"}
    | {"bmpt", "load", "fia", "nml", "dim", "ln", "lnbeta"}
    | {"identified", "disjoint", "nested", "equivalent"}
)
"""A program's own function hides any other built-in one, so that new ones break no program."""
