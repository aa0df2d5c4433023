"""Values for the variables of a property: all of them, random ones, and simpler ones.

The choices come from a generator of our own. Hypothesis's engine mixes in the constants of every
imported module, writes to the working directory, and reseeds `random` for the whole process.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from mptalg.checking.random_trees import (
    Integers,
    Names,
    Style,
    drawn_tree,
    fresh_parameters,
    own_names,
    pick,
)
from mptalg.core.model import single
from mptalg.core.tree import Fork, subtree_ends

Case: TypeAlias = Mapping[str, Any]

# Trees are often combined, so several must be smaller than one for their data sets to be counted.
_LEAVES_OF_ONE, _LEAVES_OF_SEVERAL = 6, 4
# Whether a tree shares (parameters, labels) with an earlier one. Most have names of their own;
# some overlap, for claims that forget `disjoint`.
_OVERLAPS = (*[(False, False)] * 7, (True, False), (False, True), (True, True))
# So many numbers of a range count as small. Of a wider one, a draw in four is from these, and
# another is its top, as claims mostly fail at an end.
_SMALL_VALUES, _END_SHARE = 16, 4
# One case in this many makes most choices low, as coincidences need simple trees.
_PLAIN_SHARE = 3


class Variable(NamedTuple):
    name: str
    kind: str
    of: str | None
    values: range


class Drawn(NamedTuple):
    case: Case
    choices: tuple[int, ...]
    """How far each lay above its least value."""


class Space(NamedTuple):
    """`avoid` has the names that the cases must not use."""

    variables: Sequence[Variable]
    avoid: Collection[str]

    def all_cases(self, most: int) -> list[Case]:
        """Every case, if there are no trees and only so many; or else none."""
        if any(variable.kind == "tree" for variable in self.variables):
            return []
        if math.prod(_count(v.values) for v in self.variables if v.kind == "integer") > most:
            return []
        fresh = fresh_parameters(self.avoid)
        ranges: dict[str, Sequence[Any]] = {
            v.name: v.values if v.kind == "integer" else [fresh()] for v in self.variables
        }
        return [dict(zip(ranges, values)) for values in itertools.product(*ranges.values())]

    def random_cases(self, seed: int) -> Iterator[Drawn]:
        below = random.Random(int(seed)).randrange
        for k in itertools.count():
            yield self._drawn(below if k % _PLAIN_SHARE else lambda n: min(below(n), below(n)))

    def shrunk(self, drawn: Drawn, refutes: Callable[[Case], bool]) -> Case:
        while simpler := next((x for x in self._redrawn(drawn) if refutes(x.case)), None):
            drawn = simpler
        case = drawn.case
        while smaller := next(
            filter(refutes, itertools.chain(self._pruned(case), self._lowered(case))), None
        ):
            case = smaller
        return case

    def _drawn(self, below: Callable[[int], int]) -> Drawn:
        choices = []

        def integer(low: int, high: int) -> int:
            choices.append(below(high - low + 1))
            return low + choices[-1]

        return Drawn(self._case(integer), tuple(choices))

    def _case(self, integer: Integers) -> Case:
        several = [variable.kind for variable in self.variables].count("tree") > 1
        most = _LEAVES_OF_SEVERAL if several else _LEAVES_OF_ONE
        fresh, case = fresh_parameters(self.avoid), dict[str, Any]()
        unused: dict[str | None, list[str]] = {}
        earlier: list[Names] = []
        for variable in self.variables:
            if variable.kind == "tree":
                earlier.append(self._names(integer, earlier))
                needed = [v.of for v in self.variables].count(variable.name)
                style = Style(max_leaves=most, constants=True)
                tree = drawn_tree(integer, style, earlier[-1], max(needed, 2))
                case[variable.name], unused[variable.name] = tree, list(tree.labels)
            elif variable.kind == "category":
                labels = unused[variable.of]
                case[variable.name] = labels.pop(integer(0, len(labels) - 1))
            elif variable.kind == "integer":
                case[variable.name] = _number(integer, variable.values)
            else:
                case[variable.name] = fresh()
        return case

    def _names(self, integer: Integers, earlier: Sequence[Names]) -> Names:
        own = own_names(len(earlier), self.avoid)
        if not earlier:
            return own
        (parameters, labels), other = pick(integer, _OVERLAPS), pick(integer, earlier)
        return Names(
            (other if parameters else own).parameter_suffix,
            (other if labels else own).label_suffix,
            self.avoid,
        )

    def _redrawn(self, drawn: Drawn) -> Iterator[Drawn]:
        """With one choice lower, or two neighbours such as those of a tree's size."""
        choices = drawn.choices
        for k, choice in enumerate(choices):
            for lower, width in itertools.product(range(min(choice, _SMALL_VALUES)), (2, 1)):
                capped = (min(x, lower) for x in choices[k : k + width])
                other = self._replayed([*choices[:k], *capped, *choices[k + width :]])
                if (len(other.choices), other.choices) < (len(choices), choices):
                    yield other

    def _replayed(self, choices: Sequence[int]) -> Drawn:
        left = iter(choices)
        return self._drawn(lambda count: min(next(left, 0), count - 1))

    def _pruned(self, case: Case) -> Iterator[Case]:
        """With one arm of a fork cut off, and with other small numbers, which that may need."""
        ranges = {v.name: v.values[:_SMALL_VALUES] for v in self.variables if v.kind == "integer"}
        small = itertools.islice(itertools.product(*ranges.values()), _SMALL_VALUES)
        numbers = [{}, *(dict(zip(ranges, values)) for values in small)]
        for name in (variable.name for variable in self.variables if variable.kind == "tree"):
            nodes = case[name].trees[0].nodes
            ends = subtree_ends(nodes)
            needed = {case[v.name] for v in self.variables if v.of == name}
            for i in (i for i, node in enumerate(nodes) if isinstance(node, Fork)):
                for arm in i + 1, ends[i + 1]:
                    tree = single(nodes[:i] + nodes[arm : ends[arm]] + nodes[ends[i] :])
                    if tree.parameters and len(tree.labels) > 1 and needed <= set(tree.labels):
                        yield from ({**case, name: tree, **values} for values in numbers)

    def _lowered(self, case: Case) -> Iterator[Case]:
        """With one number lower: by all that it can fall, then by half of that, and so on."""
        for variable in self.variables:
            fall = case[variable.name] - variable.values[0] if variable.kind == "integer" else 0
            while fall:
                yield {**case, variable.name: case[variable.name] - fall}
                fall //= 2


def _count(values: range) -> int:
    """`len` fails past 64 bits."""
    return values.stop - values.start


def _number(integer: Integers, values: range) -> int:
    if _count(values) > _SMALL_VALUES:
        part = integer(1, _END_SHARE)
        if part == _END_SHARE:
            return values[-1]
        values = values[:_SMALL_VALUES] if part == 1 else values
    return integer(values[0], values[-1])
