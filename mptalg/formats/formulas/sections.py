"""What a report on a model's formulas says, in any format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from mptalg.analysis.equivalence import Answer
from mptalg.core.constraints import relations_text
from mptalg.core.evidence import Verdict
from mptalg.core.results import Row
from mptalg.errors import listing
from mptalg.formats.formulas.notation import Notation

if TYPE_CHECKING:
    from mptalg.analysis.explanation import Formulas, NestingTest

# Characters of plain text. A formula of a third of a page is seldom read, and a matrix of two.
_LONGEST_FORMULA, _LONGEST_MATRIX = 1500, 8000
# On a terminal, a longer matrix would push all else off the screen.
_LONGEST_ON_SCREEN = 1000
_ELSEWHERE = "too long to print; the JSON output and Python have it"


class Label(NamedTuple):
    """A left side that is no expression."""

    text: str
    latex: str
    names: tuple[str, ...] = ()
    """Parameters that follow it in parentheses."""


class Equation(NamedTuple):
    left: Any
    """An expression or a label."""
    sign: Literal["=", ">="]
    right: Any
    primed: bool = False
    """Whether the left side is another model's parameter, of a name that the right may use."""


Item: TypeAlias = str | Equation
"""In a text, names stand in backticks."""


class Section(NamedTuple):
    title: str
    items: list[Item]


def sections(formulas: Formulas, on_screen: bool = False) -> list[Section]:
    plain = Notation(formulas.model, formulas.sizes)

    def fitting(items: Iterable[Item | None]) -> list[Item]:
        return [_shortened(item, plain) for item in items if item]

    found = [
        Section("Probabilities", fitting(_probabilities(formulas))),
        Section("Inverse", fitting(_inverse(formulas))),
        Section("Identified functions", fitting(_functions(formulas))),
        Section("Invariants", fitting(_invariants(formulas))),
        Section("Inequalities", fitting(_inequalities(formulas))),
        Section("Complexity", fitting(_complexity(formulas))),
    ]
    if formulas.nestings:
        items = (item for found in formulas.nestings for item in _nesting(found, formulas))
        found.append(Section("Nesting", fitting(items)))
    return [
        *found,
        Section("Fisher information", fitting(_fisher(formulas, plain, on_screen))),
        Section("Determinant", fitting(_determinant(formulas))),
    ]


def _shortened(item: Item, plain: Notation) -> Item:
    if isinstance(item, str):
        return item
    sides = (side for side in (item.left, item.right) if not isinstance(side, Label))
    if sum(len(plain(side)) for side in sides) <= _LONGEST_FORMULA:
        return item
    if isinstance(item.left, Label) or not item.left.is_Symbol:
        return f"This formula is {_ELSEWHERE}."
    return f"The formula for `{item.left.name}` is {_ELSEWHERE}."


def _sentence(gap: str | None) -> str | None:
    return gap and f"{gap[0].upper()}{gap[1:]}."


def _probabilities(formulas: Formulas) -> Iterator[Item | None]:
    found, gap = formulas.probabilities
    yield from (Equation(formulas.symbol(name), "=", p) for name, p in found.items())
    if relations := formulas.model.constraints.relations():
        yield f"Constraints: {relations_text(relations)}."
    yield _sentence(gap)


def _inverse(formulas: Formulas) -> Iterator[Item | None]:
    found, gap = formulas.inverse
    yield from (Equation(formulas.symbol(name), "=", value) for name, value in found.items())
    missing = [x for x in formulas.model.parameters if x not in found]
    if missing and not gap:
        yield f"No rational formula was found for {listing(missing)}."
    yield _sentence(gap) if formulas.model.parameters else "The model has no parameters."


def _functions(formulas: Formulas) -> Iterator[Item | None]:
    found, gap = formulas.identified_functions
    names = [x.name for x in found if x.is_Symbol]
    if len(names) == len(formulas.model.parameters):
        yield "The parameters themselves, at almost every point."
        return
    if names:
        yield (
            f"{listing(names, most=len(names))}, and:"
            if formulas.estimators
            else f"{listing(names)}."
        )
    yield from (Equation(function, "=", formula) for function, formula in formulas.estimators)
    yield _sentence(gap) if found or gap else "None: no parameter has any effect."


