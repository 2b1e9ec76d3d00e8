"""A training run from its data to its report."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vggloc.config import Settings, changed, load_settings, recipe_names
from vggloc.data import splits
from vggloc.data.dataset import Dataset
from vggloc.evaluation.class_scoring import score_classes
from vggloc.evaluation.evaluation import Evaluation
from vggloc.evaluation.scoring import score
from vggloc.inference.classifier import Classifier
from vggloc.inference.compiling import Extractor
from vggloc.inference.protocols import class_probabilities
from vggloc.model.compiled import CompiledModel
from vggloc.model.heads.head import BoxHead, FittedHead
from vggloc.model.model import Model
from vggloc.model.saved import load_model
from vggloc.runs.run_folder import RunFolder
from vggloc.runtime.runtime import Networks, Runtime
from vggloc.system.distributed import barrier
from vggloc.training.data import TrainingData, choose_data, resumed_data
from vggloc.training.diagnosis import backbone_note, one_box_note, time_limit_note
from vggloc.training.feature_cache import FeatureCache
from vggloc.training.plan import Budget
from vggloc.training.start import new_model, starting_point

logger = logging.getLogger(__name__)

_FIRST_STAGE_SHARE = 0.3  # of a time limit


@dataclass(frozen=True)
class Run:
    """A finished run. It serves as a model, for `load`, `predict` and `evaluate`."""

    folder: Path
    held_out: Evaluation | None  # None if no image could be held out
    notes: tuple[str, ...] = ()  # what the user should know before relying on the model

    def __fspath__(self) -> str:
        return str(self.folder)


@dataclass(frozen=True)
class Job:
    sources: Sequence[Path]
    images: Path | None
    dataset: Dataset
    runtime: Runtime
    resume: bool

    def run(
        self, settings: Settings, folder: RunFolder, budget: Budget, data: TrainingData | None = None
    ) -> Run:
        """`data` is given for a first stage, which shares its run's split."""
        with folder.claimed(self.resume):
            # Whatever can refuse the run comes before the first write.
            saved = folder.latest_model() if self.resume else None
            data = data or (resumed_data(self.dataset, settings, saved) if saved else None)
            start: Model | None
            if data and saved and saved.path == folder.last:
                test = saved.head.test_settings(settings, saved.backbone, data.samples)
                model, start = replace(saved, weights={}).with_metadata(test=test), saved
                folder.describe(settings, self.dataset.classes, self.sources, self.images)
            else:
                model, start, data = self._begin(settings, folder, budget, data)
            logger.info(
                f"Training the {model.head.title()} on {model.backbone.kind} in {folder.path}, on the "
                f"{self.runtime.device.upper()}: {len(data.samples):,} images, "
                f"{len(self.dataset.classes):,} classes, {len(data.held_out):,} held out"
            )
            run = self._fit(model, start, settings, data, folder, budget)
            folder.write_reports(run.held_out)
            barrier()  # another process may go on from this model
            return run

    def _begin(
        self, settings: Settings, folder: RunFolder, budget: Budget, data: TrainingData | None
    ) -> tuple[Model, Model | None, TrainingData]:
        pool, from_start = splits.training_samples(self.dataset), settings
        if settings.train.start in recipe_names():
            data = data or choose_data(self.dataset, settings, None)
            folder.describe(settings, self.dataset.classes, self.sources, self.images)
            first = load_settings(settings.train.start, {"seed": settings.train.seed})
            first = first.model_copy(update={"network": settings.network, "data": settings.data})
            stage = self.run(first, folder.first_stage, Budget(budget.left * _FIRST_STAGE_SHARE), data)
            from_start = changed(settings, {"train.start": str(stage.folder)})
        backbone, start = starting_point(from_start, pool)
        data = data or choose_data(self.dataset, settings, start)
        model = new_model(settings, data, backbone, start)
        settings = changed(settings, {"network.backbone": backbone.kind})
        folder.describe(settings, self.dataset.classes, self.sources, self.images)
        return model, start, data

    def _fit(
        self,
        model: Model,
        start: Model | None,
        settings: Settings,
        data: TrainingData,
        folder: RunFolder,
        budget: Budget,
    ) -> Run:
        """Leaves the best model in the folder."""
        classes, head, outcomes, notes = self.dataset.classes, model.head, None, []
        if isinstance(head, FittedHead):
            cache = FeatureCache(Extractor(model.backbone, self.runtime), settings.data.cache_gb)
            compiled = CompiledModel(model, cache, Networks(head.networks(model, False), self.runtime))
            folder.save_best(
                replace(model, weights=head.fit(compiled, settings, data.samples), extra=data.record)
            )
        else:
            # Paddle takes seconds to import, so mistakes in the data are reported first.
            from vggloc.training.box_trainer import BoxTrainer
            from vggloc.training.trainer import ClassTrainer

            kind = BoxTrainer if isinstance(head, BoxHead) else ClassTrainer
            trainer = kind(model, settings, data, folder, self.runtime, budget)
            trainer.prepare(start)
            trainer.run()
            notes += time_limit_note(trainer.loop.state, trainer.plan)
            if isinstance(trainer, BoxTrainer):
                outcomes = trainer.finish(refit=data.holds_out_training_images)
                notes += one_box_note(outcomes)

        evaluation: Evaluation | None = None
        unscored = Evaluation(str(folder.path), " ".join(map(str, self.sources)), "held out", classes, {}, {})
        if all(sample.main_object is None for sample in data.held_out):
            notes.append("no image was held out, so the model is unchecked and its scores uncalibrated")
        elif outcomes:
            scores = score(outcomes, classes, model.metadata.mean_box)
            notes += backbone_note(model, scores)
            evaluation = replace(unscored, outcomes={"dense": outcomes}, scores={"dense": scores})
        else:
            barrier()
            classifier = Classifier([load_model(folder.best)], settings.test, self.runtime)
            probabilities = class_probabilities(classifier, data.held_out)
            training = splits.training_samples(self.dataset)
            figures = score_classes(data.held_out, probabilities, classes, classifier.classes, training)
            evaluation = replace(unscored, classification=figures)
        for note in notes:
            logger.warning(note)
        return Run(folder.path, evaluation, tuple(notes))
