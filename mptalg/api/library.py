"""The example programs that ship with mptalg."""

from __future__ import annotations

import re
from importlib import resources
from typing import overload

from mptalg.core.results import Table
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError, suggestion


@overload
def examples(name: None = None) -> Table: ...
@overload
def examples(name: str) -> str: ...
@checks_arguments
def examples(name: str | None = None) -> Table | str:
    """The `.mpt` text of an example. Without a name, each one's `name`, `summary` and `path`."""
    files = resources.files("mptalg_examples").iterdir()
    programs = {x.name.removesuffix(".mpt"): x for x in files if x.name.endswith(".mpt")}
    if name is None:
        return Table(
            [
                {"name": title, "summary": _summary(file.read_text("utf-8")), "path": str(file)}
                for title, file in sorted(programs.items())
            ]
        )
    if (file := programs.get(name.removesuffix(".mpt"))) is None:
        remedy = suggestion(name, sorted(programs), "examples")
        raise MptError(f"there is no example `{name}`", help=remedy)
    return file.read_text("utf-8")


def _summary(text: str) -> str:
    """The first sentence of the comment that each example starts with."""
    return re.split(r"[.:]\s", text.removeprefix("# "), maxsplit=1)[0]
