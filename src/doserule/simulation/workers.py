"""Worker processes on this machine. They leave Ctrl-C to their parent, and never outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from doserule.core.errors import refusal


@contextmanager
def workers(jobs: int) -> Iterator[Executor]:
    # A fork need not import anything again, but is safe only on Linux, and before any other thread starts.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    pool = _Pool(jobs, multiprocessing.get_context("fork" if can_fork else "spawn"), _follow_parent)
    try:
        pool.submit(int)  # starts them now, before a progress bar brings its thread
        yield pool
    except BrokenExecutor:
        message = "a worker process was ended from outside, perhaps for lack of memory"
        raise refusal(message, advice="try again with fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


class _Pool(ProcessPoolExecutor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        """This starts the workers. They inherit the mask, which shields them while they start up."""
        if not hasattr(signal, "pthread_sigmask"):
            return super().submit(fn, *args, **kwargs)
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return super().submit(fn, *args, **kwargs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
