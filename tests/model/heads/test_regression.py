import numpy as np
import pytest

import vggloc
from vggloc.model.heads.regression import training
from vggloc.model.saved import load_model
from vggloc.runs.run_folder import RunFolder


@pytest.fixture
def train(shapes, tiny, tmp_path_factory):
    """The weights after the last step, whatever the held-out images made of them."""

    def weights(recipe, **settings):
        settings = tiny | {"lr": 1e-4, "validations": 1, "mirror": False} | settings
        run = vggloc.train(shapes, tmp_path_factory.mktemp("run") / "run", recipe, settings).folder
        return dict(load_model(RunFolder(run).last).weights)

    return weights


def by_class(weights):
    return weights["head.box.weight"].reshape(3, 4, -1)


def test_with_a_shared_start_pcr_trains_as_scr_and_then_each_class_by_itself(train):
    scr, shared = train("scr-quick"), train("pcr-quick", shared_start=0.99)
    for rows in by_class(shared):
        np.testing.assert_allclose(rows, scr["head.box.weight"], atol=1e-6)
    np.testing.assert_allclose(shared["head.fc6.weight"], scr["head.fc6.weight"], atol=1e-6)
    first, second, _ = by_class(train("pcr-quick", shared_start=0.5))
    assert np.abs(first - second).max() > 1e-6


def test_a_step_is_that_of_plain_sgd_on_boxes_in_the_loss_s_units(train, monkeypatch):
    settings = {"batch_size": 16, "steps": 3, "lr": 1e-3}
    ours, units = train("scr-quick", **settings), 4
    start, loss = training._random_last_layer, training.euclidean_loss
    monkeypatch.setattr(
        training, "_random_last_layer", lambda *given: {k: units * v for k, v in start(*given).items()}
    )
    monkeypatch.setattr(
        training, "euclidean_loss", lambda out, codes, labels: loss(out, units * codes, labels)
    )
    monkeypatch.setattr(training.RegressionTask, "outputs", training.CropTask.outputs)
    plain, unmoved = train("scr-quick", **settings), train("scr-quick", **settings | {"lr": 1e-12})
    np.testing.assert_allclose(units * ours["head.box.weight"], plain["head.box.weight"], atol=1e-5)
    moved = np.abs(plain["head.fc7.weight"] - unmoved["head.fc7.weight"]).max()
    assert np.abs(ours["head.fc7.weight"] - plain["head.fc7.weight"]).max() < moved / 100


def test_shrunken_boxes_are_stretched_back_but_none_is_shrunk_or_blown_up():
    predicted = np.array([[0, 0, 0, 1], [1, 1, 1, 1]], float)
    gain, offset = training.gain_and_offset(predicted, np.array([[1, 0, 0, 2], [2.2, 0.5, 9, 4]]))
    assert gain == pytest.approx([1.2, 1, 1.5, 1])
    assert offset == pytest.approx([1, -0.25, 3.75, 2])
