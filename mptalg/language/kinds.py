"""The types of the language, and which of them may stand where another is asked for."""

import enum


class Kind(enum.Enum):
    """The types of values, and of what a place in a program asks for."""

    PARAMETER = "a parameter"
    CATEGORY = "a category"
    TREE = "a tree"
    MODEL = "a model"
    NUMBER = "a number"
    LIST = "a list"
    CLAIM = "a claim"
    TEXT = "a text in quotes"
    MEASURE = "a computed number"
    FOREST = "a model with several trees"
    # These are only asked for.
    WEIGHT = "a parameter or a constant"
    WHOLE = "a whole number"
    SIZES = "a sample size or a list of them"
    NAME = "a name"
    NAMES = "a list of names"
    ANY = "anything"


_TREES = {Kind.TREE, Kind.MODEL, Kind.CATEGORY}
ACCEPTS = {
    Kind.WEIGHT: {Kind.PARAMETER, Kind.NUMBER},
    Kind.TREE: _TREES,
    Kind.MODEL: {*_TREES, Kind.FOREST},
    Kind.WHOLE: {Kind.NUMBER},
    Kind.SIZES: {Kind.NUMBER},
    Kind.MEASURE: {Kind.NUMBER, Kind.MEASURE},
    Kind.NAME: {Kind.PARAMETER, Kind.CATEGORY},
    Kind.NAMES: {Kind.PARAMETER, Kind.CATEGORY},
}
ITEMS = {Kind.SIZES: Kind.NUMBER, Kind.NAMES: Kind.NAME}
REMEDIES = {
    (Kind.TREE, Kind.NUMBER): "a category with a numeric label needs backticks, as in `1`",
    (Kind.NAME, Kind.NUMBER): "a numeric label needs backticks, as in `1`",
    (Kind.TREE, Kind.FOREST): "`pool` makes one tree of several",
    (Kind.NAME, Kind.TEXT): "quote labels with backticks",
    (Kind.TREE, Kind.TEXT): "quote labels with backticks",
    (Kind.CLAIM, Kind.MEASURE): "compare it with `<`, `<=`, `==`, `>=` or `>`",
    (Kind.MEASURE, Kind.TREE): "measure it with `fia`, `nml` or `dim`",
    (Kind.MEASURE, Kind.FOREST): "measure it with `fia`, `nml` or `dim`",
}
