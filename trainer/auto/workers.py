"""Runs the search's jobs through joblib, and reports progress."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from ..progress import Progress

__all__ = ["Job", "Workers"]

Job = tuple[Callable[..., Any], *tuple[Any, ...]]
"""A function and its arguments."""

TICKS = 100  # of the progress bar, per stage


@dataclass
class Workers:
    """Threads, since the kernels release the GIL, unless joblib is set to another backend."""

    jobs: int | None
    progress: Progress | None
    stages: int
    stage: int = 0

    def __call__(self, text: str, jobs: Sequence[Job]) -> Iterator[Any]:
        """The jobs' results, in order."""
        self.report(text, 0)
        parallel = Parallel(self.jobs or -1, prefer="threads", return_as="generator", batch_size=1)
        for k, result in enumerate(parallel(delayed(_work)(*job) for job in jobs)):
            yield result
            self.report(text, (k + 1) / len(jobs))
        self.stage += 1

    def report(self, text: str, share: float) -> None:
        """Show this share of the present stage as done. Extra stages wait at the last one."""
        if self.progress:
            done = self.stage + share if self.stage < self.stages - 1 else self.stages - 1
            self.progress(int(TICKS * done), TICKS * self.stages, text)

    def close(self) -> None:
        """Show everything as done."""
        if self.progress:
            self.progress(TICKS * self.stages, TICKS * self.stages, "done")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _work(function: Callable[..., Any], *arguments: Any) -> Any:
    """One BLAS thread, or sums would depend on the machine. Trial steps may overflow harmlessly."""
    _blas().limit(limits=1)  # not undone here, where other jobs may be running
    with np.errstate(all="ignore"):
        return function(*arguments)
