"""Equations for LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterable

from mptalg.core.formula import terms_of
from mptalg.core.model import Model
from mptalg.core.notation import number_text
from mptalg.core.polynomial import Rational
from mptalg.formats.markup import latex_text
from mptalg.formats.models.lines import (
    Written,
    equations_by_cell,
)


def subscripted(name: str) -> tuple[str, str]:
    """`D1` and `D_old` have a subscript."""
    match = re.fullmatch(r"([^\W\d_]+)[._]?([0-9]+)|([^\W_]+)_(.+)", name)
    base, index = filter(None, match.groups()) if match else (name, "")
    return base, index


def latex_name(name: str) -> str:
    """A parameter in math mode."""
    base, index = subscripted(name)
    return rf"\textit{{{latex_text(base)}}}" + (
        rf"_{{\textrm{{{latex_text(index)}}}}}" if index else ""
    )


def _latex_number(value: Rational) -> str:
    return re.sub(r"(\d+)/(\d+)", r"\\tfrac{\1}{\2}", number_text(value))


def write_latex(model: Model) -> Written:
    def term(c: Rational, factors: Iterable[tuple[str, int, int]]) -> str:
        parts = [
            f"{{{base}}}^{{{power}}}" if power > 1 else base
            for x, yes, no in factors
            for base, power in ((latex_name(x), yes), (f"(1-{latex_name(x)})", no))
            if power
        ]
        return r"\,".join(parts if c == 1 and parts else [_latex_number(c), *parts])

    lines = []
    for tree, label, terms in equations_by_cell(model):
        given = rf" \mid \text{{{latex_text(tree)}}}" if len(model.trees) > 1 else ""
        texts = [term(*t) for t in terms] or ["0"]
        right = " \\\\\n    &\\quad + ".join(
            " + ".join(texts[k : k + 2]) for k in range(0, len(texts), 2)
        )
        lines.append(rf"  P(\text{{{latex_text(label)}}}{given}) &= {right}")
    for left, sign, right_side, _ in model.constraints.relations():
        first, second = (
            " + ".join(term(*t) for t in terms_of(x)).replace("+ -", "- ") or "0"
            for x in (left, right_side)
        )
        relation = "=" if sign == "=" else r"\le"
        lines.append(f"  {first} &{relation} {second}")
    body = "{\\allowdisplaybreaks\n\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}}"
    return Written(["% Needs \\usepackage{amsmath}.", body])
