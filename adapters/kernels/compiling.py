"""How every kernel is compiled, and how kernels use several cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar, overload

import numba
from numba.extending import register_jitable

from sensorbench.adapters.kernels.cache import enable_cache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_cores: int = numba.config.NUMBA_NUM_THREADS


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile on first use, without the GIL. Keywords go to `numba.njit`.

    The machine code is cached beside the source or, where that is read-only, in the user's cache
    folder. Where no folder is writable, as in a locked-down container, each process compiles anew.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(function, **_OPTIONS | {"nogil": True} | options)
    enable_cache(compiled, function)
    return compiled


@overload
def subroutine(function: Function, /) -> Function: ...
@overload
def subroutine(**options: Any) -> Callable[[Function], Function]: ...
def subroutine(function: Any = None, /, **options: Any) -> Any:
    """Compile into the kernels that call it. Python, calling it, gets the plain function.

    That takes less time than a kernel of its own, which needs code to unpack Python's arguments,
    and is compiled again for each literal number that it is called with.
    """
    if function is None:
        return partial(subroutine, **options)
    return register_jitable(**_OPTIONS | options)(function)


def use_cores(count: int) -> None:
    """Let the kernels use this many cores from now on, `NUMBA_NUM_THREADS` at most.

    numba's own setting is no use here: even reading it starts OpenMP, and resets torch's threads.
    """
    global _cores
    _cores = min(count, numba.config.NUMBA_NUM_THREADS)


def across_cores(work: Callable[[int, int], object], size: int, piece: int) -> None:
    """Call `work(start, stop)` for each run of `piece` items in `range(size)`, on all cores.

    `work` calls a kernel that fills its own part of the output. Choose `piece` so that a call
    takes about a millisecond or more. The pieces are the same whatever the number of threads
    (see `use_cores`), and so are the results. Unlike numba's `parallel=True`, this is
    safe from several Python threads at once and after a fork, and adds no time to compiling.
    """
    if 0 < size <= piece:  # as for a streamed row
        work(0, size)
        return
    starts = range(0, size, piece)
    remaining = iter(starts)

    def drain() -> None:
        try:
            for start in remaining:
                work(start, min(start + piece, size))
        finally:
            for _ in remaining:  # After an error or Ctrl-C, leave the other threads nothing to do.
                pass

    threads = min(_cores, len(starts))
    helpers = [_pool().submit(drain) for _ in range(threads - 1)]
    drain()
    for helper in helpers:
        # A helper still queued behind another caller's work is no longer needed.
        if not helper.cancel():
            helper.result()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, thread_name_prefix="kernel")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
