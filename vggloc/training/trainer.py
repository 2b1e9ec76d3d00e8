"""One run, from labelled samples to a calibrated model in its folder."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from vggloc.config import Settings, TestSettings
from vggloc.data.baseline import mean_box
from vggloc.data.dataset import Sample
from vggloc.data.splits import fingerprint
from vggloc.errors import InputError
from vggloc.inference.disk_cache import digest
from vggloc.inference.feature_cache import FeatureCache
from vggloc.inference.features import Extractor
from vggloc.inference.network import Network
from vggloc.inference.pipeline import Pipeline
from vggloc.inference.protocols import run_protocol
from vggloc.inference.runtime import Runtime
from vggloc.model.framework import keep_freed_memory, use_device
from vggloc.model.layers import set_weights, weights_of
from vggloc.model.saved import Description, Model, checksum, load_model, save_model
from vggloc.model.tensors import part, prefixed
from vggloc.results import Category
from vggloc.training import calibration
from vggloc.training.calibration import Results
from vggloc.training.classifier_fit import fit_classifier
from vggloc.training.loop import Loop, State, Task
from vggloc.training.plan import Budget, plan_for
from vggloc.training.regression import RegressionTask
from vggloc.training.run_folder import RunFolder
from vggloc.training.selection import Selection
from vggloc.training.shots import take_shots
from vggloc.training.start import starting_layers, starting_point
from vggloc.training.voting import VotingTask

logger = logging.getLogger(__name__)

_FEATURES_SHARE = 0.5  # of a time limit
_INHERITED = {"trained_on", "validated_on", "calibration", "second_look_calibration"}
_OTHER_PRESET_IMAGES = 100  # for each unit of effort, calibrate the preset that was not trained for


class Trainer:
    """Construction prepares everything, from the folder's checkpoint if it has one."""

    def __init__(
        self,
        settings: Settings,
        classes: Sequence[Category],
        samples: Sequence[Sample],
        held_out: Sequence[Sample],
        folder: RunFolder,
        runtime: Runtime,
        budget: Budget,
    ) -> None:
        use_device(runtime.device)
        self.settings, self.held_out, self.folder = settings, held_out, folder
        self.runtime, self.budget = runtime, budget
        checkpoint = load_model(folder.last) if folder.last.exists() else None
        base, start = (checkpoint.base, checkpoint) if checkpoint else starting_point(settings)
        self.cache = FeatureCache(Extractor(base, runtime), settings.data.cache_gb)
        self.plan = plan_for(settings, len(samples))
        self.data_identity = digest(
            [(s.path.name, s.boxes.tolist(), s.labels.tolist()) for s in [*samples, *held_out]]
        )
        state = self._restored(checkpoint) if checkpoint else State(shots=self.plan.views * len(samples))

        seconds = np.inf if checkpoint else budget.left * _FEATURES_SHARE
        shots = take_shots(samples, state.shots, settings, self.cache, seconds)
        if len(shots) < len(samples):
            logger.warning("the time limit leaves room for only %d of %d images", len(shots), len(samples))
        state.shots = len(shots)
        if checkpoint:
            about = checkpoint.description.model_copy(update={"test": settings.test})
            classifier = dict(part(checkpoint.weights, "classifier"))
        else:
            about = self._describe(classes, samples, start)
            classifier = {} if about.pretrained_outputs else fit_classifier(about, shots, self.cache)
        self.model = Model(about, base, prefixed(classifier, "classifier"), identity=checksum(classifier))

        keep_freed_memory()
        self.layers = starting_layers(about, base, start, settings, shots)
        self.network = Network(self.model, runtime, self.cache, self.layers)
        task: Task
        if about.head == "vote":
            task = VotingTask(self.layers, shots, self.cache, self.network, settings)
        else:
            task = RegressionTask(self.layers, shots, self.cache, settings.train)
        self.loop = Loop(task, settings.train, self.plan, state)
        if checkpoint:
            self.loop.restore_optimizer(part(checkpoint.weights, "optimizer"))

    def run(self) -> Results:
        """Train, then calibrate the best weights. Returns their results on the held-out images."""
        plan, state = self.plan, self.loop.state
        logger.info(
            "Training for up to %d steps of %d, on %d views", plan.steps, plan.batch_size, state.shots
        )
        self.loop.run(
            validate=self._validate,
            keep_best=lambda: self._save(self.folder.best, {}, {}),
            keep_last=self._checkpoint,
            seconds=self.budget.left * 0.92 - 1,  # the rest is for calibration and the report
        )
        if state.selection.step < state.step:
            set_weights(self.layers, load_model(self.folder.best).weights)
            what = f"step {state.selection.step}" if state.selection.step else "the start"
            logger.info("Keeping the weights of %s, which scored better on the held-out images", what)
        results = self._calibrate()
        self._save(self.folder.best, {}, {})
        return results

    def _describe(
        self, classes: Sequence[Category], samples: Sequence[Sample], start: Model | None
    ) -> Description:
        base, scale = self.cache.extractor.base, self.settings.train.scale
        outputs = base.outputs_for(classes)
        mixed = any(len(set(sample.labels[~sample.ignored])) > 1 for sample in samples)
        inherited = start.description.model_dump(include=_INHERITED) if start else {}
        for key, part_of_data in (("trained_on", samples), ("validated_on", self.held_out)):
            inherited[key] = sorted(
                {*inherited.get(key, ()), *(fingerprint(each.path) for each in part_of_data)}
            )
        return Description(
            head=self.settings.head.kind,
            classes=tuple(classes),
            architecture=base.architecture,
            base=base.identity,
            pretrained_outputs=outputs,
            knows_background=not outputs and any(not len(sample.labels) for sample in samples),
            # A classifier fitted to a few photos points to its classes too poorly to be worth it, unless
            # there are several to tell apart in one image.
            guided=self.settings.head.kind == "vote" and (bool(outputs) or mixed),
            scale=round(sum(scale) / len(scale)),
            test=self.settings.test,
            mean_box=mean_box(samples),
            **inherited,
        )

    def _restored(self, checkpoint: Model) -> State:
        if checkpoint.extra.get("data") != self.data_identity:
            raise InputError(f"{self.folder.path}: cannot resume, since the images or labels have changed")
        saved = checkpoint.extra["state"]
        logger.info("Resuming from step %d", saved["step"])
        return State(**saved | {"selection": Selection(**saved["selection"])})

    def _results(self, test: TestSettings, samples: Sequence[Sample]) -> Results:
        return list(
            run_protocol(Pipeline([self.network], test), "dense", samples, self.network.about.classes)
        )

    def _validate(self) -> np.ndarray:
        with_object = [sample for sample in self.held_out if sample.main_object is not None]
        results = self._results(self.settings.test, with_object)
        return np.array(
            [calibration.true_class_iou(np.array(o.true_class_box), o.sample) for o, _ in results]
        )

    def _calibrate(self) -> Results:
        test, began = self.settings.test, time.monotonic()
        results = self._results(test, self.held_out)
        if test.merge == "greedy" and test.merge_threshold is None:
            test = test.model_copy(update={"merge_threshold": calibration.fit_merge_threshold(results)})
            self._amend(test=test)
            results = self._results(test, self.held_out)
        self._fit_scores(test, results)
        pipeline = Pipeline([self.network], test)
        results = [
            (replace(outcome, guesses=pipeline.guesses(answer)), answer) for outcome, answer in results
        ]
        # `predict -c` may choose the other preset. Under a time limit it keeps its start's calibration.
        if pipeline.voting and self.budget.left > 10 * (time.monotonic() - began) + 30:
            other = test.model_copy(update=dict.fromkeys(("mirror", "second_look"), not test.second_look))
            step = max(int(len(self.held_out) / _OTHER_PRESET_IMAGES / self.settings.train.effort), 1) if other.second_look else 1
            self._fit_scores(other, self._results(other, self.held_out[::step]))
        return results

    def _fit_scores(self, test: TestSettings, results: Results) -> None:
        about = self.model.description
        key = "second_look_calibration" if test.second_look and about.head == "vote" else "calibration"
        self._amend(**{key: calibration.fit_calibration(results, about, getattr(about, key))})

    def _amend(self, **changes: object) -> None:
        self.model = replace(self.model, description=self.model.description.model_copy(update=changes))
        self.network.about = self.model.description

    def _checkpoint(self) -> None:
        extra = {"data": self.data_identity, "state": asdict(self.loop.state)}
        self._save(self.folder.last, prefixed(self.loop.optimizer_arrays(), "optimizer"), extra)
        self.folder.log(self.loop.state.history)

    def _save(self, path: Path, arrays: dict[str, np.ndarray], extra: dict[str, Any]) -> None:
        weights = {**self.model.weights, **weights_of(self.layers), **arrays}
        save_model(replace(self.model, weights=weights, extra=extra), path)
