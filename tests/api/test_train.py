import json
import shutil
import signal

import numpy as np
import pytest
from safetensors.numpy import save_file

import vggloc
from vggloc.core.errors import InputError, VgglocError
from vggloc.data.leaks import fingerprint
from vggloc.data.loading import load_dataset
from vggloc.model.backbones.vgg.backbone import random_vgg
from vggloc.model.saved import load_model
from vggloc.model.tensors import part
from vggloc.runs.run_folder import RunFolder
from vggloc.training import loop


def last_weights(run):
    return load_model(run / "last.safetensors").weights


def test_a_run_folder_explains_itself(tiny_runs):
    run = tiny_runs["pcr-fc"]
    assert {file.name for file in run.iterdir()} >= {
        *("settings.yaml", "classes.txt", "metrics.jsonl", "curves.svg", "report.html"),
        *("best.safetensors", "last.safetensors"),
    }
    assert [entry["step"] for entry in RunFolder(run).history()] == [0, 3, 6]
    assert RunFolder(run).settings().head.kind == "pcr"
    assert last_weights(run)["head.box.weight"].shape[0] == 4 * 3
    assert last_weights(tiny_runs["scr-fc"])["head.box.weight"].shape[0] == 4


def test_every_layer_moves_in_all_layer_training_and_no_convolution_otherwise(shapes, tiny, tmp_path):
    # Without weight decay, only a gradient can move a weight.
    settings = tiny | {"weight_decay": 0, "lr": 1e-4, "steps": 2, "configuration": "D"}
    tuned = vggloc.train(shapes, tmp_path / "all", "pcr-all", settings).folder
    base = load_model(tuned).backbone
    moved = {name: part(last_weights(tuned), name) for name in ("trunk", "head")}
    assert len(moved["trunk"]) == 2 * 13
    for name, value in [*moved["trunk"].items(), *moved["head"].items()]:
        if not name.startswith("box"):
            assert not np.array_equal(value, base.weights[name]), name
    assert all(each.any() for each in part(last_weights(tuned), "optimizer").values())

    frozen = vggloc.train(shapes, tmp_path / "fc", "pcr-fc", settings).folder
    assert not part(last_weights(frozen), "trunk")
    for name, value in random_vgg(base.architecture, 0).weights.items():
        np.testing.assert_array_equal(load_model(frozen).backbone.weights[name], value)
    assert not np.array_equal(last_weights(frozen)["head.fc6.weight"], base.weights["fc6.weight"])


def test_a_tuned_trunk_stays_frozen_when_only_fc_layers_train_on(shapes, tiny, tiny_runs, tmp_path):
    start = tiny_runs["pcr-all"]
    run = vggloc.train(shapes, tmp_path / "run", "pcr-fc", tiny | {"start": str(start), "lr": 1e-4}).folder
    for name, value in part(load_model(start).weights, "trunk").items():
        np.testing.assert_array_equal(last_weights(run)[f"trunk.{name}"], value)


def test_test_images_neither_train_nor_choose_the_model(shapes, tiny_runs):
    metadata, splits = load_model(tiny_runs["default"]).metadata, load_dataset(shapes).splits
    assert len(metadata.validated_on) == 4
    assert {*metadata.trained_on, *metadata.validated_on} == {fingerprint(s.path) for s in splits["train"]}


@pytest.mark.parametrize(
    ("recipe", "refit", "changed"),
    [
        ("default", "all", {"classifier", "head"}),
        ("default", "none", set()),
        ("pcr-fc", "all", {"classifier"}),
    ],
)
def test_the_final_model_learns_the_held_out_images(recipe, refit, changed, shapes, tiny, tmp_path):
    run = vggloc.train(shapes / "train.csv", tmp_path / "run", recipe, tiny | {"refit": refit, "lr": 1e-4})
    final = load_model(run)
    before = final.before_refit()
    assert (len(final.metadata.trained_on), len(before.metadata.trained_on)) == (24 if changed else 20, 20)
    differing = {
        name for name in final.weights if not np.array_equal(final.weights[name], before.weights[name])
    }
    assert {name.split(".")[0] for name in differing} - {"novelty"} == changed


