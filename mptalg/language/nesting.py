"""Room for recursion over programs that nest as deeply as the limits allow."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mptalg.core import limits

_FRAMES_PER_LEVEL = 12


class Nesting:
    """`with nesting:` counts one level, inside `with nesting.room():`."""

    def __init__(self) -> None:
        self.depth, self._was_deep = 0, False
        self._usual_limit: int | None = None

    def __enter__(self) -> None:
        # A level of a tree may take a call, a `where` and a choice.
        limits.DEPTH.check(self.depth // 3)
        self.depth += 1
        if self.depth == 30:
            self._was_deep = True
            self._make_room()

    def _make_room(self) -> None:
        if self._usual_limit is None:
            self._usual_limit = sys.getrecursionlimit()
            sys.setrecursionlimit(self._usual_limit + 3 * _FRAMES_PER_LEVEL * limits.DEPTH.most)

    def __exit__(self, *_: object) -> None:
        self.depth -= 1

    @contextmanager
    def room(self) -> Iterator[None]:
        """A claim that was deep to build is as deep to decide, so later rooms start large."""
        if self._was_deep:
            self._make_room()
        try:
            yield
        finally:
            if self._usual_limit is not None:
                sys.setrecursionlimit(self._usual_limit)
                self._usual_limit = None
