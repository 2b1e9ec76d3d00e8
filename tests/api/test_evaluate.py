import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import vggloc
from vggloc.core.errors import InputError

TOOLS = Path(__file__).parents[2] / "tools"
FIGURES = {"images", "accuracy_50", "accuracy_75", "mean_iou", "mean_box_accuracy_50"}


@pytest.mark.parametrize("recipe", ["default", "scr-fc", "pcr-all"])
def test_json_gives_both_protocols(recipe, shapes, tiny_runs, cli):
    status, out, _ = cli("eval", shapes, "--model", tiny_runs[recipe], "--json")
    figures = json.loads(out)
    assert status == 0
    assert set(figures["gt-class"]) >= FIGURES
    assert set(figures["dense"]) >= FIGURES | {"top1_error", "top5_error"}
    assert figures["dense"]["top5_error"] == pytest.approx(1 - figures["dense"]["accuracy_50"])  # 3 classes
    assert figures["dense"]["localization_error"] == pytest.approx(figures["dense"]["top5_error"])
    published = {"default": None, "scr-fc": 0.364, "pcr-all": 0.331}[recipe]
    assert figures["gt-class"].get("published", {}).get("error") == published


@pytest.mark.parametrize(
    ("recipe", "preset"), [("default", None), ("default", "accurate"), ("pcr-all", None)]
)
def test_the_dense_protocol_sees_what_predict_does(recipe, preset, shapes, tiny_runs):
    localizer = vggloc.load(tiny_runs[recipe], preset)
    for outcome in vggloc.evaluate(shapes, localizer, protocol="dense").outcomes["dense"]:
        assert outcome.guesses == localizer.predict(outcome.sample.path).guesses


def test_a_head_protocol_takes_the_newest_run_with_that_head(tiny_runs, cli, monkeypatch):
    monkeypatch.chdir(tiny_runs["pcr-fc"].parents[1])
    status, out, err = cli("eval", "--protocol", "pcr", "--json")
    assert (status, json.loads(out)["model"]) == (0, os.path.join("runs", "pcr-fc"))  # noqa: PTH118
    assert "pcr-fc" in err
    assert {"gt-class", "dense"} <= set(json.loads(out))


def test_the_other_head_is_refused(shapes, tiny_runs, cli):
    status, _, err = cli("eval", shapes, "--model", tiny_runs["scr-fc"], "--protocol", "pcr")
    assert (status, "has the SCR head" in err) == (2, True)


def test_with_no_run_the_message_says_how_to_get_one(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, err = cli("eval", "--protocol", "pcr")
    assert (status, "vggloc train" in err) == (2, True)


def test_images_that_the_model_trained_on_are_left_out(shapes, tiny_runs):
    before_refit = vggloc.evaluate(shapes, tiny_runs["default"], split="train", protocol="dense")
    held_out = vggloc.evaluate(
        shapes, tiny_runs["default"] / "last.safetensors", split="train", protocol="dense"
    )
    assert (held_out.left_out, held_out.scores["dense"].images) == (20, 4)
    assert before_refit.scores["dense"].mean_iou == held_out.scores["dense"].mean_iou
    everything = vggloc.evaluate(shapes, tiny_runs["default"], split="train", include_trained=True)
    assert (everything.left_out, everything.scores["dense"].images) == (0, 24)


def test_a_predictions_file_scores_as_its_model_does(shapes, tiny_runs, cli, tmp_path):
    (tmp_path / "p.jsonl").write_text(
        cli("predict", shapes / "images", "--model", tiny_runs["default"], "--json")[1]
    )
    from_file = vggloc.evaluate(shapes, predictions=tmp_path / "p.jsonl").scores["dense"]
    direct = vggloc.evaluate(shapes, tiny_runs["default"]).scores["dense"]
    assert from_file.mean_iou == pytest.approx(direct.mean_iou, abs=1e-3)
    assert from_file.top1_error == direct.top1_error


def test_only_test_settings_apply_to_a_trained_model(tiny_runs):
    with pytest.raises(InputError, match="train.lr is a training setting"):
        vggloc.load(tiny_runs["default"], overrides=["lr=1"])


def test_the_three_scripts_work_as_typed(tiny, tmp_path):
    def script(name, *arguments):
        done = subprocess.run(
            [sys.executable, TOOLS / name, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    script(
        "train_loc.py",
        *(f"-o{key}={value}" for key, value in tiny.items()),
        "-omax_images=12",
        "--time-limit=15",
    )
    (run,) = (tmp_path / "runs").glob("*/settings.yaml")
    assert {"  kind: pcr", "  layers: all"} <= set(run.read_text().splitlines())
    assert {"gt-class", "dense", "33.1%", "29.5%"} <= set(script("eval_loc.py", "--protocol", "pcr").split())
    sheet = tmp_path / script("visualize.py").strip()
    assert len(list(sheet.parent.glob("*.jpg"))) == 24 + 1


def test_summary_describes_vgg16_unless_told(cli):
    assert "138,357,544" in cli("summary")[1]
    assert "143,667,240" in cli("summary", "vgg19")[1]
    assert json.loads(cli("summary", "-c", "pcr-fc", "--json")[1])["layers"][-1]["shape"] == [4000, 1, 1]
