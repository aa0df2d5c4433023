"""A case that refutes a property, as a program that refutes it again."""

from __future__ import annotations

import os
from collections.abc import Mapping
from fractions import Fraction

from mptalg.checking.cases import Values
from mptalg.checking.features import Family, Point
from mptalg.core.model import Model
from mptalg.core.notation import quoted
from mptalg.language import syntax
from mptalg.language.evaluator import Module
from mptalg.language.printer import expression_text
from mptalg.language.properties import needed_definitions


def counterexample(module: Module, statement: syntax.Property, case: Values) -> str:
    source = module.evaluator.source
    needed = needed_definitions(module.evaluator.names, statement)
    claims = [node for node in (statement.given, statement.claim) if node]
    used = {x.text for node in claims for x in syntax.walk(node) if isinstance(x, syntax.Name)}
    # As a `let`, a variable would capture the same name in the definitions that come with it.
    taken = {x.text for let in needed for x in syntax.walk(let) if isinstance(x, syntax.Name)}
    new = {name: name + "_" * (name in taken) for name in case}
    declared = module.evaluator.position

    def text_of(root: syntax.Syntax, renamed: Mapping[str, str]) -> str:
        edits: dict[tuple[int, int], str] = {}
        for node in syntax.walk(root):
            if isinstance(node, syntax.Name) and renamed.get(node.text, node.text) != node.text:
                edits[node.start, node.end] = quoted(renamed[node.text])
            elif isinstance(node, syntax.Name) and node.text in declared:
                edits[node.start, node.end] = quoted(node.text, always=True)
            elif (
                isinstance(node, syntax.Call)
                and node.function.text == "load"
                and isinstance(path := node.arguments[0], syntax.Text)
            ):
                # The text must work wherever it is saved.
                folder = os.path.dirname(os.path.abspath(source.name))
                edits[path.start, path.end] = f'"{os.path.join(folder, path.value)}"'
        text = root.span(source).text
        for (start, end), piece in sorted(edits.items(), reverse=True):
            text = text[: start - root.start] + piece + text[end - root.start :]
        return text

    lines = [text_of(let, {}) for let in needed]
    lines += (f"let {quoted(new[x])} = {_text(value)}" for x, value in case.items() if x in used)
    lines += (f"assert {text_of(claim, new)}" for claim in claims)
    return "\n".join(lines) + "\n"


def _text(value: Model | Family | Point | Fraction | str) -> str:
    if isinstance(value, Family | Point):
        function, table = (
            ("point", value.values) if isinstance(value, Point) else ("family", value.members)
        )
        rules = ", ".join(f"{quoted(name)} -> {_text(item)}" for name, item in table.items())
        return f"{function}({rules or '[]'})"
    if isinstance(value, Model):
        return expression_text(value)
    return quoted(value) if isinstance(value, str) else str(value)
