"""Keeping what was learnt across restarts."""

import os
import threading
import time
from collections.abc import Callable

from ..errors import RbfEdgeError
from ..model import Model, load
from ..predictor import Predictor

__all__ = ["Checkpoints"]


class Checkpoints:
    """Resumes `predictor` from `path` if that exists, and saves there `every` so many seconds.

    A checkpoint is an ordinary model file, replaced atomically.
    """

    def __init__(
        self,
        predictor: Predictor,
        path: str | os.PathLike[str],
        every: float,
        notify: Callable[[str], None],
    ) -> None:
        if predictor.rule.adapt == "off":
            raise RbfEdgeError("without learning there is nothing to save; choose sgd or rls")
        self._predictor, self._path, self._every, self._notify = predictor, path, every, notify
        self._writer: threading.Thread | None = None
        self._failing = False
        if os.path.exists(path):
            self._resume()
        self.save()  # a path that cannot be written should fail now, not in a minute
        self._due = time.monotonic() + every

    def save_if_due(self) -> None:
        """Save in the background, since a memory card can stall for longer than a port can wait."""
        if time.monotonic() >= self._due and not (self._writer and self._writer.is_alive()):
            self._due = time.monotonic() + self._every
            self._writer = threading.Thread(target=self._try, args=[self._predictor.snapshot()])
            self._writer.start()

    def save(self) -> None:
        """Save now, and wait until it is on the disk."""
        if self._writer:
            self._writer.join()
        self._predictor.snapshot().save(self._path)

    def _resume(self) -> None:
        try:
            saved = load(self._path)
            if "adapted_from" not in saved.provenance:
                raise RbfEdgeError("it is a trained model, which stays as it is; choose a new name")
            self._predictor.restore(saved)
        except RbfEdgeError as error:
            raise RbfEdgeError(f"cannot keep checkpoints in {self._path}: {error}") from None
        self._notify(f"resumed from {self._path}")

    def _try(self, snapshot: Model) -> None:
        try:
            snapshot.save(self._path)
            self._failing = False
        except RbfEdgeError as error:
            if not self._failing:
                self._notify(f"{error} (the stream goes on, and will try again)")
            self._failing = True