def _invariants(formulas: Formulas) -> Iterator[Item | None]:
    found, gap = formulas.invariants
    yield from (Equation(x, "=", x * 0) for x in found)
    yield _sentence(gap) if found or gap else "None: the model predicts no equality."


def _inequalities(formulas: Formulas) -> Iterator[Item | None]:
    found, gap = formulas.inequalities
    yield from (Equation(x, ">=", x * 0) for x in found)
    yield _sentence(gap) if found or gap else "None beside those that all probabilities obey."


def _fisher(formulas: Formulas, plain: Notation, on_screen: bool) -> Iterator[Item | None]:
    matrix, gap = formulas.fisher
    if matrix is None:
        yield _sentence(gap)
        return
    names, entries, length = formulas.model.parameters, [], 0
    for (r, s), entry in sorted(matrix.todok().items()):
        if r <= s and length <= _LONGEST_MATRIX:
            entries.append(Equation(Label("I", "I", (names[r], names[s])), "=", entry))
            length += len(plain(entry))
    if length > _LONGEST_MATRIX:
        yield f"It is {_ELSEWHERE}."
        return
    if on_screen and length > _LONGEST_ON_SCREEN:
        yield "It is long: write a .tex or .md file, or see the JSON output or `fisher` in Python."
        return
    yield from entries
    if not entries:
        yield "It is 0." if names else "The model has no parameters."
    elif len(names) > 1:
        yield "The matrix is symmetric, and any other entries are 0."


def _determinant(formulas: Formulas) -> Iterator[Item | None]:
    found, gap = formulas.determinant
    yield _sentence(gap) if found is None else Equation(Label("det I", r"\det I"), "=", found)


def _complexity(formulas: Formulas) -> Iterator[Item | None]:
    found, gap = formulas.fia
    if found is None:
        yield _sentence(gap or "no closed form was found")
    else:
        yield Equation(Label("C_FIA", r"C_{\mathrm{FIA}}"), "=", found)
        if found.is_number:
            yield f"That is {float(found):.6f}."
    for text, factor in formulas.derivation:
        yield f"{text}."
        if factor is not None:
            yield Equation(Label("factor of V", r"\text{factor of }V"), "=", factor)


def _nesting(found: NestingTest, formulas: Formulas) -> Iterator[Item | None]:
    inner, outer, answer = found
    if answer.verdict == Verdict.UNDECIDED:
        yield _sentence(answer.cause)
        return
    claim = f"`{inner.name}` is {'' if answer.holds else 'not '}nested in `{outer.name}`"
    if answer.map is None:
        reasons = "; ".join(str(x) for x in (answer.cause, answer.witness) if x)
        yield f"{claim} ({answer.evidence}){reasons and ': ' + reasons}."
        return
    yield f"{claim} ({answer.evidence}). The parameters of the second, in those of the first:"
    for name, value in answer.map.items():
        yield Equation(formulas.symbol(name), "=", value, primed=name in inner.parameters)


def row(formulas: Formulas) -> Row:
    """All formulas as plain text, however long."""
    plain = Notation(formulas.model, formulas.sizes)

    def text(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: plain(x) for name, x in value.items()}
        if isinstance(value, list):
            return [text(x) for x in value]
        if value is None:
            return None
        return text(value.tolist()) if value.is_Matrix else plain(value)

    def nesting(inner: str, outer: str, answer: Answer) -> Row:
        return {
            "inner": inner,
            "outer": outer,
            "verdict": answer.verdict,
            "evidence": answer.evidence,
            "map": None if answer.map is None else text(dict(answer.map)),
            "witness": answer.witness and dict(answer.witness.parameters),
            "cause": answer.cause or None,
        }

    parts = formulas.parts()
    return {
        "model": formulas.model.name,
        "parameters": list(formulas.model.parameters),
        "sizes": text(formulas.sizes),
        **{name: text(found.value) for name, found in parts.items()},
        "derivation": derivation_texts(formulas),
        "evidence": formulas.evidence,
        "nesting": [nesting(x.inner.name, x.outer.name, x.answer) for x in formulas.nestings],
        "notes": [f"{name}: {found.gap}" for name, found in parts.items() if found.gap],
    }


def derivation_texts(formulas: Formulas) -> list[str]:
    plain = Notation(formulas.model, formulas.sizes)
    return [
        text if factor is None else f"{text}; V has the factor {plain(factor)}"
        for text, factor in formulas.derivation
    ]
