"""Any text in LaTeX and in Markdown, such that none of it is markup."""

from __future__ import annotations

import re
import string
import unicodedata

from mptalg.errors import printable

GREEK = {
    char: (str.title if char.isupper() else str.lower)(unicodedata.name(char).split()[-1]).replace(
        "amda", "ambda"
    )
    for char in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_SYMBOLS = {
    "−": "-", "≤": r"\le", "≥": r"\ge", "×": r"\times", "±": r"\pm", "∞": r"\infty",
    "′": "{}'", "²": "{}^2", "³": "{}^3", "µ": r"\mu", "°": r"{}^\circ", "→": r"\to",
    **{char: f"\\{name}" for char, name in GREEK.items()},
}  # fmt: skip
_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    # The usual text font has curly quotes in these places.
    '"': r"\texttt{\char34}", "`": r"\texttt{\char18}",
    # At the start of a row, these would be arguments of the line break before it.
    "[": "{[}", "]": "{]}", "*": "{*}",
    "–": r"\textendash{}", "—": r"\textemdash{}", "’": "'", "‘": "`{}", "“": "``", "”": "''",
    "\xa0": "~", "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}",
    "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}",
    **{char: "\\" + char for char in "#$%&_{}"},
    **{char: rf"\ensuremath{{{symbol}}}" for char, symbol in _SYMBOLS.items()},
}  # fmt: skip
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
    )
)
_IN_T1 = "ąĄęĘįĮųŲǫǪ˛ðÐþÞđĐŋŊ«»‹›‚„"
"""pdfTeX knows these, but its default font encoding lacks them."""
_LIGATURE = re.compile("(?<=-)(?=-)|(?<=,)(?=,)")


def latex_text(text: str) -> str:
    """It needs no package, and works with pdfTeX, XeTeX and LuaTeX."""
    return _LIGATURE.sub("{}", "".join(map(_latex_char, printable(text))))


def _latex_char(char: str) -> str:
    if char in _LATEX or char.isascii():
        return _LATEX.get(char, char)
    letter, *accents = list(unicodedata.normalize("NFD", char))
    if letter in string.ascii_letters and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    if char in _IN_T1:
        return (
            rf"\ifdefined\Umathcode{{}}{char}\else{{\fontencoding{{T1}}\selectfont {char}}}\fi{{}}"
        )
    # pdfTeX would stop at a character for which the document has loaded no font.
    known = rf"\ifdefined\Umathcode1\fi\ifcsname u8:\detokenize{{{char}}}\endcsname1\fi"
    return rf"\ifnum0{known}>0 {char}\else{{[}}U+{ord(char):04X}{{]}}\fi{{}}"


def markdown_text(text: str) -> str:
    return "".join(
        rf"\{c}" if c in string.punctuation and c not in ",.:;()/=-" else c for c in text
    )
