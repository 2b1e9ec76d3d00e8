"""The state of one folder's labelling, and every change that the user can make to it."""

import itertools
import threading
import time
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from vggloc.core.errors import InputError
from vggloc.core.results import ONLY_CLASS
from vggloc.data.formats.page_file import Entry, checked_shapes
from vggloc.data.formats.records import Shape, class_name
from vggloc.web.labelling.photos import Photo, scan_folder, shape_to_dict
from vggloc.web.labelling.store import LabelStore

RECENT_PROPOSALS = 20
MAX_CLASS_NAME = 100


class Conflict(InputError):
    """The page asked for a change to something that is no longer as it saw it."""


@dataclass(frozen=True)
class Decision:
    """What the user said of a photo. The boxes are as in the label file."""

    id: str
    revision: str
    boxes: list[dict[str, Any]] | None  # None skips the photo
    proposed: list[dict[str, Any]] | None = None  # what the page showed, if the photo came in its turn


class Session:
    """Safe to use from several threads. Those that read several things at once hold `lock`."""

    def __init__(self, store: LabelStore) -> None:
        self.store, self.folder, self.lock = store, store.folder, threading.Condition()
        self.id = uuid.uuid4().hex[:8]
        self.photos: dict[str, Photo] = {}
        self.class_keys: dict[str, int] = {}  # a key outlasts renaming, so the model knows classes by it
        self.clock = 0  # counts every change, so that the page can ask for what is new
        self.edits, self.edited_at = 0, 0.0  # the changes that the model should learn from
        self.notices: list[str] = []
        self._own_classes: list[str] = []
        self._new_keys = itertools.count()
        self._undo: dict[str, list[tuple[Photo, Entry | None, str]]] = {}  # before, and the revision after
        self.rescan()

    def rescan(self) -> int:
        """Take in new photos, and drop those that are gone. Returns how many are new."""
        scan = scan_folder(self.folder, self.store.file)
        for photo in scan.photos:
            if photo.name in self.store.entries:
                photo.measure()
        with self.lock:
            earlier, self.photos = self.photos, {photo.id: photo for photo in scan.photos}
            for photo in scan.photos:
                if (known := earlier.get(photo.id)) and not known.error:
                    known.own, known.size = photo.own, photo.size or known.size
                    self.photos[photo.id] = photo = known
                self._show_entry(photo)
            self._own_classes, self.notices = scan.classes, scan.notices
            self._set_classes(_distinct([*scan.classes, *self.store.classes]) or [ONLY_CLASS])
            self.id = uuid.uuid4().hex[:8]  # the page then forgets the photos that it knew
            self._note_edit()
            return len(self.photos.keys() - earlier.keys())

    def photo(self, photo_id: str) -> Photo:
        if photo_id not in self.photos:
            raise Conflict("That photo is not in this folder.")
        return self.photos[photo_id]

    def touch(self, photo: Photo) -> None:
        with self.lock:
            photo.changed = self.clock = self.clock + 1

    def decide(self, decisions: Sequence[Decision]) -> str:
        """Save them all, or none. Returns a token for `undo`."""
        with self.lock:
            now = datetime.now(UTC).isoformat(timespec="milliseconds")
            changes = {(photo := self.photo(each.id)): self._entry(photo, each, now) for each in decisions}
            before = [(photo, self.store.entries.get(photo.name), now) for photo in changes]
            self._save(changes)
            self._undo[token := uuid.uuid4().hex] = before
            return token

    def undo(self, token: str) -> list[Photo]:
        with self.lock:
            if token not in self._undo:
                raise Conflict("That was saved before the last start, and cannot be undone.")
            if any(photo.revision != revision for photo, _, revision in self._undo[token]):
                raise Conflict("That label has been changed since, and is left as it is.")
            self._save({photo: entry for photo, entry, _ in self._undo[token]})
            return [photo for photo, _, _ in self._undo.pop(token)]

    def add_class(self, text: str) -> str:
        with self.lock:
            name = self._free_name(text)
            if list(self.class_keys) == [ONLY_CLASS] and not self._is_in_use(ONLY_CLASS):
                return self.rename_class(ONLY_CLASS, name)  # it only stood in for the first real class
            self.store.save([*self.class_keys, name], {})
            self._set_classes(self.store.classes)
            return name

    def rename_class(self, old: str, text: str) -> str:
        with self.lock:
            self._check_is_ours(old)
            new = self._free_name(text, old)
            keys = {new if name == old else name: key for name, key in self.class_keys.items()}
            entries = {image: each.with_class_renamed(old, new) for image, each in self.store.entries.items()}
            self.store.save(list(keys), entries)
            self.class_keys = keys
            for steps in self._undo.values():
                steps[:] = [(p, entry and entry.with_class_renamed(old, new), r) for p, entry, r in steps]
            for photo in self.photos.values():
                self._show_entry(photo)
            return new

    def remove_class(self, name: str) -> None:
        with self.lock:
            self._check_is_ours(name)
            if self._is_in_use(name) or len(self.class_keys) == 1:
                raise Conflict(f"“{name}” is in use, so it can only be renamed.")
            self.store.save([each for each in self.class_keys if each != name], {})
            self._set_classes(self.store.classes)
            for photo in self.photos.values():
                self.touch(photo)

    def shapes_of(self, photo: Photo) -> tuple[Shape, ...]:
        """Its label, or else the model's proposal."""
        if label := photo.label:
            return label.shapes
        if not (photo.proposal and photo.proposal.box):
            return ()
        names = (name for name, key in self.class_keys.items() if key == photo.proposal.class_key)
        return (Shape(next(names, next(iter(self.class_keys))), photo.proposal.box),)

    def describe(self, photo: Photo) -> dict[str, Any]:
        with self.lock:
            return {
                "id": photo.id,
                "name": photo.name,
                "size": photo.size,
                "state": photo.state,
                "boxes": [shape_to_dict(shape) for shape in self.shapes_of(photo)],
                "score": photo.proposal.score if photo.proposal and not photo.label else None,
                "own": photo.own is not None and photo.label is photo.own,
                "revision": photo.revision,
                "error": photo.error,
            }

    def summary(self) -> dict[str, Any]:
        with self.lock:
            photos = self.photos.values()
            uses = Counter(shape.label for photo in photos if photo.label for shape in photo.label.shapes)
            verdicts = [entry.proposal_was_right for entry in self.store.entries.values()]
            return {
                "session": self.id,
                "clock": self.clock,
                "folder": str(self.folder),
                "file": str(self.store.file),
                "photos": len(photos),
                "states": Counter(photo.state for photo in photos),
                "classes": [
                    {"name": name, "boxes": uses[name], "own": name in self._own_classes}
                    for name in self.class_keys
                ],
                "recent": [each for each in verdicts if each is not None][-RECENT_PROPOSALS:],
                "notices": self.notices,
            }

    def _entry(self, photo: Photo, decision: Decision, now: str) -> Entry:
        if decision.revision != photo.revision:
            raise Conflict(
                f"{photo.name} was labelled in another tab meanwhile, and is left as that saved it."
            )
        if not (size := photo.measure()) or photo.error:
            raise InputError(f"{photo.name}: {photo.error}")
        if decision.boxes is None:
            if photo.label:
                raise Conflict(f"{photo.name} has a label, which skipping would lose.")
            return Entry(photo.name, size, skipped=True, saved=now)
        try:
            shapes = checked_shapes(decision.boxes, size)
            proposed = None if decision.proposed is None else checked_shapes(decision.proposed, size)
        except ValueError as error:
            raise InputError(f"{photo.name}: {error}") from None
        if unknown := [shape.label for shape in shapes if shape.label not in self.class_keys]:
            raise Conflict(f"The class “{unknown[0]}” was renamed or removed in another tab.")
        verdict = None
        if photo.entry and photo.entry.proposal_was_right is not None:
            verdict = photo.entry.proposal_was_right and shapes == photo.entry.shapes
        elif proposed is not None and not photo.label and photo.proposal and photo.proposal.is_fair:
            verdict = shapes == proposed
        return Entry(photo.name, size, shapes, saved=now, proposal_was_right=verdict)

    def _save(self, changes: Mapping[Photo, Entry | None]) -> None:
        # Undoing may bring back a class that was removed since.
        used = (shape.label for entry in changes.values() if entry for shape in entry.shapes)
        self.store.save(_distinct([*self.class_keys, *used]), {p.name: each for p, each in changes.items()})
        self._set_classes(self.store.classes)
        for photo in changes:
            self._show_entry(photo)
        self._note_edit()

    def _show_entry(self, photo: Photo) -> None:
        entry = self.store.entries.get(photo.name)
        photo.entry = entry.fitted_to(photo.size) if entry and photo.size else None
        self.touch(photo)

    def _note_edit(self) -> None:
        self.edits, self.edited_at = self.edits + 1, time.monotonic()
        self.lock.notify_all()

    def _set_classes(self, names: Sequence[str]) -> None:
        known = self.class_keys
        self.class_keys = {name: known[name] if name in known else next(self._new_keys) for name in names}

    def _is_in_use(self, name: str) -> bool:
        shapes = (shape for entry in self.store.entries.values() for shape in entry.shapes)
        return name in self._own_classes or any(shape.label == name for shape in shapes)

    def _check_is_ours(self, name: str) -> None:
        if name not in self.class_keys:
            raise Conflict(f"The class “{name}” was renamed or removed in another tab.")
        if name in self._own_classes:
            raise Conflict(f"“{name}” comes from the folder's own labels, which are never altered.")

    def _free_name(self, text: str, instead_of: str = "") -> str:
        try:
            name = class_name(text)
        except ValueError as error:
            raise InputError(str(error)) from None
        if not 0 < len(name) <= MAX_CLASS_NAME:
            raise InputError(f"A class's name has 1 to {MAX_CLASS_NAME} characters.")
        if any(each.casefold() == name.casefold() and each != instead_of for each in self.class_keys):
            raise Conflict(f"There is a class “{name}” already.")
        return name


def _distinct(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(names))
