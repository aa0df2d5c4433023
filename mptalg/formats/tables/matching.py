"""What a column's name or a cell's label means."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from mptalg.core.model import Model

_PERSON = re.compile(
    r"(^|_)(id|subj(ect)?|sub|sbj|participant|ppt?|part|person|pid|sid|vpn?|case|code|data_?set"
    r"|respondent|proband)_?(id|no|nr|num(ber)?|code)?($|_)"
)
_DESIGN = re.compile(
    r"(^|_)(group|grp|gruppe|cond(ition)?|exp_?cond|session|block|age|sex|gender|study|row|index"
    r"|unnamed)(s|id|no|nr|name|group|\d+)?($|_)"
)
_SUMMARY = re.compile(
    r"((grand_?|sub_?)?totals?|sum|summe|(ins)?gesamt\w*|all|overall|pooled|mean|average|avg"
    r"|mittelwert|durchschnitt|σ)($|_)"
)
_DERIVED = re.compile(r"(^|_)(percent(age)?|pct|prop(ortion)?|rate|rt|iq)($|_)")
_REMEMBERED = 4096
"""Names whose meaning is kept: the search for a header asks about every cell, and most repeat."""


@functools.lru_cache(maxsize=_REMEMBERED)
def loose(name: str) -> str:
    """A name without the case and punctuation that spreadsheets and R change."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def is_person(name: str) -> bool:
    return bool(_PERSON.search(loose(name)))


def is_descriptive(name: str) -> bool:
    """A name for a column that says who or what a row is about."""
    return not loose(name) or is_person(name) or bool(_DESIGN.search(loose(name)))


def is_summary(name: str) -> bool:
    return bool(_SUMMARY.match(loose(name)))


def is_measure(name: str) -> bool:
    """A name for a column of numbers that count nothing."""
    return bool(_DERIVED.search(loose(name))) or "%" in name


def is_derived(name: str) -> bool:
    """A name for a column of numbers that are no counts of their own."""
    return is_summary(name) or is_measure(name)


def _by_condition(model: Model) -> dict[str, set[int]]:
    """Names such as `hit_pre` and `pre.old.hit` for the category `hit` of the tree `old_pre`."""
    found: dict[str, set[int]] = {}
    for j, (tree, label) in enumerate(model.cells):
        stem, _, condition = tree.rpartition("_")
        for own in (label, f"{stem}_{label}") if stem else ():
            for name in f"{own}_{condition}", f"{condition}_{own}":
                found.setdefault(loose(name), set()).add(j)
    # Among numbers, such a name would also fit a decimal.
    return {name: cells for name, cells in found.items() if not name.replace("_", "").isdecimal()}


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
        self.loose = _by_condition(model) | self.loose
        self.loose.pop("", None)
        self.model = model
        self.meanings = functools.lru_cache(maxsize=_REMEMBERED)(self._meanings)

    def _meanings(self, name: str) -> set[int]:
        # mptalg's own CSV files guard a leading = + - @ with an apostrophe.
        found = self.exact.get(name) or self.exact.get(name.removeprefix("'"))
        if found or name.startswith("-"):
            return found or set()
        return self.loose.get(loose(name), set())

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

    def in_tree(self, label: str, tree: str) -> set[int]:
        """The categories that a label means in a row of this tree."""
        found = self.meanings(label) | self.meanings(f"{tree}_{label}")
        own = {j for j in found if self.model.cells[j][0] == tree}
        return own or {j for j in found if loose(self.model.cells[j][0]) == loose(tree)}

    def has_tree(self, name: str) -> bool:
        return loose(name) in self._trees

    @functools.cached_property
    def _trees(self) -> set[str]:
        return set(map(loose, self.model.layout))
