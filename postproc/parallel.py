"""Shares the moves of a long job among processes. No result depends on how many there are."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeVar, cast

from postproc.errors import UsageError

if TYPE_CHECKING:
    from concurrent.futures import Executor

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Seconds: the work that shows the pace, and the least work left that pays for starting processes.
_TRIAL, _WORTHWHILE = 0.02, 0.25
# The stages that run in one process leave little to gain from more.
_MOST_BY_DEFAULT = 8
_CHUNKS_EACH = 24

_count: ContextVar[int] = ContextVar("processes", default=1)
# In a worker of `mapped`: what it does with an index.
_work: list[Callable[[int], Any]] = []


@contextmanager
def processes(count: int | None = None) -> Iterator[None]:
    """Let long jobs in this block fork so many processes, by default one for each core.

    Forking is safe only on Linux. Elsewhere this has no effect.
    """
    if count is not None and count < 1:
        raise UsageError(f"{count} processes can do no work", remedy="Give 1 or more.")
    if sys.platform == "linux":
        token = _count.set(count or min(len(os.sched_getaffinity(0)), _MOST_BY_DEFAULT))
    else:
        token = _count.set(1)
    try:
        yield
    finally:
        _count.reset(token)


def sharing() -> bool:
    """Whether `mapped` may use other processes here."""
    return _count.get() > 1


def in_worker() -> bool:
    return bool(_work)


def mapped(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """`map` of a function that has no side effects, and whose results can be pickled."""
    done, spent, alone = 0, 0.0, not sharing()
    while done < len(items):
        left = len(items) - done
        if not alone and left > 1 and spent > _TRIAL and spent * left > _WORTHWHILE * done:
            alone = True
            # What fails in a worker is done again here, where it raises as it would have.
            with suppress(Exception):
                for result in _forked(lambda i: function(items[i]), range(done, len(items))):
                    done += 1
                    yield result
        else:
            start, result = perf_counter(), function(items[done])
            done, spent = done + 1, spent + perf_counter() - start
            yield result


@contextmanager
def beside(function: Callable[[], _Result], *, long: bool) -> Iterator[Callable[[], _Result]]:
    """Gives a call for the result of a function like those of `mapped`.

    If it is `long`, another process works on it meanwhile.
    """
    count, future = _count.get(), None

    def work(_: int) -> _Result:
        with processes(count):
            return function()

    def result() -> _Result:
        with suppress(Exception):
            if future:
                return cast(_Result, future.result()[0])
        return function()

    with ExitStack() as stack:
        if long and sharing():
            with suppress(OSError):
                future = stack.enter_context(pool(1, work)).submit(_run, range(1))
        yield result


@contextmanager
def pool(count: int, work: Callable[[int], Any] | None = None) -> Iterator["Executor"]:
    """Worker processes, which end at once if the block is left early or this process dies."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # A fork inherits the imports and the job, which cost more to make than many a task.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(count, context, _start_worker, (work,)) as executor:
        try:
            yield executor
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _forked(work: Callable[[int], _Result], indices: range) -> Iterator[_Result]:
    count = min(_count.get(), len(indices))
    size = len(indices) // (count * _CHUNKS_EACH) + 1
    with pool(count, work) as executor:
        starts = range(0, len(indices), size)
        for future in [executor.submit(_run, indices[i : i + size]) for i in starts]:
            yield from future.result()


def _run(indices: range) -> list[Any]:
    return [_work[-1](index) for index in indices]


def _start_worker(work: Callable[[int], Any] | None) -> None:
    """Ctrl-C is for the parent, which then ends its workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _count.set(1)
    if work:
        _work.append(work)
        # A thread of the parent, such as the progress bar's, may have held their locks at the fork.
        sys.stdout = sys.stderr = None


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
