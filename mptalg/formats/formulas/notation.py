"""SymPy expressions as plain text and as LaTeX.

SymPy's own printers treat a name as markup, and write −x + 1 for 1 − x.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from mptalg.core.model import Model
from mptalg.core.notation import quoted
from mptalg.errors import printable
from mptalg.formats.markup import GREEK
from mptalg.formats.models.latex import subscripted

# Signs that mean something to TeX, HTML or Markdown. Each form works in MathJax and KaTeX too.
_MATH = {
    "\\": r"\backslash", "~": r"\sim", "^": r"\wedge", "*": r"\ast", "`": r"\grave{}",
    " ": r"\ ", "-": r"\text{-}", "'": r"\text{'}", '"': r"\text{''}", "|": r"\vert",
    **{char: "\\" + char for char in "#$%&_{}"},
}  # fmt: skip
# With more characters of plain text above or below the bar, a fraction would not fit on a line.
_WIDEST_FRACTION = 64
# The variable of a polynomial whose root is meant. A name of this spelling would be quoted.
_UNKNOWN = "#"


class _Side(NamedTuple):
    """What stands above or below the bar of a fraction."""

    number: list[str]
    """Empty for 1."""
    powers: list[tuple[Any, Any]]


class Notation:
    """Plain text with Python's operators. A name is quoted as in the language."""

    def __init__(self, model: Model, sizes: dict[str, Any]) -> None:
        self._names = {
            category: f"{quoted(tree)}.{quoted(label)}"
            for category, (tree, label) in zip(model.categories, model.cells)
        }

    def __call__(self, expression: Any) -> str:
        if not expression.is_Add:
            negative, text = self._term(expression)
            return f"-{text}" if negative else text
        (negative, text), *rest = map(self._term, _in_reading_order(expression.args))
        others = "".join(f" - {term}" if minus else f" + {term}" for minus, term in rest)
        return f"-{text}{others}" if negative else f"{text}{others}"

    def _term(self, term: Any) -> tuple[bool, str]:
        """Whether it has a minus sign, and its text without that."""
        number, factors = term.as_coeff_mul()
        upper, lower = (_Side([str(x)] if x != 1 else [], []) for x in (abs(number.p), number.q))
        powers = (x.as_base_exp() if x.is_Pow else (x, 1) for x in factors)
        for base, k in sorted(powers, key=lambda x: (not x[0].is_number, not x[0].is_Atom)):
            (lower if k < 0 else upper).powers.append((base, abs(k)))
        return bool(number < 0), self._fraction(upper, lower)

    def _fraction(self, upper: _Side, lower: _Side) -> str:
        (number_above, above), (number_below, below) = upper, lower
        top = "*".join([*number_above, *(self._power(*x) for x in above)]) or "1"
        bottom = [*number_below, *(self._power(*x) for x in below)]
        if len(bottom) > 1:
            return f"{top}/({'*'.join(bottom)})"
        return "/".join([top, *bottom])

    def _power(self, base: Any, k: Any) -> str:
        if 2 * k == 1:
            return f"sqrt({self(base)})"
        text = self._operand(base)
        return text if k == 1 else f"{text}**{k}" if k.is_Integer else f"{text}**({k})"

    def _operand(self, base: Any) -> str:
        if base.is_Symbol:
            return _UNKNOWN if base.is_Dummy else self.name(base.name)
        if base.is_Piecewise:
            (first, condition), (second, _) = base.args
            return (
                f"({self(first)} if {self(condition.gts - condition.lts)} >= 0 else {self(second)})"
            )
        if _is_root(base):
            return f"root({_UNKNOWN}: {self(base.args[0].expr)})"
        if base.is_Function:
            return f"{base.func.__name__}({self(base.args[0])})"
        return str(base) if base.is_Integer or base.is_NumberSymbol else f"({self(base)})"

    def name(self, name: str) -> str:
        return printable(self._names.get(name) or quoted(name))


