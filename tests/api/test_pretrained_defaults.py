"""The real network: the shipped model, and training from it."""

import importlib
import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vggloc
from vggloc.data.loading import load_dataset
from vggloc.data.synthetic import write_shapes
from vggloc.model.saved import load_shipped_model

pytestmark = pytest.mark.usefixtures("hub")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Its folder, scores and sheet. With fewer images than a user gets, since it takes minutes otherwise."""
    folder = tmp_path_factory.mktemp("demo") / "demo"
    with pytest.MonkeyPatch.context() as patch:
        module = importlib.import_module("vggloc.api.demo")
        patch.setattr(module, "write_shapes", partial(write_shapes, train=18, test=18))
        return folder, *vggloc.demo(folder)


def test_the_demo_beats_the_mean_box_by_thirty_points_and_draws(demo):
    _, evaluation, sheet = demo
    scores = evaluation.scores["dense"]
    assert (evaluation.split, scores.images) == ("test", 18)
    assert scores.accuracy_50 > scores.mean_box_accuracy_50 + 0.3
    assert Image.open(sheet).width > 500


def test_the_shipped_model_is_small_and_knows_ilsvrc():
    metadata = load_shipped_model().metadata
    assert load_shipped_model().path.stat().st_size < 5e6
    assert (len(metadata.classes), metadata.classes[0].id, metadata.classes[0].name) == (
        1000,
        "n01440764",
        "tench",
    )
    assert not metadata.test.second_look


def test_predict_needs_no_training(shapes, cli):
    status, out, _ = cli("predict", shapes / "images" / "test-000.jpg", "--json")
    result = json.loads(out)
    assert (status, len({guess["class_id"] for guess in result["guesses"]})) == (0, 5)
    for x0, y0, x1, y1 in (guess["box"] for guess in result["guesses"]):
        assert 0 <= x0 < x1 <= result["width"]
        assert 0 <= y0 < y1 <= result["height"]


def test_the_shipped_model_beats_the_mean_box_on_real_photos_that_it_never_saw(shared_data, tmp_path):
    splits = load_dataset(shared_data / "ilsvrc").splits
    (tmp_path / "rest.txt").write_text("\n".join(sample.path.name for sample in splits["val"][60:]))
    evaluation = vggloc.evaluate(shared_data / "ilsvrc", protocol="dense", blacklist=tmp_path / "rest.txt")
    scores = evaluation.scores["dense"]
    assert (evaluation.left_out, scores.images) == (0, 60)
    assert scores.accuracy_50 > scores.mean_box_accuracy_50 + 0.2
    metadata = load_shipped_model().metadata
    assert {*metadata.trained_on, *metadata.validated_on} >= {sample.path.stem for sample in splits["train"]}


def clutter_alone(sample):
    """The larger strip beside the object, at the image's size."""
    x0, _, x1, _ = sample.boxes[0]
    left, right = (0, x0) if x0 > sample.width - x1 else (x1, sample.width)
    return Image.open(sample.path).resize((sample.width, sample.height), box=(left, 0, right, sample.height))


def test_empty_images_teach_a_model_to_give_no_guess(shapes, tmp_path):
    data = shutil.copytree(shapes, tmp_path / "data")
    splits = load_dataset(data).splits
    with (data / "train.csv").open("a") as labels:
        for number, sample in enumerate(splits["train"][:12]):
            clutter_alone(sample).save(data / "images" / f"empty-{number}.jpg")
            labels.write(f"empty-{number}.jpg,,,,,\n")
    localizer = vggloc.load(vggloc.train(data, tmp_path / "run", None, {"views": 3, "steps": 60}))
    assert np.mean([bool(localizer.predict(each.path, 0.3).guesses) for each in splits["test"]]) > 0.7
    assert (
        np.mean([bool(localizer.predict(clutter_alone(each), 0.3).guesses) for each in splits["test"]]) < 0.3
    )


def test_with_no_empty_image_in_training_other_photos_still_score_low(demo):
    folder, evaluation, _ = demo
    localizer = vggloc.load(folder / "run")
    own = [outcome.guesses[0].score for outcome in evaluation.outcomes["dense"]]
    example = Path(__file__).parents[2] / "docs" / "example.jpg"
    others = [
        localizer.predict(each).guesses[0].score for each in (example, np.zeros((300, 400, 3), np.uint8))
    ]
    assert np.median(own) > 0.5 > 0.2 > max(others)
