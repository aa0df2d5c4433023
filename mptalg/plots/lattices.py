"""A lattice as a Hasse diagram: a box for each class, above those that it covers."""

from __future__ import annotations

import functools
import graphlib
import itertools
import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs

from mptalg.analysis.lattice import Lattice, Member
from mptalg.core.evidence import Evidence
from mptalg.errors import printable
from mptalg.plots import canvas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In points.
_FONT, _LINE, _PAD, _GAP, _RISE = 9, 12.0, 5.0, 14.0, 44.0
# Sweeps up and down that sort each level by its neighbours; more seldom undo a further crossing.
_SWEEPS = 8
_GREY = "0.4"


@attrs.define(eq=False)
class _Box:
    """A class. One without members only keeps room for a line that passes its level."""

    members: Sequence[Member] = ()
    below: list[_Box] = attrs.field(factory=list)
    above: list[_Box] = attrs.field(factory=list)
    width: float = 0.0
    x: float = 0.0

    @property
    def lines(self) -> list[tuple[str, bool]]:
        """Each text, and whether it names an identified model."""
        lines = [(printable(one.model.name), bool(one.identified)) for one in self.members]
        if self.members and (value := self.members[0].fia) is not None:
            lines.append((f"C_FIA = {value.value:.2f}", False))
        return lines

    @property
    def height(self) -> float:
        return len(self.lines) * _LINE + _PAD if self.members else 0.0


def _levels(lattice: Lattice) -> list[tuple[int, list[_Box]]]:
    """From the top down, each with its rank. Orders nest models within one rank."""
    boxes = [_Box(members) for members in lattice.classes]
    home = {one.model.name: box for box in boxes for one in box.members}
    covers = {box: list(dict.fromkeys(home[x] for x in box.members[0].covers)) for box in boxes}
    place: dict[_Box, tuple[int, int]] = {}
    for box in graphlib.TopologicalSorter(covers).static_order():
        rank = box.members[0].rank
        steps = (place[lower][1] + 1 for lower in covers[box] if place[lower][0] == rank)
        place[box] = rank, max(steps, default=0)
    places = sorted(set(place.values()), reverse=True)
    levels = [[box for box in boxes if place[box] == here] for here in places]
    edges = [(box, lower) for box in boxes for lower in covers[box]]
    for box, lower in edges:
        path = [box]
        for level in levels[places.index(place[box]) + 1 : places.index(place[lower])]:
            level.append(passing := _Box())
            path.append(passing)
        for upper, under in itertools.pairwise([*path, lower]):
            upper.below.append(under)
            under.above.append(upper)
    return [(rank, level) for (rank, _), level in zip(places, levels)]


def _arrange(levels: Sequence[list[_Box]]) -> float:
    """Give each box its x around 0, near the mean of its neighbours. Returns the width."""

    def spread(level: Sequence[_Box]) -> float:
        width = sum(box.width + _GAP for box in level)
        left = -width / 2
        for box in level:
            box.x, left = left + (box.width + _GAP) / 2, left + box.width + _GAP
        return width

    widest = max(map(spread, levels))
    for sweep in range(_SWEEPS):
        for level in levels if sweep % 2 else reversed(levels):
            wanted = {
                box: statistics.fmean(x.x for x in (box.above if sweep % 2 else box.below) or [box])
                for box in level
            }
            level.sort(key=wanted.__getitem__)
            spread(level)
    return widest


def _caption(lattice: Lattice) -> list[str]:
    lines = ["Models in one box are equivalent. Those in bold are identified."]
    if any(one.evidence != Evidence.PROVED for one in lattice.members):
        lines.append("A dashed box rests in part on a numerical search.")
    if any(one.undecided for one in lattice.members):
        lines.append("Some relations are undecided, so lines may be missing.")
    return lines


@canvas.styled
def as_figure(lattice: Lattice) -> Figure:
    from matplotlib.collections import LineCollection
    from matplotlib.patches import Rectangle

    ranks, levels = zip(*_levels(lattice))
    # Bold letters are up to a sixth wider.
    width_of = functools.partial(canvas.text_width, size=_FONT * 7 / 6)
    for box in itertools.chain(*levels):
        box.width = max((width_of(text) + 2 * _PAD for text, _ in box.lines), default=0.0)
    caption, margin = _caption(lattice), width_of(f"rank {max(ranks)}") + _GAP
    half = max(_arrange(levels), *map(width_of, caption)) / 2
    tops = list(itertools.accumulate((_height(level) + _RISE for level in levels), initial=_GAP))
    foot = tops[-1] - _RISE + _GAP
    size = 2 * half + margin, foot + (len(caption) + 1) * _LINE
    figure = canvas.new_figure(size[0] / 72, size[1] / 72, layout="none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-half - margin, half), ylim=(size[1], 0))
    axes.set_axis_off()
    write = functools.partial(axes.text, fontsize=_FONT, ha="center", va="center")
    paths = []
    for k, (level, top) in enumerate(zip(levels, tops)):
        bottom = top + _height(level)
        if not k or ranks[k] != ranks[k - 1]:
            write(-half - margin / 2, (top + bottom) / 2, f"rank {ranks[k]}", color=_GREY)
        for box in level:
            # Lines leave a level straight down, so that none crosses a taller box beside them.
            if box.below:
                paths.append([(box.x, top + box.height), (box.x, bottom)])
            paths += [[(box.x, bottom), (lower.x, tops[k + 1])] for lower in box.below]
            for row, (text, identified) in enumerate(box.lines):
                y = top + _PAD / 2 + (row + 0.5) * _LINE
                write(box.x, y, text, weight="bold" if identified else "normal")
            if box.members:
                proved = all(one.evidence == Evidence.PROVED for one in box.members)
                corner = box.x - box.width / 2, top
                style = "-" if proved else "--"
                axes.add_patch(
                    Rectangle(corner, box.width, box.height, fill=False, lw=0.8, ls=style)
                )
    axes.add_collection(LineCollection(paths, colors=_GREY, linewidths=0.7))
    for row, text in enumerate(caption):
        write(0, foot + (row + 0.5) * _LINE, text, color=_GREY)
    return figure


def _height(level: Sequence[_Box]) -> float:
    return max(box.height for box in level)
