"""The model behind the page, in the worker process. Each round of training goes on from the last."""

import shutil
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import numpy as np

from vggloc.api.train import train
from vggloc.config import load_settings
from vggloc.core import boxes, views
from vggloc.core.errors import InputError
from vggloc.core.results import Category
from vggloc.data.dataset import Dataset, Sample
from vggloc.data.formats.page_file import FORMAT
from vggloc.inference.compiling import Extractor, compile_models
from vggloc.inference.pipeline import Pipeline, check_finds_boxes
from vggloc.inference.scores import unit_rows
from vggloc.media.headers import read_header
from vggloc.media.lazy_image import FileImage
from vggloc.model.model import Model
from vggloc.model.network import Features, Forward, NetworkSpec
from vggloc.model.saved import load_model
from vggloc.report.text import format_evaluation
from vggloc.runs.run_folder import RunFolder
from vggloc.runtime.runtime import Runtime, run_in_paddle
from vggloc.system.threads import map_or_error, pool_size
from vggloc.training.feature_cache import FeatureCache
from vggloc.training.job import Job
from vggloc.training.plan import Budget
from vggloc.training.start import starting_point

# No photo is held out, since each proposal is put to the test by the user.
ROUND = {"data.holdout": 0, "train.views": 8, "train.validations": 1, "test.novelty": False}
_STEPS = 40
_FEW_EXAMPLES = 4  # so few would be overfitted, so their rounds are shorter and each starts afresh
_MOST_CACHED_VIEWS = 5000  # about a gigabyte on disk
_NEWEST_SHARE = 0.2  # of a round's draws, at least, so that a correction counts among many examples


class _RoundsRuntime(Runtime):
    """The backbone is compiled once. A head lasts for seconds, which would not repay compiling it."""

    def __init__(self, device: str | None, precision: str | None) -> None:
        super().__init__(device, precision, bulk=True)
        self.is_training, self._backbones = False, dict[str, Forward]()

    def compile(self, spec: NetworkSpec) -> Forward:
        if not spec.heavy:
            return run_in_paddle(spec.build()) if self.is_training else super().compile(spec)
        if (key := repr(spec.identity)) not in self._backbones:
            self._backbones[key] = super().compile(spec)
        return self._backbones[key]


class Proposer:
    """Arguments and results are plain JSON."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._round = scratch, 0
        self._pipeline: Pipeline | None = None
        self._cached_views: set[tuple[Path, views.View]] = set()

    def start(self, changes: dict[str, object], device: str | None, precision: str | None) -> bool:
        """Returns whether there is a model to propose with before any label."""
        self._changes, self._runtime = changes, _RoundsRuntime(device, precision)
        self._settings = load_settings(None, self._changes)
        if model := starting_point(self._settings, [])[1]:
            self._use(model)
        return model is not None

    def learn(self, examples: list[dict[str, Any]], newest: int) -> None:
        """A round of training. The last `newest` examples are new to the model."""
        keys = sorted({key for each in examples for key in each["classes"]})
        steps = round(_STEPS * min(len(examples) / _FEW_EXAMPLES, 1))
        repeats = round(_NEWEST_SHARE * len(examples) / newest) if newest else 0
        examples = examples + examples[len(examples) - newest :] * max(repeats - 1, 0)
        classes = tuple(Category(key, str(key)) for key in keys)
        dataset = Dataset(self._scratch, FORMAT, classes, {"all": [_sample(each, keys) for each in examples]})
        last, folder = (self._scratch / str(number) for number in (self._round, self._round + 1))
        changes = self._changes | {"train.seed": (self._settings.train.seed + self._round) % 2**30}
        if self._round and len(examples) > _FEW_EXAMPLES:
            changes["train.start"] = str(last)
        settings = load_settings(None, ROUND | {"train.steps": steps} | changes)
        shutil.rmtree(folder, ignore_errors=True)  # of a round that failed
        self._runtime.is_training = True
        Job([self._scratch], None, dataset, self._runtime, False).run(
            settings, RunFolder(folder), Budget(None)
        )
        self._use(load_model(folder))
        self._round += 1
        shutil.rmtree(last, ignore_errors=True)

    def propose(self, files: list[str], with_embeddings: bool) -> list[dict[str, Any]]:
        results = map_or_error(lambda file: self._propose(file, with_embeddings), files)
        return [{"error": str(each)} if isinstance(each, InputError) else each for each in results]

    def train_run(self, data: str, out: str, changes: dict[str, object], **options: Any) -> dict[str, Any]:
        """As `vggloc train` does it, on every label."""
        run = train(data, out, None, changes, skip_unreadable=True, **options)
        return {"report": format_evaluation(run.held_out) if run.held_out else "", "notes": run.notes}

    def _use(self, model: Model) -> None:
        check_finds_boxes([model])
        (compiled,) = compile_models([model], self._runtime, True)
        cache = FeatureCache(cast(Extractor, compiled.extract), self._settings.data.cache_gb)
        side, tiles = model.backbone.input_size, model.metadata.test.tiles or 1

        @lru_cache(maxsize=pool_size())  # a size for each photo in progress
        def recurring_views(width: int, height: int) -> set[views.View]:
            return {views.squeezed(width, height, side), *views.tiles(width, height, tiles, side)}

        def extract(image: FileImage, view: views.View) -> Features:
            """Every round predicts the same photos again. Only their close-ups differ from model to model."""
            recurs = view in recurring_views(image.width, image.height)
            if recurs and len(self._cached_views) < _MOST_CACHED_VIEWS:
                self._cached_views.add((image.path, view))
            return (cache if (image.path, view) in self._cached_views else compiled.extract)(image, view)

        caching = [replace(compiled, extract=extract)]
        self._pipeline = Pipeline(caching, model.metadata.test, self._runtime.is_exact)

    def _propose(self, file: str, with_embedding: bool) -> dict[str, Any]:
        assert (pipeline := self._pipeline)
        image = FileImage(Path(file), *read_header(file)[:2], pipeline.resolution)
        raw, metadata = pipeline.dense(image), pipeline.metadata
        guess = pipeline.guesses(raw)[0]
        box = boxes.clip(guess.box, image.width, image.height).round(1)
        result = {"size": [image.width, image.height], "box": box.tolist(), "class_key": None}
        if not self._round:
            result["score"] = pipeline.box_score(raw)
        elif metadata.knows_background and raw.probabilities[-1] > 0.5:
            result |= {"box": None, "score": float(raw.probabilities[-1])}
        else:
            result |= {"class_key": guess.class_id, "score": guess.score}
        if boxes.sizes(box).min() <= 0:
            result |= {"box": None, "score": 0.0}
        if with_embedding:
            compiled = pipeline.models[0]
            whole = views.squeezed(image.width, image.height, compiled.model.backbone.input_size)
            result["embedding"] = unit_rows(compiled.extract(image, whole)["embedding"].mean(axis=0)).tolist()
        return result


def _sample(example: dict[str, Any], keys: list[int]) -> Sample:
    labels = np.array([keys.index(key) for key in example["classes"]], int)
    corners, ignored = np.reshape(example["boxes"], (-1, 4)).astype(float), np.array(example["ignored"], bool)
    return Sample(Path(example["file"]), example["size"][0], example["size"][1], corners, labels, ignored)
