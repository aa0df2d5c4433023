"""Running on more than one machine."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError

# A scheduler that is there answers at once; Dask's own 30 seconds look like a hang.
_PATIENCE = 10


@contextmanager
@checks_arguments
def cluster(address: str | None) -> Iterator[Executor | None]:
    """In a `with`, an executor on the Dask scheduler at this address; without one, None."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise MptError("a scheduler needs Dask", help="pip install 'mptalg[dask]'") from None
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MptError(
            f"cannot reach the Dask scheduler at `{address}`: {error}",
            help="start one with `dask scheduler`",
        ) from None
    with client:
        yield client.get_executor(pure=False)
