"""The built-in functions: what each takes and gives, and which operator it runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from mptalg.algebra import compose, naming
from mptalg.algebra.unorder import unorder
from mptalg.checking import claims
from mptalg.language.kinds import Kind
from mptalg.language.prefix import bmpt


class Function(NamedTuple):
    usage: str
    takes: tuple[Kind, ...]
    gives: Kind | None
    """None for the kind of the first argument."""
    run: Callable[..., Any] | None
    rule: tuple[Kind, Kind] | None = None
    """The two sides of the `a -> b` arguments that follow the others."""
    option: tuple[str, Kind] | None = None


_MODEL, _TREE, _MEASURE = Kind.MODEL, Kind.TREE, Kind.MEASURE

FUNCTIONS = {
    "replace": Function("replace(A, X -> B)", (_MODEL,), None, compose.replace, (Kind.NAME, _TREE)),
    "extend": Function("extend(A, B)", (_MODEL, _TREE), None, compose.extend),
    "layer": Function("layer(A, 3)", (_MODEL, Kind.WHOLE), None, compose.layer),
    "merge": Function(
        "merge(A, [X, Y] -> Z)", (_MODEL,), None, naming.merge, (Kind.NAMES, Kind.NAME)
    ),
    "split": Function("split(A, X, 3)", (_MODEL, Kind.NAME, Kind.WHOLE), None, naming.split),
    "unorder": Function("unorder(M)", (_MODEL,), None, unorder),
    "pool": Function("pool(M, [250, 250, 500])", (_MODEL, Kind.SIZES), _TREE, naming.pool),
    "conditions": Function(
        "conditions(M, [young, old], share = [g])",
        (_MODEL, Kind.NAMES),
        _MODEL,
        naming.conditions,
        option=("share", Kind.NAMES),
    ),
    "rename": Function("rename(M, a -> b)", (_MODEL,), None, naming.rename, (Kind.NAME, Kind.NAME)),
    "bmpt": Function('bmpt("abABC")', (Kind.TEXT,), _TREE, bmpt),
    "load": Function('load("model.eqn")', (Kind.TEXT,), _MODEL, None, option=("name", Kind.TEXT)),
    "fia": Function("fia(M, [250, 250, 500])", (_MODEL, Kind.SIZES), _MEASURE, claims.fia),
    "nml": Function("nml(M, [10, 10, 20])", (_MODEL, Kind.SIZES), _MEASURE, claims.nml),
    "dim": Function("dim(M)", (_MODEL,), Kind.NUMBER, claims.dim),
    "ln": Function("ln(x)", (_MEASURE,), _MEASURE, claims.ln),
    "lnbeta": Function("lnbeta(x, y)", (_MEASURE, _MEASURE), _MEASURE, claims.lnbeta),
    "identified": Function("identified(M)", (_MODEL,), Kind.CLAIM, claims.identified),
    "disjoint": Function("disjoint(A, B)", (_MODEL, _MODEL), Kind.CLAIM, claims.disjoint),
    "nested": Function("nested(A, B)", (_MODEL, _MODEL), Kind.CLAIM, claims.nested),
    "equivalent": Function("equivalent(A, B)", (_MODEL, _MODEL), Kind.CLAIM, claims.equivalent),
}
