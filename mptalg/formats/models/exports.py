"""Models as files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from mptalg.core.model import Model
from mptalg.errors import (
    MptError,
    listing,
)
from mptalg.formats.files import Location, accessing, write_files
from mptalg.formats.models.registry import FORMATS
from mptalg.language.printer import program_text


class Export(NamedTuple):
    files: dict[Path, str]
    notes: list[str]

    def write(self, overwrite: bool) -> None:
        """A file with other contents is replaced only on request."""
        for path, text in self.files.items():
            with accessing(path, "write"):
                if (
                    not overwrite
                    and path.is_file()
                    and path.read_bytes() not in (text.encode(), b"")
                ):
                    raise MptError(
                        f"`{path}` exists, with other contents",
                        help="choose another name, or replace it with "
                        "--force (in Python, overwrite=True)",
                    )
        write_files({path: [text] for path, text in self.files.items()})


def export(models: Sequence[Model], location: Location) -> Export:
    """The files for these models, by the suffix. Only `.mpt` holds more than one."""
    path = Path(location)
    suffix = path.suffix.lower()
    if suffix == ".mpt":
        return Export({path: program_text(models) + "\n"}, [])
    if suffix not in FORMATS:
        known = ", ".join(f"{ending} ({entry.name})" for ending, entry in FORMATS.items())
        raise MptError(
            f"`{path.name}` names no format that mptalg writes", help=f"end it in .mpt, {known}"
        )
    if len(models) > 1:
        raise MptError(
            f"a {suffix} file holds one model",
            help=f"pick one of {listing(m.name for m in models)}",
        )
    written = FORMATS[suffix].write(models[0])
    files, notes = {path: _text(written.lines)}, list(written.notes)
    if written.restrictions:
        beside = path.with_suffix(".restr")
        files[beside] = _text(written.restrictions)
        notes.append(f"the constraints are in `{beside}`; apply them as a restrictions file")
    return Export(files, notes)


def _text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
