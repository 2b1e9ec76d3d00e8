from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor

from vggloc.core.errors import InputError
from vggloc.core.results import Guess, Prediction
from vggloc.media.images import DecodedImage
from vggloc.report.pictures import fonts, marks, sheets
from vggloc.report.pictures.drawing import draw_prediction, text_tag
from vggloc.report.pictures.image_files import UniqueNames, safe_name

BLUE = ImageColor.getrgb(marks.RIGHT)


def prediction(label="cat", box=(40, 60, 160, 180)):
    return Prediction("", 200, 200, (Guess(label, 0, 0.9, box), Guess("dog", 1, 0.1, (0, 100, 20, 200))))


def test_the_best_box_is_drawn_on_a_copy():
    pixels = np.zeros((200, 200, 3), np.uint8)
    drawn = draw_prediction(pixels, prediction())
    assert [drawn.getpixel(point) for point in [(40, 120), (100, 180), (100, 120)]] == [BLUE, BLUE, (0, 0, 0)]
    assert (
        drawn.getpixel((0, 150))
        == (0, 0, 0)
        != draw_prediction(pixels, prediction(), top=2).getpixel((0, 150))
    )
    assert not pixels.any()


def test_boxes_follow_a_photo_that_was_decoded_small():
    assert (
        draw_prediction(DecodedImage(np.zeros((100, 100, 3), np.uint8), 200, 200), prediction()).getpixel(
            (20, 60)
        )
        == BLUE
    )


@pytest.mark.parametrize("box", [(-50, -50, 900, 900), (90, 90, 10, 10), (float("nan"),) * 4])
@pytest.mark.parametrize("side", [1, 200])
def test_odd_boxes_and_labels_are_drawn_all_the_same(box, side):
    assert np.any(draw_prediction(Image.new("RGB", (side, side)), prediction("a\n\x00" * 999, box)))


def test_chinese_labels_are_drawn_with_their_own_characters():
    if fonts.font_for("猫", 20) is fonts.font_for("cat", 20):
        pytest.skip("no Chinese font is installed")
    assert text_tag("猫", 20, 100, "white").tobytes() != text_tag("狗", 20, 100, "white").tobytes()


def test_a_missing_font_is_reported(monkeypatch, caplog):
    monkeypatch.setattr(fonts, "SYSTEM_FONTS", ("no such font.ttf",))
    fonts._warn_once.cache_clear()
    text_tag("猫", 20, 100, "white")
    assert "Noto Sans CJK" in caplog.text


def test_an_outcome_shows_label_score_and_iou(evaluation):
    result = evaluation(["cat"], 4)
    verdict = result.scores["dense"].verdicts[2]
    truth, answer = marks.outcome_marks(verdict.outcome, verdict, result.classes)
    assert (truth.text, answer.text, answer.colour) == ("cat", "cat 0.50, IoU 0.75", marks.RIGHT)


def test_a_sheet_keeps_the_order_given(evaluation, tmp_path):
    result = evaluation(["cat"], 4)
    sheets.write_sheet(
        sheets.outcome_pictures(result.outcomes["dense"][::-3], result.classes), tmp_path / "sheet.png"
    )
    with Image.open(tmp_path / "sheet.png") as sheet:
        left, right = (
            (half == BLUE).all(axis=2).any() for half in np.array_split(np.array(sheet), 2, axis=1)
        )
    assert left and not right


def test_a_sheet_goes_on_past_a_photo_that_has_gone(evaluation, tmp_path, caplog):
    result = evaluation(["cat"], 1)
    sample = result.outcomes["dense"][0].sample
    sheets.write_label_sheet(
        [replace(sample, path=tmp_path / "gone.jpg"), sample], result.classes, tmp_path / "s.png"
    )
    with Image.open(tmp_path / "s.png") as sheet:
        assert (np.array(sheet) == ImageColor.getrgb(marks.TRUE)).all(axis=2).any()
    assert "gone.jpg" in caplog.text


def test_single_images_neither_collide_nor_replace_photos(evaluation, tmp_path):
    result = evaluation(["cat"], 2)
    outcomes = result.outcomes["dense"]
    pictures = sheets.outcome_pictures(outcomes, result.classes)
    files = sheets.write_images(pictures, tmp_path / "drawn")
    assert [file.name for file in files if file.exists()] == ["a&b.jpg", "a&b-2.jpg"]
    files[0].write_text("mine")
    assert sheets.write_images(pictures, tmp_path / "drawn")[1] == files[1]
    assert files[0].read_text() == "mine"
    with pytest.raises(InputError, match="not a sheet that vggloc wrote"):
        sheets.write_sheet(pictures, outcomes[0].sample.path)


@pytest.mark.parametrize(
    ("text", "name"),
    [("..", "__"), ("../x", "_._x"), ("C:\\x", "C__x"), ("NUL", "_NUL"), ("", "_"), ("猫" * 99, "猫" * 53)],
)
def test_a_name_stays_inside_its_folder(text, name):
    assert safe_name(text) == name


def test_names_differ_in_more_than_case():
    names = UniqueNames()
    assert [names.take(name) for name in ("a", "a-2", "A", "a-2")] == ["a", "a-2", "A-3", "a-2-2"]
