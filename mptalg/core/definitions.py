"""What relations between formulas say about the free parameters."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from mptalg.core import polynomial
from mptalg.core.formula import Formula, Meaning, composed, terms_of
from mptalg.core.notation import meaning_text, number_text
from mptalg.core.polynomial import Polynomial
from mptalg.errors import MptError

Pair = tuple[str | Fraction, str | Fraction]

# Points at which to look for a value outside [0, 1]: ever finer grids, while that is instant.
_GRID_STEPS, _MOST_POINTS = (1, 2, 4, 10, 100), 4096
# Characters. A longer polynomial explains nothing to the reader of a message.
_LONGEST = 60


def restated(
    left: Meaning, sign: str, right: Meaning, meaning: Callable[[str], Meaning]
) -> Pair | None:
    """The relation as one between free parameters and numbers, or None if it holds anyway."""
    low, high = (composed(terms_of(side), meaning) for side in (left, right))
    gap = polynomial.simplified(polynomial.difference(high, low))
    if not gap or (sign == "<" and polynomial.without_minus(gap) is not None):
        return None
    text = f"`{meaning_text(left)} {sign} {meaning_text(right)}`"
    constant, slopes = _linear_part(gap)
    is_linear = polynomial.equal(
        gap, [(constant, ()), *((slope, ((x, 1, 0),)) for x, slope in slopes.items())]
    )
    if is_linear and len(slopes) == 2 and not constant and not sum(slopes.values()):
        falling, rising = sorted(slopes, key=slopes.__getitem__)
        return falling, rising
    if is_linear and len(slopes) == 1:
        ((name, slope),) = slopes.items()
        if 0 <= (root := -constant / slope) <= 1:
            return (root, name) if slope > 0 else (name, root)
    if is_linear and len(slopes) < 2:
        raise MptError(f"{text} contradicts the other constraints", help="remove one of them")
    reduced = f"0 {sign} {meaning_text(Formula(tuple(gap)))}"
    subject = f"{text} comes to `{reduced}`, which" if len(reduced) <= _LONGEST else text
    kind = "tie or fixed value" if sign == "=" else "order or bound"
    raise MptError(
        f"{subject} is no {kind} of parameters",
        help="give a parameter one formula, with the parameter alone on its side; for a contrast "
        'such as an interaction, `fit --derive "x = (a - b) - (c - d)"` gives its interval'
        if sign == "="
        else "constrain the free parameters, or `substitute` a share: "
        "a -> k * (1 - b) keeps a below 1 - b",
    )


def _linear_part(terms: Polynomial) -> tuple[Fraction, dict[str, Fraction]]:
    """The value at 0, and its rise along each edge of the cube from there."""
    origin = dict.fromkeys(polynomial.names(terms), 0)
    constant = Fraction(polynomial.value_at(terms, origin))
    rises = {x: polynomial.value_at(terms, origin | {x: 1}) - constant for x in origin}
    return constant, {name: rise for name, rise in rises.items() if rise}


def require_probability(written: Formula, meaning: Meaning, inequalities: Sequence[Pair]) -> None:
    """`meaning` is the formula in free parameters, which obey the `inequalities`."""
    terms, text = terms_of(meaning), meaning_text(written)
    rest = polynomial.difference(polynomial.constant(1), terms)
    plain = all(polynomial.without_minus(side) is not None for side in (terms, rest))
    if plain and (not isinstance(meaning, Formula) or meaning.event):
        return
    for point in _points(polynomial.names(terms), inequalities):
        if not 0 <= (value := polynomial.value_at(terms, point)) <= 1:
            at = ", ".join(f"{name} = {number_text(x)}" for name, x in point.items())
            raise MptError(
                f"`{text}` is not a probability: it is {number_text(value)}{at and ' at ' + at}",
                help="products and complements stay within 0 and 1, as do sums such as a + (1-a)*b",
            )
    raise MptError(
        f"`{text}` cannot be written as a tree",
        help="a formula and its complement must be sums of products of constants, parameters and "
        "(1-parameter); if only an order or a bound keeps it within 0 and 1, `unorder` first",
    )


def _points(names: Sequence[str], inequalities: Sequence[Pair]) -> Iterator[dict[str, Fraction]]:
    """Points of these names that obey the inequalities among them, simple ones first."""
    among = [pair for pair in inequalities if all(x in names for x in pair if isinstance(x, str))]
    bounds = [x for pair in among for x in pair if not isinstance(x, str)]
    for steps in _GRID_STEPS:
        grid = [*(Fraction(k, steps) for k in range(steps, -1, -1)), *bounds]
        for values in itertools.islice(itertools.product(grid, repeat=len(names)), _MOST_POINTS):
            point = dict(zip(names, values))
            pairs = ([point[x] if isinstance(x, str) else x for x in pair] for pair in among)
            if all(low <= high for low, high in pairs):
                yield point
