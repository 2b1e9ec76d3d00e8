import numpy as np
import pytest
from PIL import Image

from vggloc.config import TestSettings
from vggloc.core.candidates import Candidates
from vggloc.report.pictures import marks
from vggloc.report.pictures.drawing import GAP, draw_panels
from vggloc.report.pictures.windows import window_panels

# Two pairs of like boxes, which merge into 11 10 51 50 (weight 0.8) and 120 21 160 61 (weight 0.4).
CORNERS = np.array([[10.0, 10, 50, 50], [14, 10, 54, 50], [120, 20, 160, 60], [120, 22, 160, 62]])
CANDIDATES = Candidates(CORNERS, np.array([0.6, 0.2, 0.2, 0.2]), np.ones((4, 4)))
ANSWER = marks.Mark((11, 10, 51, 50), "", marks.RIGHT)


def test_the_panels_show_every_window_and_every_merged_box():
    windows, merged = window_panels(CANDIDATES, TestSettings(merge="greedy"), [ANSWER])
    assert (windows.caption, merged.caption) == ("4 candidate boxes", "merged greedily into 2")
    assert [mark.opacity for mark in windows.marks] == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0.6])
    runner_up, answer = merged.marks
    assert answer is ANSWER
    assert (*runner_up.box, runner_up.opacity) == pytest.approx((120, 21, 160, 61, 0.4))


def test_the_merge_follows_the_models_settings():
    strict = TestSettings(merge="greedy", merge_threshold=0.01)
    assert len(window_panels(CANDIDATES, strict, [ANSWER])[1].marks) == 4
    assert window_panels(CANDIDATES, TestSettings(merge="consensus"), [ANSWER])[1].marks == [ANSWER]


def test_only_the_heaviest_of_very_many_candidates_are_drawn():
    drawn = marks.candidate_marks(np.arange(600.0)[:, None] + [0, 0, 9, 9], np.arange(600.0))
    assert [mark.box[0] for mark in drawn] == list(range(100, 600))


def test_panels_stand_side_by_side_and_light_boxes_are_translucent():
    panels = window_panels(CANDIDATES, TestSettings(merge="greedy"), [ANSWER])
    picture = draw_panels(Image.new("RGB", (200, 100)), panels, 200, 100)
    assert picture.width == 400 + GAP
    assert picture.getpixel((10, 30)) == (0, 153, 120)
    assert picture.getpixel((54, 30)) == (0, 85, 67)
    assert picture.getpixel((200 + GAP + 11, 30)) == (0x56, 0xB4, 0xE9)
    assert picture.getpixel((200 + GAP + 54, 30)) == (0, 0, 0)
