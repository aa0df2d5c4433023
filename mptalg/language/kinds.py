"""The types of the language, and which of them may stand where another is asked for."""

from __future__ import annotations

import enum

from mptalg.errors import MptError


class Kind(enum.Enum):
    """The types of values, and of what a place in a program asks for."""

    PARAMETER = "a parameter"
    CATEGORY = "a category"
    NAME = "a name"
    TREE = "a tree"
    MODEL = "a model"
    NUMBER = "a number"
    LIST = "a list"
    CLAIM = "a claim"
    TEXT = "a text in quotes"
    MEASURE = "a computed number"
    FOREST = "a model with several trees"
    MATRIX = "a matrix or a vector"
    POINT = "a point"
    FAMILY = "a family"
    BRANCH = "a branch"
    ANY = "anything"
    # These are only asked for.
    WEIGHT = "a parameter or a constant"
    WEIGHTS = "a parameter or a list of constants"
    OPERAND = "a parameter or a number"
    POLYNOMIAL = "a polynomial in parameters"
    WHOLE = "a whole number"
    SIZES = "a sample size or a list of them"
    NAMES = "a list of names"
    TREES = "a list of trees"
    MEASURES = "a list of numbers"
    CLAIMS = "a list of claims"
    MEMBER = "a tree or a number"
    PARTS = "a model or a list"
    INDEX = "a name or a whole number"
    INDEXED = "a name or a list"
    SUFFIX = "a name or a number"
    SUFFIXES = "a list of names or numbers"


NAME_KINDS = frozenset({Kind.PARAMETER, Kind.CATEGORY, Kind.NAME})
_TABLES = frozenset({Kind.MATRIX, Kind.POINT, Kind.FAMILY})
_TREES = {Kind.TREE, Kind.MODEL, Kind.CATEGORY, Kind.NAME}
ACCEPTS = {
    Kind.WEIGHT: {Kind.PARAMETER, Kind.NAME, Kind.NUMBER},
    **dict.fromkeys((Kind.NAME, Kind.NAMES, Kind.SUFFIXES), NAME_KINDS),
    Kind.INDEXED: NAME_KINDS | _TABLES,
    **dict.fromkeys((Kind.OPERAND, Kind.INDEX, Kind.SUFFIX), NAME_KINDS | {Kind.NUMBER}),
    Kind.WEIGHTS: {Kind.PARAMETER, Kind.NAME},
    Kind.TREE: _TREES,
    Kind.MODEL: {*_TREES, Kind.FOREST},
    Kind.MEMBER: {*_TREES, Kind.NUMBER},
    Kind.PARTS: {*_TREES, Kind.FOREST, Kind.FAMILY},
    Kind.WHOLE: {Kind.NUMBER},
    Kind.SIZES: {Kind.NUMBER},
    Kind.MEASURE: {Kind.NUMBER, Kind.MEASURE},
}
ITEMS = {
    Kind.SIZES: Kind.NUMBER,
    Kind.NAMES: Kind.NAME,
    Kind.SUFFIXES: Kind.SUFFIX,
    Kind.WEIGHTS: Kind.WEIGHT,
    Kind.TREES: Kind.TREE,
    Kind.MEASURES: Kind.MEASURE,
    Kind.CLAIMS: Kind.CLAIM,
    Kind.PARTS: Kind.ANY,
    Kind.LIST: Kind.ANY,
    Kind.INDEXED: Kind.ANY,
}
"""The places that take a list, and what they ask of its items."""
LITERAL = {
    **dict.fromkeys((Kind.NAME, Kind.SUFFIX), NAME_KINDS),
    **dict.fromkeys((Kind.NAMES, Kind.SUFFIXES), NAME_KINDS | {Kind.LIST}),
    Kind.INDEXED: NAME_KINDS | _TABLES | {Kind.LIST},
    **dict.fromkeys((Kind.OPERAND, Kind.INDEX), NAME_KINDS | {Kind.NUMBER}),
}
"""The places where a defined name means itself, unless it is defined as one of these kinds."""

_REMEDIES = {
    (Kind.TREE, Kind.NUMBER): "a category with a numeric label needs backticks, as in `1`",
    (Kind.NAME, Kind.NUMBER): "a numeric label needs backticks, as in `1`",
    (Kind.TREE, Kind.FOREST): "`pool` makes one tree of several",
    (Kind.TREE, Kind.LIST): "`choose(g, list)` picks one of its items by chance",
    (Kind.INDEX, Kind.LIST): "a range is a list already: write `1..3`, not `[1..3]`",
    (Kind.INDEX, Kind.TEXT): "write names without quotes, or in backticks",
    (Kind.WEIGHT, Kind.CLAIM): "`?` chooses by chance; for a condition, write `X if c else Y`",
    (Kind.CLAIM, Kind.NUMBER): "compare it, as in `k > 0`",
    (Kind.LIST, Kind.NUMBER): "for the numbers up to k, write `1..k`",
    (Kind.SUFFIXES, Kind.NUMBER): "for the numbers up to k, write `1..k`",
    (Kind.NAME, Kind.TEXT): "quote labels with backticks",
    (Kind.TREE, Kind.TEXT): "quote labels with backticks",
    (Kind.CLAIM, Kind.MEASURE): "compare it with `<`, `<=`, `==`, `>=` or `>`",
    (Kind.TREE, Kind.FAMILY): "pick one, as in `B[X]`",
    (Kind.MODEL, Kind.FAMILY): "pick one, as in `B[X]`",
    (Kind.MEASURE, Kind.POINT): "pick a value, as in `t[a]`",
    (Kind.MEASURE, Kind.MATRIX): "`det(I)` and an entry `I[a, b]` are numbers",
    (Kind.MEASURE, Kind.TREE): "measure it with `fia`, `nml` or `dim`",
    (Kind.MEASURE, Kind.FOREST): "measure it with `fia`, `nml` or `dim`",
}


def asked(wanted: Kind) -> str:
    return str(Kind.NUMBER.value if wanted == Kind.MEASURE else wanted.value)


def mismatch(wanted: Kind, found: Kind) -> MptError:
    return MptError(
        f"expected {asked(wanted)}, found {found.value}", help=_REMEDIES.get((wanted, found))
    )
