"""The variables of a property, their values, and what a stage of the search chooses."""

from __future__ import annotations

import abc
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from mptalg.checking.features import Family, Point
from mptalg.core.model import Model
from mptalg.core.tree import Nodes, Tree
from mptalg.errors import MptError

Values: TypeAlias = Mapping[str, Any]
Pair: TypeAlias = frozenset[str]
"""Two variables, or one family for any two of its members."""

LEAST_LEAVES = 2
MOST_TREES = 3
"""Of a `model`."""


class Origin(NamedTuple):
    """What follows `of` or `over`."""

    text: str
    model: Callable[[Values], Model]


class Variable(NamedTuple):
    name: str
    kind: Literal["tree", "model", "category", "parameter", "point", "integer"]
    values: range = range(0)
    """The numbers, or the leaves if they are stated."""
    origin: Origin | None = None
    keys: Callable[[Values], Sequence[str]] | None = None
    """Of a family."""
    depends_on: Collection[str] = ()
    """The earlier variables that `origin` and `keys` use."""

    @property
    def has_leaves(self) -> bool:
        return self.kind in ("tree", "model")


class Hints(NamedTuple):
    """What every case that matters is known to satisfy, so that no other needs to be built."""

    own_parameters: Collection[Pair] = ()
    own_labels: Collection[Pair] = ()
    identified: Collection[str] = ()
    nested: Collection[tuple[str, str]] = ()
    """As (inner, outer)."""


class Case(NamedTuple):
    values: Values
    trees: tuple[tuple[str, Model], ...] = ()
    """The generated ones, each with its variable."""
    leaves: int = 0
    """Of all of them together."""
    largest: int = 0
    """The leaves of the largest tree or model."""
    largest_plain: int = 0
    """The same among those without a stated range."""
    obstacle: MptError | None = None
    """Why the remaining variables have no values."""

    def key(self) -> Hashable:
        def flat(value: Any) -> Hashable:
            if isinstance(value, Point | Family):
                return tuple((value.values if isinstance(value, Point) else value.members).items())
            return (value,)

        return tuple(map(flat, self.values.values()))

    def bound(self, name: str, value: Any) -> Case:
        return self._replace(values={**self.values, name: value})


class Request(NamedTuple):
    """For a tree, or for the leaves of a model."""

    variable: Variable
    case: Case
    least: int
    later: int | None
    """The leaves that further trees need at least, or None if there are none."""
    categories: int = 2
    exactly: bool = False
    """Whether it cannot have more categories."""
    identified: bool = False
    partner: Tree | None = None
    within_partner: bool = False
    around_partner: bool = False


Sharing: TypeAlias = Mapping[str, tuple[str, bool]]
"""For some names of a new tree, the earlier name that each becomes, and whether as 1−θ."""


class Choices(abc.ABC):
    """A stage of the search. Each method gives the options that this stage tries."""

    @abc.abstractmethod
    def sizes(self, request: Request) -> Iterable[int]: ...

    @abc.abstractmethod
    def splits(self, leaves: int) -> Iterable[Sequence[int]]:
        """The leaves of each tree of a model."""

    @abc.abstractmethod
    def shapes(self, leaves: int, request: Request) -> Iterable[Nodes]: ...

    def relative(self, request: Request) -> Nodes | None:
        """A tree built from the partner, with its labels, to be tried in place of others."""
        return None

    @abc.abstractmethod
    def sharings(
        self, own: Sequence[str], earlier: Sequence[str], flips: bool
    ) -> Iterable[Sharing]: ...

    @abc.abstractmethod
    def orders(self, labels: Sequence[str]) -> Iterable[Sequence[str]]: ...

    @abc.abstractmethod
    def constrained(self, model: Model) -> Iterable[Model]: ...

    @abc.abstractmethod
    def members(self, names: Sequence[str]) -> Iterable[str]: ...

    def orientations(self, case: Case, parameter: str) -> Iterable[Case]:
        return [case]

    @abc.abstractmethod
    def numbers(self, values: range) -> Iterable[int]: ...

    @abc.abstractmethod
    def points(self, model: Model) -> Iterable[Point]: ...

    def accepts(self, case: Case) -> bool:
        return True