class MathNotation(Notation):
    """LaTeX's math mode. A long formula can break between its terms and factors."""

    def __init__(self, model: Model, sizes: dict[str, Any]) -> None:
        self._plain = Notation(model, sizes)
        self._names = {x: rf"p_{{\mathrm{{{math_text(x)}}}}}" for x in model.categories}
        for tree, size in sizes.items():
            if size.is_Symbol:
                self._names[size.name] = rf"n_{{\mathrm{{{math_text(tree)}}}}}"
        # `D1` and `D_1` must not both become D with a subscript.
        own = {x: _with_subscript(x) for x in model.parameters}
        uses = Counter([*own.values(), *self._names.values()])
        self._names |= {x: text if uses[text] == 1 else _italic(x) for x, text in own.items()}

    def _fraction(self, upper: _Side, lower: _Side) -> str:
        (number_above, above), (number_below, below) = upper, lower
        wide = any(
            sum(len(self._plain._power(*x)) + 1 for x in side) > _WIDEST_FRACTION
            for side in (above, below)
        )
        as_bar = bool(number_below or below) and not wide

        def product(number: Sequence[str], powers: Sequence[tuple[Any, Any]]) -> str:
            if as_bar and not number and len(powers) == 1 and powers[0][1] == 1:
                return self(powers[0][0])
            # TeX breaks a line only at an operator.
            times = r" \cdot " if wide else r"\,"
            return times.join([*number, *(self._power(*x) for x in powers)]) or "1"

        if as_bar and not below and any(base.is_Function for base, _ in above):
            factor = rf"\tfrac{{{product(number_above, [])}}}{{{number_below[0]}}}"
            return product([factor], above)
        top, bottom = product(number_above, above), product(number_below, below)
        if as_bar:
            return rf"\frac{{{top}}}{{{bottom}}}"
        return rf"{top} \mathbin{{\big/}} \bigl[{bottom}\bigr]" if number_below or below else top

    def _power(self, base: Any, k: Any) -> str:
        if 2 * k == 1 and len(self._plain(base)) <= _WIDEST_FRACTION:
            return rf"\sqrt{{{self(base)}}}"
        return self._operand(base) if k == 1 else f"{self._operand(base)}^{{{k}}}"

    def _operand(self, base: Any) -> str:
        if base.is_Symbol:
            return r"\bullet" if base.is_Dummy else self.name(base.name)
        if base.is_Piecewise:
            (first, condition), (second, _) = base.args
            test = self(condition.gts - condition.lts)
            cases = (
                rf"{self(first)} & \text{{if }} {test} \ge 0 \\ {self(second)} & \text{{otherwise}}"
            )
            return rf"\begin{{cases}}{cases}\end{{cases}}"
        if _is_root(base):
            return rf"\operatorname{{root}}({self(base.args[0].expr)})"
        if base.is_Integer or base.is_NumberSymbol:
            return rf"\{base}" if base.is_NumberSymbol else str(base)
        functions = {"log": r"\ln", "asin": r"\arcsin", "gamma": r"\Gamma"}
        head = functions[base.func.__name__] if base.is_Function else ""
        inner = base.args[0] if base.is_Function else base
        text = self(inner)
        tall = r"\frac" in text and len(self._plain(inner)) <= _WIDEST_FRACTION
        return rf"{head}\left({text}\right)" if tall else f"{head}({text})"

    def name(self, name: str) -> str:
        return self._names.get(name) or _with_subscript(name)


def _in_reading_order(terms: Sequence[Any]) -> list[Any]:
    """Numbers lead, and what is added comes before what is taken away. But 1 − x stays together."""
    terms = sorted(terms, key=lambda term: (bool(term.as_coeff_mul()[0] < 0), not term.is_Rational))
    if terms[0] == 1 and (minus := next((term for term in terms if (-term).is_Symbol), None)):
        terms.remove(minus)
        terms.insert(1, minus)
    return terms


def _is_root(expression: Any) -> bool:
    """In the map of a nesting, the zero between 0 and 1 of a polynomial."""
    return bool(expression.is_Function and expression.func.__name__ == "root")


def _with_subscript(name: str) -> str:
    base, index = subscripted(name)
    return rf"{_italic(base)}_{{\mathrm{{{math_text(index)}}}}}" if index else _italic(name)


def _italic(name: str) -> str:
    text = math_text(name)
    return text if len(text) == 1 and text.isalpha() else rf"\mathit{{{text}}}"


def math_text(text: str) -> str:
    """Any text in math mode, where none of it is markup."""

    def written(char: str) -> str:
        if char in GREEK:
            return rf"{{\{GREEK[char]}}}"
        if not char.isascii():
            return rf"\text{{{char}}}"
        return char if char.isalnum() or char == "." else f"{{{_MATH.get(char, char)}}}"

    return "".join(map(written, printable(text)))
