"""Checking the claims of a program."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

import attrs

from mptalg.api.files import file_contents, text_contents
from mptalg.core.results import Row, Tabular
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError
from mptalg.formats.files import Location
from mptalg.language import verifier
from mptalg.language.verifier import EXAMPLES, Verification

__all__ = ["EXAMPLES", "Verification", "Verifications", "verify"]


@attrs.frozen(repr=False)
class Verifications(Tabular):
    """One result for each claim. True in an `if` when all hold."""

    results: Sequence[Verification]

    def __iter__(self) -> Iterator[Verification]:
        return iter(self.results)

    def __getitem__(self, index: int) -> Verification:
        return self.results[index]

    def __len__(self) -> int:
        return len(self.results)

    def __bool__(self) -> bool:
        return all(result.verdict == "holds" for result in self.results)

    def rows(self) -> Iterator[Row]:
        return (
            attrs.asdict(result)
            | {"verdict": result.verdict.value, "evidence": result.evidence.value}
            for result in self.results
        )


@checks_arguments
def verify(program: Location, *, examples: int = EXAMPLES, seed: int = 0) -> Verifications:
    """Check each `assert` and `property` of a `.mpt` file, or of `.mpt` text."""
    if isinstance(program, str) and not os.path.isfile(program) and not program.endswith(".mpt"):
        contents = text_contents(program)
    else:
        contents = file_contents(program)
    results = list(verifier.verify(contents.module, examples, seed)) if contents.module else []
    if not results:
        raise MptError(
            f"`{contents.name}` has no claims to verify", help="add an `assert` or a `property`"
        )
    return Verifications(results)