def test_with_no_other_photos_eval_repeats_the_figures_from_before_they_were_learned(
    shapes, tiny, tmp_path, caplog
):
    run = vggloc.train(shapes / "train.csv", tmp_path / "run", None, tiny | {"steps": 30})
    scores = vggloc.evaluate(model=run, protocol="dense").scores["dense"]
    assert "as it was before it trained on them too" in caplog.text
    assert (scores.images, scores.mean_iou) == (
        4,
        pytest.approx(run.held_out.scores["dense"].mean_iou, abs=0.02),
    )


def test_a_poor_vgg_run_suggests_the_other_backbone(shapes, tiny, tmp_path):
    assert "--backbone dinov2" in vggloc.train(shapes, tmp_path / "run", None, tiny).notes[-1]


def test_a_val_split_is_kept_for_scoring_where_there_is_no_test_split(shapes, tiny, tmp_path):
    data = shutil.copytree(shapes, tmp_path / "data")
    (data / "test.csv").rename(data / "val.csv")
    evaluation = vggloc.evaluate(data, vggloc.train(data, tmp_path / "run", None, tiny), protocol="dense")
    assert (evaluation.split, evaluation.left_out, evaluation.scores["dense"].images) == ("val", 0, 9)


@pytest.mark.parametrize("recipe", ["default", "pcr-all"])
def test_an_interrupted_run_resumes_to_the_same_weights(
    recipe, shapes, tiny, tiny_runs, tmp_path, monkeypatch
):
    real_step = loop.Loop._step

    def step(self, rate):
        if self.state.step == 3:
            signal.raise_signal(signal.SIGINT)
        return real_step(self, rate)

    with monkeypatch.context() as patch:
        patch.setattr(loop.Loop, "_step", step)
        with pytest.raises(VgglocError, match="step 4 of 6.*--resume"):
            vggloc.train(shapes, tmp_path / "run", recipe, tiny | {"lr": 1e-4})
    vggloc.train(shapes, tmp_path / "run", resume=True)
    for name, value in last_weights(tiny_runs[recipe]).items():
        np.testing.assert_array_equal(last_weights(tmp_path / "run")[name], value, err_msg=name)
    assert load_model(tmp_path / "run").metadata == load_model(tiny_runs[recipe]).metadata


def test_a_finished_run_can_be_extended_but_not_changed_or_overwritten(shapes, tiny, tiny_runs, tmp_path):
    run = shutil.copytree(tiny_runs["default"], tmp_path / "run")
    before = {file.name: file.read_bytes() for file in run.iterdir()}
    with pytest.raises(InputError, match="not empty.*--resume"):
        vggloc.train(shapes, run, None, tiny)
    with pytest.raises(InputError, match="train.seed was 0"):
        vggloc.train(shapes, run, None, {"seed": 1}, resume=True)
    with RunFolder(run).claimed(resume=True), pytest.raises(InputError, match="another run"):
        vggloc.train(shapes, run, resume=True)
    assert {file.name: file.read_bytes() for file in run.iterdir()} == before
    vggloc.train(shapes, run, None, {"steps": 10}, resume=True)
    assert RunFolder(run).history()[-1]["step"] == 10


def test_a_diverging_run_stops_and_keeps_good_weights(shapes, tiny, tmp_path):
    with pytest.raises(VgglocError, match="(the loss is (nan|inf)|overflowed).*lower learning rate"):
        vggloc.train(shapes, tmp_path / "run", "scr-fc", tiny | {"lr": 1e6, "steps": 40, "validations": 40})
    for file in ("best", "last"):
        weights = load_model(tmp_path / "run" / f"{file}.safetensors").weights
        assert all(np.isfinite(value).all() for value in weights.values())


