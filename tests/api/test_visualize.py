import numpy as np
import pytest
from PIL import Image

import vggloc
from vggloc.report.pictures import sheets
from vggloc.report.pictures.drawing import GAP


@pytest.mark.parametrize("recipe", ["pcr-fc", "default"])
def test_the_windows_merge_into_the_box_that_was_scored(recipe, shapes, tiny_runs, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(sheets, "write_images", lambda pictures, _: drawn.extend(pictures))
    evaluation = vggloc.evaluate(shapes, tiny_runs[recipe], protocol="dense")
    assert vggloc.visualize(evaluation, tmp_path, 1, "best", windows_of=tiny_runs[recipe]).exists()
    ((sample, (windows, merged)),) = drawn
    best = max(evaluation.scores["dense"].verdicts, key=lambda verdict: verdict.answer_iou)
    assert sample is best.outcome.sample and len(windows.marks) > 1
    assert np.allclose(merged.marks[-1].box, best.outcome.answer_box, atol=0.5)


def test_the_command_draws_two_panels_for_each_image(shapes, tiny_runs, cli, tmp_path):
    arguments = "--model", tiny_runs["scr-fc"], "--windows", "--count", 2, "--out", tmp_path
    assert cli("visualize", shapes, *arguments)[:2] == (0, f"{tmp_path / 'sheet.jpg'}\n")
    first, _ = tmp_path.glob("test-*.jpg")
    with Image.open(first) as picture, Image.open(shapes / "images" / first.name) as photo:
        assert picture.width == 2 * photo.width + GAP
