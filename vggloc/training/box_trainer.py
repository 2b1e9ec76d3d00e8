"""Training a localizer: its classifier, its box head, its scores, and last the images that it held out."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vggloc.config import TestSettings
from vggloc.data.training_view import TrainingView
from vggloc.evaluation.outcomes import Outcome
from vggloc.evaluation.verdicts import judge
from vggloc.inference.merging import DEFAULT_THRESHOLD
from vggloc.inference.pipeline import Pipeline
from vggloc.inference.protocols import outcomes_of, run_protocol
from vggloc.model.heads.head import BoxHead, TaskInputs
from vggloc.model.layers import set_weights
from vggloc.model.model import BEFORE_REFIT, Model
from vggloc.model.saved import checksum, load_model
from vggloc.model.tensors import prefixed
from vggloc.system.distributed import all_gather, barrier
from vggloc.training import calibration
from vggloc.training.classifier_fit import MAX_EXAMPLES, fit_classifier
from vggloc.training.loop import Loop, State, Validation
from vggloc.training.novelty_fit import fit_novelty
from vggloc.training.trainer import Trainer
from vggloc.training.view_features import prepare_views

logger = logging.getLogger(__name__)

_REFIT_STEPS, _REFIT_LR = 0.3, 0.4  # as shares of the main loop's


class BoxTrainer(Trainer):
    head: BoxHead

    def finish(self, refit: bool) -> list[Outcome]:
        """Calibrate the best model's scores, and save it again. Returns its outcomes on the held-out images.

        With `refit`, it then learns those images too.
        """
        barrier()  # the main process has saved it
        set_weights(self.task.layers, load_model(self.folder.best).before_refit().weights)
        test, metadata = self.model.metadata.test, self.model.metadata
        pipeline = self._pipeline(test)
        results: calibration.Results = list(
            run_protocol(pipeline, "dense", self.data.held_out, self.data.dataset.classes)
        )
        if test.merge == "greedy" and test.merge_threshold is None:
            test, results = calibration.with_fitted_threshold(test, results)
        fitted = calibration.fit_calibration(results, metadata, pipeline.calibration)
        self.model = self.model.with_metadata(test=test, calibrations={pipeline.calibration_key: fitted})
        pipeline = self._pipeline(test)
        outcomes = [replace(each, guesses=each.guesses and pipeline.guesses(raw)) for each, raw in results]
        ious = [each.iou for each in judge(outcomes, self.data.dataset.classes) if each.iou is not None]
        self._log_figures(f"Kept step {self.loop.state.selection.step}, fully tested", test, np.array(ious))
        self._save_best()
        if refit and self.settings.train.refit != "none" and min(all_gather(self.budget.left)) > 0:
            self._refit_on_holdout()
        return outcomes

    @property
    def _refits_head(self) -> bool:
        return self.head.takes_close_ups and self.settings.train.refit == "all"

    @property
    def _loop_share(self) -> float:
        return super()._loop_share / (1 + 1.5 * _REFIT_STEPS * self._refits_head)

    def _refit_on_holdout(self) -> None:
        """What this replaces is kept too, so that `eval` can still score the held-out images fairly."""
        before, held_out, train = self.task.trained(self.model), self.data.held_out, self.settings.train
        replaced = dict(before.weights if self._refits_head else self.model.weights)
        if not replaced:
            return
        each = max(len(self.views) // len(self.data.samples), 1)
        count = len(held_out) * (each if self._refits_head else min(each, 2))
        added = prepare_views(held_out, count, self._view_of, self.cache, seed=train.seed)
        self._fit_without_loop(added)
        if self._refits_head:
            plan = replace(self.plan, steps=max(round(_REFIT_STEPS * self.loop.state.step), 1))
            logger.info(
                f"Training on the {len(held_out):,} held-out images too, for {plan.steps:,} more steps. "
                "The reported figures are from before these steps"
            )
            compiled = replace(self.compiled, networks=self._networks())
            self.task = self.head.task(TaskInputs(self.settings, compiled, [*self.views, *added], before))
            schedule = {"lr": _REFIT_LR * train.lr, "schedule": "linear", "seed": train.seed + 1}
            loop = Loop(self.task, train.model_copy(update=schedule), plan, State())
            loop.run(
                lambda: Validation("boxes", {"": np.empty(0)}),
                lambda: None,
                lambda: None,
                self.budget.left * 0.8,
            )
        metadata = self.model.metadata
        model = self.model.with_metadata(
            trained_on=tuple(sorted({*metadata.trained_on, *metadata.validated_on}))
        )
        self.model = replace(model, weights={**model.weights, **prefixed(replaced, BEFORE_REFIT)})
        self._save_best()

    def _views_to_cache(self) -> float:
        return max(super()._views_to_cache(), 0 if self.model.metadata.pretrained_outputs else MAX_EXAMPLES)

    def _fit_before_loop(self, checkpoint: Model | None) -> None:
        if checkpoint:
            names = [name for name in checkpoint.weights if name.startswith(("classifier.", "novelty."))]
            self._set_fitted({name: checkpoint.weights[name] for name in names})
        else:
            self._fit_without_loop(())

    def _fit_without_loop(self, added: Sequence[TrainingView]) -> None:
        weights: dict[str, np.ndarray] = {}
        if not self.model.metadata.pretrained_outputs:
            weights |= prefixed(fit_classifier(self.model, self.views, self.cache, added), "classifier")
        if self.head.takes_close_ups and self.model.metadata.test.novelty:
            weights |= prefixed(fit_novelty([*added, *self.views], self.cache), "novelty")
        self._set_fitted(weights)

    def _set_fitted(self, weights: dict[str, np.ndarray]) -> None:
        self.model = replace(self.model, weights=weights, identity=checksum(weights))

    def _validate(self) -> Validation:
        test = self.model.metadata.test
        if not self.head.takes_close_ups:  # one dense view is enough to tell better weights from worse
            test = test.model_copy(update={"scales": test.scales[:1], "mirror": False})
        outcomes = outcomes_of(self._pipeline(test), "dense", self._scorable, self.data.dataset.classes)
        ious = np.array([calibration.true_class_iou(each.true_class_box, each.sample) for each in outcomes])
        quick = "" if self.head.takes_close_ups else ", quick check"
        self._log_figures(f"Step {self.loop.state.step}{quick}", test, ious)
        figures = {"val_mean_iou": ious, "val_accuracy_50": ious > 0.5, "val_accuracy_75": ious > 0.75}
        return Validation("boxes", figures)

    def _log_figures(self, what: str, test: TestSettings, ious: np.ndarray) -> None:
        """With the settings in which a validation and the final test may differ."""
        if not len(ious):
            return
        how = []
        if scales := self.head.scales(self.model, test):
            how += [f"Q = {' and '.join(map(str, scales))}", "with flips" if test.mirror else "no flips"]
        if test.merge == "greedy":
            how.append(f"merge threshold {test.merge_threshold or DEFAULT_THRESHOLD:g}")
        settings = f" ({', '.join(how)})" if how else ""
        logger.info(
            f"{what}{settings}, on {len(ious):,} held-out images: mean IoU {ious.mean():.3f}, "
            f"localization accuracy {np.mean(ious > 0.5):.1%} ({np.mean(ious > 0.75):.1%} at IoU > 0.75)"
        )

    def _pipeline(self, test: TestSettings) -> Pipeline:
        return Pipeline([self.compiled], test, self.runtime.is_exact)