def test_training_never_hands_back_less_than_its_start(shapes, tiny, tmp_path):
    start = vggloc.train(
        shapes, tmp_path / "start", None, tiny | {"steps": 60, "holdout": 0.4, "refit": "none"}
    )
    ruined = vggloc.train(
        shapes, tmp_path / "ruined", None, tiny | {"start": str(start.folder), "lr": 0.1, "refit": "none"}
    )
    assert RunFolder(ruined.folder).history()[-1]["val_mean_iou"] < start.held_out.scores["dense"].mean_iou
    assert ruined.held_out.scores["dense"].mean_iou == pytest.approx(start.held_out.scores["dense"].mean_iou)


def test_a_time_limit_shortens_the_schedule_and_still_ends_it(shapes, tiny, tmp_path):
    run = vggloc.train(shapes, tmp_path / "run", None, tiny | {"steps": 10**6}, time_limit=4)
    last = RunFolder(run.folder).history()[-1]
    assert 0 < last["step"] < 10**6


def test_one_box_for_every_image_is_called_that(shapes, tiny, tmp_path, caplog):
    settings = tiny | {"lr": 1e-9, "holdout": 0.4, "merge_threshold": 3, "batch_size": 16}
    vggloc.train(shapes, tmp_path / "run", "scr-fc", settings)
    assert "nearly the same box for every image" in caplog.text


def test_a_first_stage_is_trained_when_the_start_is_a_recipe(shapes, tiny, tmp_path):
    run = vggloc.train(shapes, tmp_path / "run", "pcr-all-quick", tiny | {"lr": 1e-5}, time_limit=8).folder
    first, second = RunFolder(run / "start"), RunFolder(run)
    assert first.settings().train.layers == "fc"
    assert load_model(first.path).metadata.validated_on == load_model(run).metadata.validated_on
    assert part(last_weights(second.path), "trunk")


def test_a_model_with_its_own_base_stands_alone(shapes, tiny, tmp_path):
    from tests.model.backbones.test_pretrained import foreign_weights
    from vggloc.model.backbones.vgg.architecture import Architecture

    save_file(foreign_weights(Architecture("B", narrowing=16), "timm")[1], tmp_path / "vgg13.safetensors")
    settings = {"weights": str(tmp_path / "vgg13.safetensors"), "steps": 2, "views": 3}
    run = vggloc.train(shapes, tmp_path / "run", None, settings).folder
    (tmp_path / "vgg13.safetensors").unlink()
    copy = shutil.copy(run / "best.safetensors", tmp_path / "copy.safetensors")
    shutil.rmtree(run)
    assert len(vggloc.load(copy).predict(shapes / "images" / "test-000.jpg").guesses) == 3


@pytest.mark.parametrize("damage", ["image", "setting", "depth", "empty", "missing"])
def test_bad_input_gets_one_message_and_leaves_no_run_folder(damage, shapes, tiny, tmp_path, cli):
    data, settings = shutil.copytree(shapes, tmp_path / "data"), dict(tiny)
    if damage == "image":
        file = data / "images" / "train-005.jpg"
        file.write_bytes(file.read_bytes()[:2000])
    elif damage == "setting":
        settings["stepz"] = 3
    elif damage == "depth":
        settings["weights"] = "hub"
    else:
        shutil.rmtree(data)
        if damage == "empty":
            data.mkdir()
    named = {"image": "train-005.jpg", "setting": "stepz", "depth": "network.weights"}.get(damage, str(data))
    status, out, err = cli(
        "train", data, "--out", tmp_path / "run", *(f"-o{k}={v}" for k, v in settings.items())
    )
    assert (status, out, err.count("error:")) == (2, "", 1)
    assert named in err.partition("error:")[2]
    assert not (tmp_path / "run").exists()


def test_train_ends_with_the_baseline_and_the_next_command(shapes, tiny, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = cli("train", shapes, *(f"-o{key}={value}" for key, value in tiny.items()))
    assert (status, "on the CPU" in err, "mean box" in out) == (0, True, True)
    next_command = next(line for line in out.splitlines() if "vggloc eval" in line).split()
    status, out, _ = cli(*next_command[1:], "--json")
    assert (status, json.loads(out)["dense"]["images"]) == (0, 9)
