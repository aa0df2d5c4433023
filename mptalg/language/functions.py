"""The built-in functions: what each takes and gives, and which operator it runs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, ParamSpec

from mptalg.algebra import compose, naming
from mptalg.algebra.substitution import substitute
from mptalg.algebra.unorder import unorder
from mptalg.checking import claims, features, matrices, quantities
from mptalg.checking.premises import compositions
from mptalg.checking.quantities import Quantity
from mptalg.core import limits
from mptalg.core.model import Model
from mptalg.errors import MptError
from mptalg.language import truths
from mptalg.language.kinds import Kind
from mptalg.language.prefix import bmpt
from mptalg.language.syntax import Argument, Option
from mptalg.language.values import Value, as_name, as_term, calculated, of_quantity, unfit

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


def _number(run: Callable[_Arguments, Quantity]) -> Callable[_Arguments, Value]:
    return lambda *arguments, **options: of_quantity(run(*arguments, **options))


def _claim(run: Callable[_Arguments, claims.Claim]) -> Callable[_Arguments, Value]:
    return lambda *arguments, **options: truths.stated(run(*arguments, **options))


def _length(items: Sequence[Value]) -> Value:
    return Fraction(len(items))


def _sum(items: Sequence[Value]) -> Value:
    terms = [Fraction(0), *map(as_term, items)]
    return calculated(terms, ["+"] * len(items)) if items else Fraction(0)


def _compositions(total: int, parts: int) -> Value:
    if total < 0 or parts < 1:
        raise MptError("`compositions` needs a total from 0 up, and at least 1 part")
    limits.ITEMS.check(max(total, parts))
    limits.ITEMS.check(parts * quantities.binomial(total + parts - 1, total).numerator)
    return tuple(tuple(map(Fraction, counts)) for counts in compositions(total, parts))


def _extremes(pick: Callable[..., Any]) -> tuple[Function, Function]:
    of_list = _number(functools.partial(quantities.extreme, pick))
    return (
        Function(f"{pick.__name__}(xs)", (Kind.MEASURES,), Kind.ANY, of_list),
        Function(f"{pick.__name__}(x, y)", (Kind.MEASURE,) * 2, Kind.ANY, lambda *xy: of_list(xy)),
    )


def _names(of_model: Callable[[Model], tuple[str, ...]]) -> Callable[[Value], Value]:
    """A family has a list for each member."""

    def names(value: Value) -> Value:
        if isinstance(value, features.Family):
            return tuple(map(names, value.members.values()))
        if not isinstance(value, Model):
            raise unfit(value, Kind.MODEL)
        return of_model(value)

    return names


def _disjoint(*arguments: Value) -> claims.Claim:
    """A list of names is one part. Any other list, and a family, stands for its items."""
    parts: list[Model | list[str]] = []
    pending = list(
        arguments[0] if len(arguments) == 1 and isinstance(arguments[0], tuple) else arguments
    )
    for value in pending:
        if isinstance(value, features.Family):
            pending += value.members.values()
        elif isinstance(value, Model):
            parts.append(value)
        elif isinstance(value, str):
            parts.append([value])
        elif not isinstance(value, tuple):
            raise unfit(value, Kind.PARTS)
        elif all(isinstance(item, str) for item in value):
            parts.append(list(map(as_name, value)))
        else:
            pending += value
    return claims.disjoint(parts)


_MODEL, _TREE, _MEASURE, _NAME = Kind.MODEL, Kind.TREE, Kind.MEASURE, Kind.NAME
_NUMBER, _MATRIX, _POINT, _CLAIM = Kind.NUMBER, Kind.MATRIX, Kind.POINT, Kind.CLAIM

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
    Function("fia(M, [250, 250, 500])", (_MODEL, Kind.SIZES), _MEASURE, _number(quantities.fia)),
    Function("nml(M, [10, 10, 20])", (_MODEL, Kind.SIZES), _MEASURE, _number(quantities.nml)),
    Function("dim(M)", (_MODEL,), _NUMBER, features.dim),
    Function("leaves(M)", (_MODEL,), _NUMBER, features.leaves),
    Function("depth(M)", (_MODEL,), _NUMBER, features.depth),
    Function("uses(M, a)", (_MODEL, _NAME), _NUMBER, features.uses),
    Function("categories(M)", (Kind.PARTS,), Kind.ANY, _names(features.categories)),
    Function("parameters(M)", (Kind.PARTS,), Kind.ANY, _names(lambda x: x.parameters)),
    Function("trees(M)", (_MODEL,), Kind.ANY, features.trees),
    Function("branches(M, X)", (_MODEL, _NAME), Kind.ANY, features.branches),
    Function("successes(branch, a)", (Kind.BRANCH, _NAME), _NUMBER, features.successes),
    Function("failures(branch, a)", (Kind.BRANCH, _NAME), _NUMBER, features.failures),
    Function("point(a -> 1/2)", (), _POINT, features.point, (_NAME, _NUMBER)),
    Function("family(X -> B)", (), Kind.FAMILY, features.family, (Kind.SUFFIX, Kind.MEMBER)),
    Function("prob(M, X, t)", (_MODEL, _NAME, _POINT), _NUMBER, features.prob),
    Function("prob(branch, t)", (Kind.BRANCH, _POINT), _NUMBER, features.branch_prob),
    Function("gradient(M, X, t)", (_MODEL, _NAME, _POINT), _MATRIX, features.gradient),
    Function("fisher(M, t)", (_MODEL, _POINT), _MATRIX, features.fisher),
    Function("fisher(M, t, [10, 20])", (_MODEL, _POINT, Kind.SIZES), _MATRIX, features.fisher),
    Function("unit(a)", (_NAME,), _MATRIX, features.unit),
    Function("outer(u, v)", (_MATRIX, _MATRIX), _MATRIX, matrices.outer),
    Function("outer(v)", (_MATRIX,), _MATRIX, matrices.outer),
    Function("det(I)", (_MATRIX,), _NUMBER, matrices.det),
    Function("ln(x)", (_MEASURE,), _MEASURE, _number(quantities.ln)),
    Function("lnbeta(x, y)", (_MEASURE, _MEASURE), _MEASURE, _number(quantities.lnbeta)),
    Function("exp(x)", (_MEASURE,), _MEASURE, _number(quantities.exp)),
    Function("sqrt(x)", (_MEASURE,), _MEASURE, _number(quantities.sqrt)),
    Function("binomial(n, k)", (Kind.WHOLE, Kind.WHOLE), _NUMBER, quantities.binomial),
    Function("compositions(n, k)", (Kind.WHOLE, Kind.WHOLE), Kind.ANY, _compositions),
    Function("sum(xs)", (Kind.LIST,), Kind.ANY, _sum),
    Function("product(xs)", (Kind.MEASURES,), Kind.ANY, _number(quantities.product)),
    *_extremes(min),
    *_extremes(max),
    Function("identified(M)", (_MODEL,), _CLAIM, _claim(claims.identified)),
    Function("disjoint(A, B)", (Kind.PARTS, Kind.PARTS), _CLAIM, _claim(_disjoint)),
    Function("disjoint([A, B, C])", (Kind.PARTS,), _CLAIM, _claim(_disjoint)),
    Function("nested(A, B)", (_MODEL, _MODEL), _CLAIM, _claim(claims.nested)),
    Function("equivalent(A, B)", (_MODEL, _MODEL), _CLAIM, _claim(claims.equivalent)),
    Function("proportional(M, [X, Y])", (_MODEL, Kind.NAMES), _CLAIM, _claim(claims.proportional)),
    Function("psd(I)", (_MATRIX,), _CLAIM, _claim(claims.psd)),
    Function("all(claims)", (Kind.CLAIMS,), _CLAIM, functools.partial(truths.joined, "and")),
    Function("any(claims)", (Kind.CLAIMS,), _CLAIM, functools.partial(truths.joined, "or")),
)

FUNCTIONS = {f.name: [form for form in _TABLE if form.name == f.name] for f in _TABLE}
"""The forms of each function, which differ in their number of arguments."""

RESERVED = frozenset(
    {"replace", "extend", "layer", "merge", "split", "unorder", "pool", "conditions", "rename"}
    | {"bmpt", "load", "fia", "nml", "dim", "ln", "lnbeta"}
    | {"identified", "disjoint", "nested", "equivalent"}
)
"""A program's own function hides any other built-in one, so that new ones break no program."""
