"""Running a predict job: each input through the journal or the network, then to its outputs."""

from __future__ import annotations

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from vggloc.batch.inputs import InputFile, find_inputs, path_names
from vggloc.batch.journal import Journal, file_version, job_journal
from vggloc.batch.options import AnyPath, PredictOptions
from vggloc.batch.pictures import PictureWriter
from vggloc.batch.result_files import ResultFiles
from vggloc.core.errors import InputError
from vggloc.core.results import Failure, FramePrediction, Prediction
from vggloc.media.images import KeptImage, one_large_image_at_a_time
from vggloc.media.video import Frame, Video
from vggloc.system.progress import track
from vggloc.system.threads import map_ahead

if TYPE_CHECKING:
    from vggloc.inference.localizer import Localizer

_FULL_SIZE_IMAGES = threading.Semaphore(4)  # drawing or cropping a 12-megapixel photo takes about 150 MB


def predict_each(
    paths: AnyPath | Iterable[AnyPath], load_model: Callable[[bool], Localizer], options: PredictOptions
) -> Generator[Prediction | Failure]:
    """Yield the results one by one, in constant memory. `options.write` is written after the last."""
    names = path_names(paths)
    pictures = PictureWriter(options)
    # Names are given before sharding, so that shards can share a folder.
    sources = find_inputs(names, pictures.is_own_picture if pictures.wanted else None)
    pictures.protect_inputs(sources)
    sources = sources[options.shard[0] - 1 :: options.shard[1]]
    files = ResultFiles(options, sources)
    if sources and not any(source.path.exists() for source in sources):
        yield from (Failure(source.file, f"{source.file}: no such file or folder") for source in sources)
        return

    is_single_photo = len(sources) == 1 and not sources[0].is_video
    localizer = load_model(not is_single_photo)
    per_image_options = replace(options, write={}, copy_images=False, ids=None, gallery=None)
    description = localizer.identity, os.getcwd(), names, per_image_options  # noqa: PTH109
    with (
        nullcontext(Journal()) if is_single_photo else job_journal(description) as journal,
        files.collecting(localizer.classes) as collect,
    ):
        job = _Job(localizer, options, pictures, journal)
        for is_video, group in itertools.groupby(sources, key=lambda source: source.is_video):
            for result in job.videos(list(group)) if is_video else job.photos(list(group)):
                collect(Prediction(result.image, 0, 0, ()) if isinstance(result, Failure) else result)
                yield result
    pictures.log_counts()


@dataclass(frozen=True)
class _Step:
    """One photo or frame with its result, which came from the journal if `resumed`."""

    source: InputFile
    key: str | None
    result: Prediction | Failure
    resumed: bool
    frame: Frame | None = None
    drawing: np.ndarray | None = None
    loaded: Image.Image | None = None  # the photo, where predicting it decoded it at full size


@dataclass(frozen=True)
class _Job:
    localizer: Localizer
    options: PredictOptions
    pictures: PictureWriter
    journal: Journal

    def photos(self, sources: list[InputFile]) -> Iterable[Prediction | Failure]:
        results = (step.result for step in self._finished(self._photo_steps(sources)))
        return track(results, "predicting", len(sources)) if len(sources) > 1 else results

    def videos(self, sources: list[InputFile]) -> Iterator[Prediction | Failure]:
        for source in sources:
            try:
                yield from self._video(source)
            except InputError as error:
                yield Failure(source.file, str(error))

    def _video(self, source: InputFile) -> Iterator[Prediction | Failure]:
        video, every = Video(source.path), self.options.every
        steps = self._finished(self._frame_steps(source, video.frames(lambda number: number % every == 0)))
        with self.pictures.drawn_video(source, video.rate / every) as add_to_video:
            for step in track(steps, "predicting frames", -(-video.length // every) or None):
                if add_to_video and step.drawing is not None:
                    add_to_video(step.drawing)
                yield step.result

    def _photo_steps(self, sources: list[InputFile]) -> Iterator[_Step]:
        keys = [file_version(source.path) for source in sources]
        done = [self.journal.get(key) is not None for key in keys]
        in_network: deque[KeptImage] = deque()

        def new() -> Iterator[KeptImage | str]:
            for source in itertools.compress(sources, (not is_done for is_done in done)):
                in_network.append(photo := KeptImage(source.file))
                yield photo if self.pictures.wanted else source.file

        answers = self.localizer.predict_many(new(), min_score=self.options.min_score)
        for source, key, is_done in zip(sources, keys, done, strict=True):
            answer = self.journal.get(key) if is_done else next(answers)
            lost = InputError(f"{source.file}: its result was lost from the journal; run the command again")
            loaded = None if is_done else in_network.popleft().loaded
            yield _Step(source, key, self._result(source, answer or lost), is_done, loaded=loaded)

    def _frame_steps(self, source: InputFile, frames: Iterator[Frame]) -> Iterator[_Step]:
        version = file_version(source.path)
        for frame in frames:
            if not (earlier := self.journal.get(f"{version}/{frame.number}")):
                frames = itertools.chain([frame], frames)
                break
            yield _Step(source, None, earlier, True, frame)

        in_network: deque[Frame] = deque()

        def photos() -> Iterator[Any]:
            for frame in frames:
                in_network.append(frame)
                yield frame.photo

        for answer in self.localizer.predict_many(photos(), min_score=self.options.min_score):
            frame, result = in_network.popleft(), self._result(source, answer)
            if isinstance(result, Prediction):
                result = FramePrediction(**vars(result), frame=frame.number, seconds=frame.seconds)
            yield _Step(source, f"{version}/{frame.number}", result, False, frame)

    def _result(self, source: InputFile, answer: Prediction | InputError) -> Prediction | Failure:
        if isinstance(answer, InputError):
            return Failure(source.file, str(answer))
        return replace(answer, image=source.file, guesses=answer.guesses[: self.options.top])

    def _finished(self, steps: Iterator[_Step]) -> Iterator[_Step]:
        """Write each step's pictures in a thread, while the network runs, and then journal it."""
        for step in map_ahead(self._with_pictures, steps) if self.pictures.wanted else steps:
            if isinstance(step.result, Prediction):
                self.pictures.count_crop(step.result)
                if not step.resumed:
                    self.journal.add(step.key, step.result)
            yield step

    def _with_pictures(self, step: _Step) -> _Step:
        if isinstance(step.result, Failure):
            return step
        source = step.source
        try:
            if step.frame:
                result, drawing = self.pictures.write_frame(source, step.frame, step.result, step.resumed)
                return replace(step, result=result, drawing=drawing)
            with _FULL_SIZE_IMAGES, one_large_image_at_a_time(step.result.width, step.result.height):
                result = self.pictures.write_photo(source, step.result, step.resumed, step.loaded)
                return replace(step, result=result, loaded=None)
        except InputError as error:
            return replace(step, result=Failure(source.file, str(error)))
        except MemoryError:
            cause = f"{source.file}: not enough memory to draw or crop it"
            return replace(step, result=Failure(source.file, cause))
