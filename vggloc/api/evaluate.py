"""`evaluate`: scoring a model, or another system's predictions, on labelled data."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from vggloc.api.datasets import usable_dataset
from vggloc.api.loading import Models, models_and_settings
from vggloc.config import Overrides, TestSettings
from vggloc.core.boxes import Box
from vggloc.core.errors import InputError
from vggloc.data import leaks
from vggloc.data.baseline import mean_box
from vggloc.data.dataset import Dataset, Sample
from vggloc.data.formats.blacklist import without_blacklisted
from vggloc.data.loading import DataPaths, survey_dataset
from vggloc.data.splits import scoring_split, training_split
from vggloc.evaluation.class_scoring import score_classes
from vggloc.evaluation.coco_ap import coco_ap
from vggloc.evaluation.evaluation import Evaluation
from vggloc.evaluation.outcomes import Outcome, read_outcomes
from vggloc.evaluation.published import Setup, published_error
from vggloc.evaluation.scoring import score
from vggloc.inference.classifier import Classifier
from vggloc.inference.localizer import Localizer
from vggloc.inference.protocols import PROTOCOLS, class_probabilities, outcomes_of
from vggloc.model.heads.head import BoxHead
from vggloc.model.model import Model
from vggloc.model.tensors import part
from vggloc.report.html.page import check_report_destination, write_report
from vggloc.runs.finding import runs_newest_first
from vggloc.runs.run_folder import RunFolder
from vggloc.runtime.runtime import Runtime
from vggloc.system.distributed import on_main

logger = logging.getLogger(__name__)

PAPER_HEADS, CLASSIFY = ("scr", "pcr"), "classify"


def evaluate(
    data: DataPaths | None = None,
    model: Localizer | Classifier | Models = None,
    *,
    split: str | None = None,
    protocol: str | None = None,
    recipe: str | Path | None = None,
    overrides: Overrides = (),
    backbone: str | None = None,
    images: str | Path | None = None,
    skip_unreadable: bool = False,
    predictions: str | Path | None = None,
    ids: str | Path | None = None,
    kit_rule: bool = False,
    blacklist: str | Path | None = None,
    include_trained: bool = False,
    report: str | Path | None = None,
    device: str | None = None,
    precision: str | None = None,
) -> Evaluation:
    """Score by both protocols, or by the one named. `scr` and `pcr` mean both, for a head of that kind.

    `classify` scores the classes alone, as is done anyway for a model that finds no boxes.
    With no model it takes the shipped one, or the newest run if there is no data or a head is named.
    With no data it takes the run's.
    """
    protocol, known = protocol and protocol.lower(), (*PROTOCOLS, *PAPER_HEADS, CLASSIFY)
    if protocol not in (None, *known):
        raise InputError(f"protocol {protocol!r} is not one of {', '.join(known)}")
    if report:
        check_report_destination(Path(report))
    if predictions:
        if model or not data or protocol == CLASSIFY:
            raise InputError(
                "--predictions needs DATA, and cannot be combined with --model or --protocol classify"
            )
        test = _TestSet.of(data, usable_dataset(data, images, skip_unreadable), split, blacklist, kit_rule)
        evaluation = _score_file(Path(predictions), test, Path(ids) if ids else None)
    else:
        head = protocol if protocol in PAPER_HEADS else None
        model = model or (newest_run(head) if head or not data else None)
        if isinstance(model, Localizer | Classifier):
            loaded, models, settings, runtime = model, model.models, model.settings, model.runtime
        else:
            models, settings = models_and_settings(model, recipe, overrides, backbone)
            loaded, runtime = None, Runtime(device, precision, bulk=True)
        if other := next((each for each in models if head not in (None, each.head.kind)), None):
            raise InputError(
                f"{other.name} has the {other.head.title()}, so it cannot be scored with --protocol {head}"
            )
        data, images = (data, images) if data else _data_of(models[0])
        classifies = protocol == CLASSIFY or isinstance(model, Classifier)
        classifies |= not protocol and not isinstance(models[0].head, BoxHead)
        dataset = usable_dataset(data, images, skip_unreadable, needs_boxes=not classifies)
        test = _TestSet.of(data, dataset, split, blacklist, kit_rule)
        samples, fair = (test.samples, models) if include_trained else _fair_test(test, models)
        kind = Classifier if classifies else Localizer
        if not isinstance(loaded, kind) or fair is not models:
            loaded = kind(fair, settings, runtime)
        evaluation = _score_model(loaded, test, samples, None if head else protocol)
    if report:
        write_evaluation_report(evaluation, Path(report))
    return evaluation


@on_main
def write_evaluation_report(evaluation: Evaluation, path: Path) -> None:
    """With the training curves, if the model is a run folder."""
    run = RunFolder(Path(evaluation.model))
    write_report(evaluation, path, run.history() if run.exists() else ())


@dataclass(frozen=True)
class _TestSet:
    name: str
    dataset: Dataset
    split: str
    samples: list[Sample]
    kit_rule: bool

    @staticmethod
    def of(
        data: DataPaths, dataset: Dataset, split: str | None, blacklist: str | Path | None, kit_rule: bool
    ) -> "_TestSet":
        split, samples = scoring_split(dataset, split)
        name = os.fspath(data) if isinstance(data, str | os.PathLike) else " ".join(map(str, data))
        samples = without_blacklisted(samples, blacklist) if blacklist else samples
        return _TestSet(name, dataset, split, samples, kit_rule)

    def evaluation(self, model: str, outcomes: dict[str, list[Outcome]], own_mean: Box | None) -> Evaluation:
        """The baseline is the training split's mean box, else the model's, else that of the scored images."""
        classes, name = self.dataset.classes, training_split(self.dataset)
        training = self.dataset.splits[name] if name and name != self.split else []
        if any(sample.main_object is not None for sample in training):
            baseline = mean_box(training)
        else:
            baseline = own_mean or mean_box(self.dataset.splits[self.split])
        scores = {key: score(each, classes, baseline, self.kit_rule) for key, each in outcomes.items()}
        coco = coco_ap(outcomes["dense"], classes) if "dense" in outcomes else None
        return Evaluation(model, self.name, self.split, classes, outcomes, scores, coco=coco)


def _score_file(file: Path, test: _TestSet, ids: Path | None) -> Evaluation:
    dataset, kept = test.dataset, set(test.samples)
    ids = ids or (
        dataset.source if dataset.source.suffix.lower() == ".json" and dataset.format == "coco" else None
    )
    outcomes = read_outcomes(file, dataset.splits[test.split], dataset.classes, ids)
    return test.evaluation(str(file), {"dense": [each for each in outcomes if each.sample in kept]}, None)


def _score_model(
    loaded: Localizer | Classifier, test: _TestSet, samples: list[Sample], protocol: str | None
) -> Evaluation:
    name, dataset = " + ".join(each.name for each in loaded.models), test.dataset
    logger.info(
        f"Scoring {name} on {len(samples):,} images of {test.name} ({test.split}), "
        f"on the {loaded.runtime.device.upper()}"
    )
    outcomes: dict[str, list[Outcome]] = {}
    classification = None
    if isinstance(loaded, Classifier):
        training = dataset.splits.get(training_split(dataset) or "", samples)
        probabilities = class_probabilities(loaded, samples)
        classification = score_classes(samples, probabilities, dataset.classes, loaded.classes, training)
    else:
        wanted = [each for each in PROTOCOLS if protocol in (None, each)]
        outcomes = {each: outcomes_of(loaded.pipeline, each, samples, dataset.classes) for each in wanted}
    evaluation = test.evaluation(name, outcomes, loaded.models[0].metadata.mean_box)
    setups = [_setup_of(each, loaded.settings) for each in loaded.models]
    return replace(
        evaluation,
        left_out=len(test.samples) - len(samples),
        classification=classification,
        published={each: figure for each in outcomes if (figure := published_error(each, setups))},
    )


def _setup_of(model: Model, settings: TestSettings) -> Setup:
    metadata, has_tuned_convolutions = model.metadata, bool(part(model.weights, "trunk"))
    return Setup(model.head.kind, has_tuned_convolutions, metadata.scale, metadata.scales_under(settings))


def _fair_test(test: _TestSet, models: Sequence[Model]) -> tuple[list[Sample], Sequence[Model]]:
    """The images that the models never saw. Failing those, their held-out ones, before they learned them."""
    trained = {key for model in models for key in model.metadata.trained_on}
    validated = {key for model in models for key in model.metadata.validated_on}
    others = test.dataset.distinct_samples
    for model in models:
        with suppress(InputError):  # its data may have gone
            sources, images = _data_of(model)
            if sources != [test.dataset.source]:
                others += survey_dataset(sources, images, needs_boxes=False).distinct_samples
    samples, held_out = leaks.unseen(test.samples, trained, validated, others)
    if held_out and not samples:
        earlier = [model.before_refit() for model in models]
        learned = {key for model in earlier for key in model.metadata.trained_on}
        if not (samples := [each for each in held_out if leaks.fingerprint(each.path) not in learned]):
            raise leaks.all_seen_error(len(test.samples))
        note = "scoring only the images that training held out, which helped to choose the weights"
        if any(before is not model for before, model in zip(earlier, models, strict=True)):
            models, note = (
                earlier,
                f"{note}. The figures are for the model as it was before it trained on them too",
            )
        logger.warning(note)
    if len(samples) < len(test.samples):
        logger.info(f"Leaving out {len(test.samples) - len(samples):,} images that the model trained on")
    return samples, models


def newest_run(head: str | None = None) -> Path:
    for run in runs_newest_first():
        if run.best.exists() and head in (None, run.settings().head.kind):
            logger.info(f"Using the newest {f'{head.upper()} ' if head else ''}run: {run.path}")
            return run.path
    advice = f"vggloc train DATA -c {head}-quick" if head else "vggloc train DATA"
    raise InputError(
        f"found no {head.upper() if head else 'finished'} run in the folder `runs`: "
        f"name one with --model, or train one with `{advice}`"
    )


def _data_of(model: Model) -> tuple[list[Path], Path | None]:
    path = model.path or Path(model.name)
    run = RunFolder(path.parent if path.is_file() else path)
    if not run.exists():
        raise InputError(f"{model.name}: not a run folder, so name the DATA to score it on")
    return run.data()
