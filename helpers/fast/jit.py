"""Compiling loops with Numba. Its cache only saves time, so a missing or damaged one is never an error."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _ForgivingCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be flushed
            super().save_overload(sig, data)


def _compile(function: Callable, **options: Any) -> Any:
    # Loops release the GIL, so plain threads run them in parallel and Ctrl-C is heard between tasks.
    loop = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder can be written
        loop._cache = _ForgivingCache(function)
    return loop


compiled: Callable[[Callable], Any] = _compile
# May reorder sums, which lets them use SIMD, but keeps NaN and infinity meaningful.
vectorised: Callable[[Callable], Any] = partial(_compile, fastmath={"reassoc", "contract", "nsz", "arcp"})
