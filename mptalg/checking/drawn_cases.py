"""The third stage: cases that Hypothesis draws and shrinks.

Every choice is made of booleans. Into any other draw Hypothesis mixes the constants of all imported
modules, which it caches in the working directory, so that a seed would not settle the cases.
"""

from __future__ import annotations

import contextlib
import gc
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence

from mptalg.checking import variations
from mptalg.checking.cases import LEAST_LEAVES, MOST_TREES, Case, Choices, Request, Sharing
from mptalg.checking.features import Point
from mptalg.checking.random_trees import EVEN, Integers, Style, drawn_nodes, pick, sometimes
from mptalg.checking.space import Space
from mptalg.core.model import Model
from mptalg.core.tree import Nodes

# Chances, as (times, out of). Most trees have names of their own; some overlap, for claims that
# forget `disjoint`. Most trees that must be nested are built so; the rest find other nestings.
_OVERLAP, _SHARED_NAME, _RELATIVE = (1, 4), (3, 4), (3, 4)
# So many numbers of a range count as small. Of a wider one, a draw in four is from these, and
# another is its top, as claims mostly fail at an end.
_SMALL_VALUES, _END_SHARE = 16, 4
# A range that is no power of 2 gets this many more bits, so that its numbers are about as likely.
_SPARE_BITS = 1
# Hypothesis needs an end, but the caller's comes first.
_ENDLESS = 10**9

# Hypothesis seeds `random` and later restores it, which two runs at once would get wrong.
_ONE_RUN = threading.RLock()


class Drawn(Choices):
    """One option for each choice. Plain trees have up to `most` leaves."""

    def __init__(self, integer: Integers, most: int) -> None:
        self._integer, self._most = integer, most

    def _range(self, request: Request) -> range:
        stated = request.variable.values
        return range(request.least, (stated[-1] if stated else max(self._most, request.least)) + 1)

    def sizes(self, request: Request) -> Iterable[int]:
        if not (sizes := self._range(request)):
            return []
        size = pick(self._integer, sizes)
        # The smallest single trees have all been tried, but few sets of several small ones.
        alone = request.later is None and not request.case.trees
        return [max(size, pick(self._integer, sizes)) if alone else size]

    def splits(self, leaves: int) -> Iterable[Sequence[int]]:
        split = [LEAST_LEAVES] * self._integer(1, min(MOST_TREES, leaves // LEAST_LEAVES))
        for k in range(len(split) - 1):
            split[k] += self._integer(0, leaves - sum(split))
        split[-1] += leaves - sum(split)
        return [split]

    def shapes(self, leaves: int, request: Request) -> Iterable[Nodes]:
        style = Style(constants=True, identified=request.identified)
        return [drawn_nodes(self._integer, style, leaves, request.categories, request.exactly)]

    def relative(self, request: Request) -> Nodes | None:
        assert request.partner
        if not sometimes(self._integer, _RELATIVE):
            return None
        if request.within_partner and request.around_partner:
            vary = variations.restatement
        else:
            vary = variations.special_case if request.within_partner else variations.generalisation
        nodes = vary(self._integer, request.partner)
        return nodes if (len(nodes) + 1) // 2 in self._range(request) else None

    def sharings(
        self, own: Sequence[str], earlier: Sequence[str], flips: bool
    ) -> Iterable[Sharing]:
        integer, left, shared = self._integer, list(earlier), {}
        for name in own if earlier and sometimes(integer, _OVERLAP) else ():
            if left and sometimes(integer, _SHARED_NAME):
                target = left.pop(integer(0, len(left) - 1))
                shared[name] = target, flips and sometimes(integer, EVEN)
        return [shared]

    def orders(self, labels: Sequence[str]) -> Iterable[Sequence[str]]:
        return [variations.shuffled(self._integer, labels)]

    def constrained(self, model: Model) -> Iterable[Model]:
        return [variations.constrained(self._integer, model)]

    def members(self, names: Sequence[str]) -> Iterable[str]:
        return [pick(self._integer, names)] if names else []

    def numbers(self, values: range) -> Iterable[int]:
        if len(values) > _SMALL_VALUES:
            part = self._integer(1, _END_SHARE)
            if part == _END_SHARE:
                return [values[-1]]
            values = values[:_SMALL_VALUES] if part == 1 else values
        return [pick(self._integer, values)]

    def points(self, model: Model) -> Iterable[Point]:
        return [variations.point_at(model, lambda: variations.drawn_share(self._integer))]


class Enough(BaseException):
    """Ends a run. Hypothesis would take an ordinary exception for a failure, and shrink it."""


def explore(
    space: Space, most: int, seed: int, refutes: Callable[[Case | None, int], bool]
) -> None:
    """Put cases to `refutes`, and simpler ones once it agrees, until it raises `Enough`.

    It gets None where the choices made no case, and also the number of booleans that were drawn.
    """
    import hypothesis
    from hypothesis import strategies

    bit = strategies.booleans()

    @strategies.composite
    def cases(draw: strategies.DrawFn) -> _Draw:
        drawn = _Draw(lambda: draw(bit))
        drawn.case = next(space.cases(Drawn(drawn.integer, most)), None)
        return drawn

    settings = hypothesis.settings(
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        max_examples=_ENDLESS,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        print_blob=False,
        verbosity=hypothesis.Verbosity.quiet,
    )
    ends = Enough, hypothesis.errors.NoSuchExample, hypothesis.errors.Unsatisfiable
    with _ONE_RUN, _without_traces(), contextlib.suppress(*ends):
        hypothesis.find(
            cases(),
            lambda x: refutes(x.case, x.bits),
            settings=settings,
            random=random.Random(seed),
        )


class _Draw:
    def __init__(self, bit: Callable[[], bool]) -> None:
        self._bit, self.bits = bit, 0
        self.case: Case | None = None

    def integer(self, low: int, high: int) -> int:
        """Clearing any bit lowers it or leaves it, so Hypothesis shrinks towards `low`."""
        count, code = high - low + 1, 0
        width = (count - 1).bit_length() + (_SPARE_BITS if count.bit_count() > 1 else 0)
        for _ in range(width):
            code = 2 * code + (1 if self._bit() else 0)
        self.bits += width
        return low + (code * count >> width)


@contextlib.contextmanager
def _without_traces() -> Iterator[None]:
    """On first use, Hypothesis hooks a timer into the garbage collector. Leave that to its next."""
    from hypothesis.internal.conjecture import junkdrawer

    before = list(gc.callbacks)
    try:
        yield
    finally:
        for hook in [x for x in gc.callbacks if x not in before]:
            if getattr(hook, "__module__", None) == junkdrawer.__name__:
                gc.callbacks.remove(hook)
                junkdrawer._gc_initialized = False
