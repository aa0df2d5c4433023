"""Reading text, and writing files whole or not at all."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from mptalg.core.limits import Limit
from mptalg.errors import LimitError, MptError, Source, Span, closest

Location: TypeAlias = str | os.PathLike[str]

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
JAVA = b"\xac\xed\x00\x05"
"""How Java's serialisation starts."""


@contextmanager
def accessing(path: Location, action: str) -> Iterator[None]:
    """Turn the system's refusals into input errors."""
    try:
        yield
    except (OSError, ValueError) as error:
        remedy = None
        if isinstance(error, FileNotFoundError) and (folder := Path(path).parent).is_dir():
            meant = closest(Path(path).name, os.listdir(folder))
            remedy = meant and f"did you mean `{folder / meant}`?"
        cause = getattr(error, "strerror", None) or str(error)
        raise MptError(
            f"cannot {action} `{os.fspath(path)}`: {cause.lower()}", help=remedy
        ) from None


def read_bytes(path: Location, limit: Limit) -> bytes:
    with accessing(path, "read"), open(path, "rb") as file:
        content = (
            b""
            if (size := os.fstat(file.fileno()).st_size) > limit.most
            else file.read(size or limit.most + 1)
        )
    if max(size, len(content)) > limit.most:
        raise LimitError(f"`{os.fspath(path)}` is past the limit of {limit.most:,} {limit.unit}")
    return content


def read_source(path: Location, limit: Limit) -> Source:
    import charset_normalizer

    name, content = os.fspath(path), read_bytes(path, limit)
    if content.startswith(JAVA):
        raise MptError(
            f"`{name}` is a multiTree project (Java serialisation), not a text file",
            help="give its path as the model or as the data; `mptalg convert` makes text of it",
        )
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    )
    # The library ranks by likeness to prose, which equations lack; Windows-1252 reads any bytes.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise MptError(
            f"`{name}` is not a text file in a usual encoding", help="save it as UTF-8 text"
        )
    return source_of(name, str(match))


def source_of(name: str, text: str) -> Source:
    """One kind of line break and one spelling of each accent. DOS editors end files with Ctrl-Z."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")
    return Source(name, unicodedata.normalize("NFC", text))


def lines_of(source: Source) -> Iterator[tuple[Span, str | None]]:
    """Each line without its comment and outer spaces, and the comment if it has one."""
    start = 0
    for line in source.text.split("\n"):
        code, mark, comment = line.partition("#")
        first = start + len(code) - len(code.lstrip())
        yield Span(source, first, first + len(code.strip())), comment.strip() if mark else None
        start += len(line) + 1


def same_file(first: Location, second: Location) -> bool:
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)


def write_files(contents: Mapping[Path, Iterable[str] | bytes]) -> None:
    """Write each to a temporary file beside it, and move them into place once all are complete."""
    temporaries: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            target = path.resolve()
            temporary = temporaries[target] = target.with_name(f".{target.name}.{os.getpid()}.tmp")
            with accessing(path, "write"):
                if target.is_dir():
                    raise IsADirectoryError("it is a folder")
                with temporary.open("wb") as file:
                    file.writelines(
                        [content] if isinstance(content, bytes) else map(str.encode, content)
                    )
                if target.exists():
                    temporary.chmod(target.stat().st_mode)
        for target, temporary in temporaries.items():
            with accessing(target, "write"):
                temporary.replace(target)
    finally:
        for temporary in temporaries.values():
            if os.path.exists(temporary):
                temporary.unlink()
