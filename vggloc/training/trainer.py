"""What every run of the loop needs: its views, its state from a checkpoint, validation and saving."""

import logging
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import cast

import numpy as np

from vggloc.config import Settings, changed
from vggloc.data.dataset import Sample
from vggloc.data.training_view import TrainingView
from vggloc.inference.compiling import Extractor
from vggloc.model.compiled import CompiledModel
from vggloc.model.heads.head import LoopHead, TaskInputs
from vggloc.model.heads.task import ClassTask
from vggloc.model.model import Model
from vggloc.model.tensors import part, prefixed
from vggloc.runs.run_folder import RunFolder
from vggloc.runtime.runtime import Networks, Runtime, run_in_paddle
from vggloc.system.distributed import map_distributed
from vggloc.system.framework import paddle, use_device
from vggloc.system.threads import map_ahead
from vggloc.training.data import TrainingData
from vggloc.training.feature_cache import FeatureCache
from vggloc.training.loop import Loop, State, Validation
from vggloc.training.plan import Budget, plan_for
from vggloc.training.selection import Selection
from vggloc.training.view_features import prepare_views

logger = logging.getLogger(__name__)

_FEATURES_SHARE = 0.5  # of a time limit


class Trainer(ABC):
    """`model` has the metadata and whatever the loop does not train. The rest is in the task's layers."""

    def __init__(
        self,
        model: Model,
        settings: Settings,
        data: TrainingData,
        folder: RunFolder,
        runtime: Runtime,
        budget: Budget,
    ) -> None:
        self.model, self.data = model, data
        self.folder, self.runtime, self.budget = folder, runtime, budget
        self.head = cast(LoopHead, model.head)
        self.plan = plan_for(settings, len(data.samples), self.head.variety(settings))
        self.settings = changed(settings, {"train.batch_size": self.plan.batch_size})
        self.cache = FeatureCache(Extractor(model.backbone, runtime), settings.data.cache_gb)

    def prepare(self, start: Model | None) -> None:
        """Compute the features, and set up the loop. `start` is a checkpoint, or the model to go on from."""
        use_device(self.runtime.device)
        samples, seed = self.data.samples, self.settings.train.seed
        checkpoint = start if start and start.path == self.folder.last else None
        state = _state_of(checkpoint) if checkpoint else State(views=self.plan.views * len(samples))
        self.views = prepare_views(
            samples,
            state.views,
            self._view_of,
            self.cache,
            seed=seed,
            seconds=np.inf if checkpoint else self.budget.left * _FEATURES_SHARE,
            cached=self._views_to_cache(),
        )
        if len(self.views) < len(samples):
            logger.warning(
                "the time limit leaves room for only %d of %d images", len(self.views), len(samples)
            )
        state.views = len(self.views)
        self._fit_before_loop(checkpoint)
        self.networks = self._networks()
        paddle.seed(seed + 1)
        compiled = CompiledModel(self.model, self.cache, self.networks)
        self.task = self.head.task(TaskInputs(self.settings, compiled, self.views, start))
        self.loop = Loop(self.task, self.settings.train, self.plan, state)
        if checkpoint:
            self.loop.restore_optimizer(part(checkpoint.weights, "optimizer"))

    def run(self) -> None:
        """Afterwards, the folder's best model is the one to keep."""
        plan, state = self.plan, self.loop.state
        logger.info(
            f"Training for up to {plan.steps:,} steps in batches of {plan.batch_size}, "
            f"on {state.views:,} views of the images"
        )
        self.loop.run(
            validate=self._validate,
            keep_best=self._save_best,
            keep_last=self._save_checkpoint,
            seconds=self.budget.left * self._loop_share - 1,
        )
        if state.selection.step < state.step:
            what = f"step {state.selection.step}" if state.selection.step else "the start"
            logger.info("Keeping the weights of %s, which scored better on the held-out images", what)

    @property
    def compiled(self) -> CompiledModel:
        """The model as it now is: the layers that are being trained run in Paddle."""
        live = {name: run_in_paddle(layer) for name, layer in self.task.layers.items()}
        return CompiledModel(self.model, self.cache, ChainMap(live, self.networks))  # type: ignore[arg-type]

    @property
    def _scorable(self) -> list[Sample]:
        return [sample for sample in self.data.held_out if sample.main_object is not None]

    @property
    def _loop_share(self) -> float:
        """Of the time that is left. The rest is for calibration and the report."""
        return 0.92

    def _networks(self) -> Networks:
        return Networks(self.head.networks(self.model, True), self.runtime)

    @abstractmethod
    def _validate(self) -> Validation: ...

    def _fit_before_loop(self, checkpoint: Model | None) -> None:  # noqa: B027
        """Give `model` any weights that the task needs and does not train."""

    def _views_to_cache(self) -> float:
        return np.inf if self.settings.train.layers == "fc" else 0

    def _view_of(self, sample: Sample, number: int) -> TrainingView:
        return self.head.training_view(sample, number, self.model, self.settings)

    def _save_best(self) -> None:
        self.folder.save_best(replace(self.task.trained(self.model), extra=self.data.record))

    def _save_checkpoint(self) -> None:
        model, state = self.task.trained(self.model), self.loop.state
        weights = {**model.weights, **prefixed(self.loop.optimizer_arrays(), "optimizer")}
        extra = self.data.record | {"state": asdict(state)}
        self.folder.save_checkpoint(replace(model, weights=weights, extra=extra), state.history)


class ClassTrainer(Trainer):
    def _validate(self) -> Validation:
        logits_of = partial(cast(ClassTask, self.task).logits, self.compiled.networks)

        def rank_of_true_class(sample: Sample) -> int:
            return np.argsort(-logits_of(sample), kind="stable").tolist().index(sample.main_label)

        def ranks_of(share: Sequence[Sample]) -> list[int]:
            return list(map_ahead(rank_of_true_class, share))

        ranks = np.array(map_distributed(ranks_of, self._scorable))
        if len(ranks):
            logger.info(
                f"Step {self.loop.state.step}, quick check (central crop only), on {len(ranks):,} held-out "
                f"images: top-1 error {np.mean(ranks >= 1):.1%}"
            )
        return Validation("classes", {"val_top1_accuracy": ranks < 1, "val_top5_accuracy": ranks < 5})


def _state_of(checkpoint: Model) -> State:
    state = State(**checkpoint.extra["state"])
    logger.info("Resuming from step %d", state.step)
    return replace(state, selection=Selection(**checkpoint.extra["state"]["selection"]))
