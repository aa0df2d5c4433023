"""multiTree's project files. They are Java's serialisation, which is parsed and never run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from mptalg.core import limits
from mptalg.core.constraints import Relation
from mptalg.errors import MptError, Source
from mptalg.formats.files import JAVA, Location, accessing, read_bytes, source_of

_CLASS = "multitree.utils.SaveData"
# A parameter's constraint is its place in multiTree's menu, where the other parameters follow.
_FREE, _CONSTANT, _FIRST_PARAMETER = 0, 1, 3
_EXPORT = "in multiTree, export the equations as an .eqn file and the data as an .mdt file"


class Project(NamedTuple):
    equations: Source
    """As an `.eqn` file."""
    data: Source
    """As an `.mdt` file."""
    constraints: Sequence[Relation]


def is_project(path: Location) -> bool:
    """They end in `.mpt` too, so only their first bytes tell."""
    if not os.path.isfile(path):
        return False
    with accessing(path, "read"), open(path, "rb", buffering=0) as file:
        return file.read(len(JAVA)) == JAVA


def read_project(path: Location) -> Project:
    import javaobj.v2

    name, content = os.fspath(path), read_bytes(path, limits.FILE_SIZE)
    try:
        saved = javaobj.v2.loads(content)
        if saved.classdesc.name != _CLASS:
            raise ValueError(f"it holds a {saved.classdesc.name}")
        fields = _fields(saved)
        equations = "\n".join(map(str, _items(fields["equations"])))
        blocks = [list(map(str, _items(block))) for block in _items(fields["data"])]
        names = list(map(str, _items(fields["paramLabels"])))
        codes, values = fields["paramConstraints"] or (), fields["paramValues"] or ()
        settings = list(zip(names, map(int, codes), map(float, values), strict=True))
    except Exception as error:  # The parser passes on whatever a damaged file leads to.
        raise MptError(
            f"`{name}` is Java's serialisation, but not a readable multiTree project ({error})",
            help=_EXPORT,
        ) from None
    data = "\n===\n".join("\n".join(block) for block in blocks)
    return Project(
        source_of(f"{name} (equations)", f"#\n{equations}"),
        source_of(f"{name} (data)", data),
        [_relation(name, names, *setting) for setting in settings if setting[1] != _FREE],
    )


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: x for own in instance.field_data.values() for field, x in own.items()}


def _items(vector: Any) -> list[Any]:
    """Of a java.util.Vector, whose array has room to spare."""
    if vector is None:
        return []
    fields = _fields(vector)
    return list(fields["elementData"])[: fields["elementCount"]]


def _relation(file: str, names: Sequence[str], name: str, code: int, value: float) -> Relation:
    if code == _CONSTANT and 0 <= value <= 1:
        return Relation(name, "=", Fraction(repr(value)))
    others = [other for other in names if other != name]
    if 0 <= code - _FIRST_PARAMETER < len(others):
        return Relation(name, "=", others[code - _FIRST_PARAMETER])
    raise MptError(
        f"`{file}` constrains `{name}` in a way that mptalg does not know (code {code})",
        help=f"{_EXPORT}, and give the constraints with --where",
    )
