"""Numbers for each data set and parameter, by name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, overload

import attrs
import numpy as np

from mptalg.core.arrays import Floats
from mptalg.errors import suggestion


@attrs.frozen(eq=False, repr=False)
class ByParameter:
    """An entry for each data set and parameter: `x[0]` is a dict, and `x["g"]` an array."""

    names: tuple[str, ...]
    array: Floats

    @overload
    def __getitem__(self, key: str) -> Floats: ...
    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    def __getitem__(self, key: str | int) -> Floats | dict[str, Any]:
        if not isinstance(key, str):
            return dict(zip(self.names, self.array[key].tolist()))
        if key not in self.names:
            raise KeyError(f"no parameter `{key}`; {suggestion(key, self.names, 'parameters')}")
        return self.array[:, self.names.index(key)]

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.array, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        shown = ", ".join(repr(self[row]) for row in range(min(len(self), 5)))
        return f"[{shown}, ...]" if len(self) > 5 else f"[{shown}]"
