"""The thread that keeps the worker busy with what the user needs most: proposals, or a round of training."""

import random
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vggloc.core.errors import InputError, VgglocError
from vggloc.system.machine import cores
from vggloc.web.labelling import order
from vggloc.web.labelling.examples import Examples, are_same, is_same, next_examples
from vggloc.web.labelling.photos import Photo, Proposal
from vggloc.web.labelling.session import Session
from vggloc.web.labelling.worker import Worker

_QUIET_SECONDS, _MOST_PATIENCE = 0.3, 2.0  # a burst of labels is learned in one round
_REFRESH_SECONDS = 1.5  # of predicting between two rounds, so that the next photo has rivals
_SECONDS_A_BATCH = 0.5
_ON_THE_PAGE = 3  # the photos that were last asked for, which are predicted before any other


@dataclass(frozen=True)
class ModelOptions:
    changes: dict[str, object]  # to the settings, by full key
    device: str | None = None
    precision: str | None = None


class Learner:
    """Its state is guarded by the session's lock."""

    def __init__(self, session: Session, options: ModelOptions, seed: int) -> None:
        self._session, self._options, self._seed, self._lock = session, options, seed, session.lock
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._worker: Worker | None = None
        self._stopped, self._has_model = False, False
        self._activity, self._message, self._error = "starting", "", ""
        self._round, self._examples = 0, Examples()
        self._ever_learned: set[Photo] = set()
        self._learned_edits = -1  # the session's count of edits, when the model last had them all
        self._learned_until = ""  # the latest label's time, when the last round began
        self._caught_up_at, self._next_round_at = 0.0, 0.0
        self._shuffled, self._shuffled_for = list[Photo](), ""
        self._backlog: deque[Photo] = deque()  # to predict
        self._batch_size = cores()
        self._on_page: deque[Photo] = deque(maxlen=_ON_THE_PAGE)
        self._embeddings: dict[Photo, np.ndarray] = {}

    def __enter__(self) -> "Learner":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._stopped = True
            self._lock.notify_all()
        if worker := self._worker:
            worker.close()
        self._thread.join()

    def next_photo(self, passed: Sequence[Photo]) -> Photo | None:
        """The readable photo that should teach most, other than those."""
        with self._lock:
            while (photo := order.next_photo(self._photos, passed, self._embeddings)) and not photo.measure():
                self._session.touch(photo)
            return photo

    def hurry(self, photo: Photo) -> None:
        with self._lock:
            if photo not in self._on_page:
                self._on_page.append(photo)
                self._lock.notify_all()

    def retry(self) -> None:
        with self._lock:
            self._error, self._activity = "", "starting" if self._error else self._activity
            self._lock.notify_all()

    def status(self) -> dict[str, Any]:
        with self._lock:
            waiting = [photo.proposal for photo in self._session.photos.values() if photo.is_open]
            is_behind = self._activity == "idle" and self._learned_edits != self._session.edits
            return {
                "activity": "failed" if self._error else "learning" if is_behind else self._activity,
                "message": self._error or self._message,
                "round": self._round,
                "examples": len(self._examples),
                "learned_until": self._learned_until,
                "is_up_to_date": self._learned_edits == self._session.edits and self._activity != "learning",
                "predicted": sum(each is not None and each.round == self._round for each in waiting),
                "to_predict": len(waiting),
            }

    @property
    def _photos(self) -> list[Photo]:
        """In a random order, since neighbours in a folder are often alike."""
        if self._shuffled_for != self._session.id:
            self._shuffled, self._shuffled_for = list(self._session.photos.values()), self._session.id
            random.Random(self._seed).shuffle(self._shuffled)
        return self._shuffled

    def _run(self) -> None:
        while not self._stopped:
            try:
                self._step()
            except (VgglocError, OSError) as error:
                if self._worker:
                    self._worker.close()
                with self._lock:
                    self._worker, self._error = None, str(error)
                    self._lock.wait_for(lambda: self._stopped or not self._error)
        if self._worker:
            self._worker.close()

    def _step(self) -> None:
        if self._worker is None:
            return self._start()
        with self._lock:
            is_due, now = self._learned_edits != self._session.edits, time.monotonic()
            # A model that has not learned the labels that there are would propose some other object.
            can_propose = self._has_model and not (is_due and not self._examples and self._has_boxes())
            self._caught_up_at = self._caught_up_at if is_due else now
            is_quiet = now > min(
                self._session.edited_at + _QUIET_SECONDS, self._caught_up_at + _MOST_PATIENCE
            )
            should_learn = is_due and is_quiet and (now > self._next_round_at or not self._backlog)
            batch = self._next_batch() if can_propose and not should_learn else []
            if not batch and not should_learn:
                self._activity = "idle"
                self._lock.wait(_QUIET_SECONDS / 3 if is_due else 1)
                return None
        return self._propose(batch) if batch else self._learn()

    def _next_batch(self) -> list[Photo]:
        batch = [photo for photo in reversed(self._on_page) if self._needs_proposal(photo)][
            : self._batch_size
        ]
        while self._backlog and len(batch) < self._batch_size:
            if self._needs_proposal(photo := self._backlog.popleft()) and photo not in batch:
                batch.append(photo)
        return batch

    def _start(self) -> None:
        self._activity, self._worker = "starting", Worker()
        if not self._stopped:
            has_model = self._worker.call("start", self._report, **vars(self._options))
            with self._lock:
                self._has_model, self._examples, self._learned_edits, self._message = has_model, {}, -1, ""

    def _report(self, description: str, _: int, total: int | None) -> None:
        self._message = "" if total else description

    def _has_boxes(self) -> bool:
        return any(photo.label and photo.label.shapes for photo in self._photos)

    def _needs_proposal(self, photo: Photo) -> bool:
        is_stale = photo.proposal is None or photo.proposal.round < self._round
        return is_stale and not (photo.label or photo.error)

    def _learn(self) -> None:
        assert self._worker
        with self._lock:
            edits, until = self._session.edits, max((p.revision for p in self._photos), default="")
            examples = next_examples(self._photos, self._examples, self._learned_until)
            if are_same(examples, self._examples) or not any(label.shapes for label in examples.values()):
                self._learned_edits = edits
                self._backlog = deque(order.prediction_order(self._photos, self._round))
                return
            keys, self._activity = self._session.class_keys, "learning"
            request = [
                {
                    "file": photo.file,
                    "size": label.size,
                    "boxes": [shape.box for shape in label.shapes],
                    "classes": [keys[shape.label] for shape in label.shapes],
                    "ignored": [shape.ignored for shape in label.shapes],
                }
                for photo, label in examples.items()
            ]
            newest = sum(not is_same(self._examples.get(photo), label) for photo, label in examples.items())
        try:
            self._worker.call("learn", self._report, examples=request, newest=newest)
        except InputError as error:
            if not (photo := next((each for each in examples if Path(each.file) == error.path), None)):
                raise
            photo.fail(str(error))
            self._session.touch(photo)
            return
        with self._lock:
            self._round, self._examples, self._has_model = self._round + 1, examples, True
            self._ever_learned.update(examples)
            self._batch_size = cores()  # a model that has begun to use tiles is many times slower
            self._learned_until, self._next_round_at = until, time.monotonic() + _REFRESH_SECONDS
            self._backlog = deque(order.prediction_order(self._photos, self._round))
            if are_same(next_examples(self._photos, examples, until), examples):
                self._learned_edits = self._session.edits
            self._activity, self._message = "predicting", ""

    def _propose(self, photos: list[Photo]) -> None:
        assert self._worker
        with self._lock:
            self._activity, started = "predicting", time.monotonic()
            embeds = len(self._examples) < order.VARIED_LABELS and len(self._embeddings) < order.VARIED_POOL
            embeds = embeds and any(photo not in self._embeddings for photo in photos)
        results = self._worker.call("propose", files=[each.file for each in photos], with_embeddings=embeds)
        rate = len(photos) / max(time.monotonic() - started, 1e-3)
        self._batch_size = max(round(rate * _SECONDS_A_BATCH), cores())
        with self._lock:
            for photo, result in zip(photos, results, strict=True):
                if "error" in result:
                    photo.fail(result["error"])
                else:
                    box, is_fair = result["box"] and tuple(result["box"]), photo not in self._ever_learned
                    photo.size = tuple(result["size"])
                    photo.proposal = Proposal(box, result["class_key"], result["score"], self._round, is_fair)
                if "embedding" in result:
                    self._embeddings[photo] = np.array(result["embedding"], np.float32)
                self._session.touch(photo)
