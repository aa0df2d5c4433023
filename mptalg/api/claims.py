"""Checking the claims of a program."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor

import attrs

from mptalg.api.files import file_contents, text_contents
from mptalg.checking.conjectures import Effort
from mptalg.core.results import Row, Tabular
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError
from mptalg.formats.files import Location
from mptalg.language import verifier
from mptalg.language.verifier import Verification

__all__ = ["Verification", "Verifications", "verify"]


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
def verify(
    program: Location,
    *,
    scope: int | None = None,
    examples: int | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Verifications:
    """Check each `assert` and `property` of a `.mpt` file, or of `.mpt` text.

    A property is tried on all trees with up to `scope` leaves, on the extremes, and on `examples`
    generated cases. Without them, a budget decides. A `scope` runs on all cores, or on `executor`.
    """
    if isinstance(program, str) and not os.path.isfile(program) and not program.endswith(".mpt"):
        contents = text_contents(program)
    else:
        contents = file_contents(program)
    effort = Effort(int(seed), scope, examples, executor)
    results = list(verifier.verify(contents.module, effort)) if contents.module else []
    if not results:
        raise MptError(
            f"`{contents.name}` has no claims to verify", help="add an `assert` or a `property`"
        )
    return Verifications(results)
