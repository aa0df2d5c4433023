"""Which category a column's name or a cell's label means."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from mptalg.core.model import Model

PERSON = re.compile(
    r"(^|_)(id|subj(ect)?|sub|sbj|participant|ppt?|part|person|pid|sid|vpn?|case|code|data_?set|respondent|proband)_?(id|no|nr|num(ber)?|code)?($|_)"
)
GROUP = re.compile(
    r"(^|_)(group|grp|gruppe|cond(ition)?|exp_?cond|session|block|age|sex|gender|study|row|index|unnamed)"
)


SUMMARY = re.compile(
    r"((grand_|sub_?)?totals?|sum|summe|gesamt\w*|all|overall|mean|average|mittelwert)($|_)"
)
DERIVED = re.compile(r"(^|_)(percent(age)?|pct|prop(ortion)?|rate|rt|iq)($|_)")


@functools.lru_cache(maxsize=4096)
def loose(name: str) -> str:
    """A name without the case and punctuation that spreadsheets and R change."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def is_descriptive(name: str) -> bool:
    return not loose(name) or bool(PERSON.search(loose(name)) or GROUP.search(loose(name)))


def is_derived(name: str) -> bool:
    """A column of numbers that are no counts of their own."""
    return bool(SUMMARY.match(loose(name)) or DERIVED.search(loose(name)) or "%" in name)


class Matcher:
    def __init__(self, model: Model) -> None:
        self.exact: dict[str, set[int]] = {}
        self.loose: dict[str, set[int]] = {}
        for j, (tree, label) in enumerate(model.cells):
            for name in label, f"{tree}.{label}", f"{tree}_{label}":
                self.exact.setdefault(name, set()).add(j)
                self.loose.setdefault(loose(name), set()).add(j)
            if label[0].isdigit():
                # R puts an X before names that start with a digit.
                self.loose.setdefault(loose(f"X{label}"), set()).add(j)
        self.loose.pop("", None)
        self.model = model
        # The search for the header asks about every cell, and most cells repeat.
        self.meanings = functools.lru_cache(maxsize=4096)(self._meanings)

    def _meanings(self, name: str) -> set[int]:
        # mptalg's own CSV files guard a leading = + - @ with an apostrophe.
        found = self.exact.get(name) or self.exact.get(name.removeprefix("'"))
        return found or (not name.startswith("-") and self.loose.get(loose(name))) or set()

    def columns(self, header: Sequence[str]) -> dict[int, list[int]]:
        """For each category, the columns that name it and no other. Exact names go first."""
        exact: dict[int, list[int]] = {}
        near: dict[int, list[int]] = {}
        for k, name in enumerate(header):
            if len(found := self.meanings(name)) == 1:
                (exact if name in self.exact else near).setdefault(min(found), []).append(k)
        return near | exact

    def spelling(self, j: int) -> str:
        """The shortest name of a category."""
        label = self.model.cells[j][1]
        return label if len(self.exact[label]) == 1 else self.model.categories[j]
