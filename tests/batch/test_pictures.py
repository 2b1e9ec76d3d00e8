import csv
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from tests.batch.helpers import RedFinder, files_in, interrupt, lines_of, photo, scene, video
from vggloc.api.predict import predict
from vggloc.core.results import Crop
from vggloc.media import images
from vggloc.media.video import video_writer


def test_inputs_of_one_name_get_pictures_of_their_own(cli):
    photo("x/a.jpg"), photo("x/A.png"), photo("x/deep/a.jpg"), photo("y/a.jpg")
    assert cli("predict", "x", "y", "--draw", "drawn")[0] == 0
    assert files_in("drawn") == ["A.jpg", "a-2.jpg", "a-3.jpg", "deep/a.jpg"]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "gif"])
def test_a_photo_is_decoded_once_for_its_box_drawing_and_crop_which_are_the_same(suffix, monkeypatch):
    exif = Image.Exif()
    exif[images.ORIENTATION_TAG] = 6
    scene().save(name := f"a.{suffix}", exif=exif)
    monkeypatch.setattr(Image, "open", opens := Mock(wraps=Image.open))
    predict(name, RedFinder(), draw="once/drawn", crop="once/crops")
    assert opens.call_count == 1
    monkeypatch.setattr(images, "MAX_KEPT_PIXELS", 0)
    predict(name, RedFinder(), draw="again/drawn", crop="again/crops")
    once, again = ([Path(out, file).read_bytes() for file in files_in(out)] for out in ("once", "again"))
    assert once == again and len(once) == 2 and opens.call_count > 2


def test_a_second_job_replaces_only_its_own_picture_of_the_same_photo(cli):
    photo("x/a.jpg"), photo("y/a.jpg")
    for folder in ("x", "x", "y", "y"):
        assert cli("predict", folder, "--crop", "crops")[0] == 0
    assert len(files_in("crops")) == 2


def test_drawing_and_cropping_among_the_photos_harms_none_and_feeds_on_nothing(cli):
    before = photo("a.jpg").read_bytes()
    for _ in range(2):
        status, out, _ = cli("predict", ".", "--draw", ".", "--crop", "crops")
        assert (status, len(out.splitlines()), len(files_in("."))) == (0, 1, 3)
    assert Path("a.jpg").read_bytes() == before


def test_our_own_picture_is_not_replaced_when_it_is_an_input(cli):
    cli("predict", photo("a.jpg"), "--crop", "crops")
    before = Path("crops/a.jpg").read_bytes()
    assert cli("predict", "a.jpg", "crops/a.jpg", "--crop", "crops", "--margin", 0.5)[0] == 0
    assert Path("crops/a.jpg").read_bytes() == before


def test_crops_keep_the_profile_and_the_kind_of_file(cli):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (
        photo("in/a.jpg", icc_profile=profile),
        photo("in/b.png", icc_profile=profile),
        photo("in/none.png", box=None),
    )
    scene().save("in/c.tif", icc_profile=profile)
    for _ in range(2):
        assert cli("predict", "in", "--crop", "crops", "--margin", 0.1, "--size", "64x32")[0] == 0
        assert files_in("crops") == ["a.jpg", "b.png", "c.tif"]
    for name in files_in("crops"):
        with Image.open(f"crops/{name}") as crop:
            assert (crop.size, crop.info["icc_profile"]) == ((64, 32), profile)


def test_a_video_gives_frames_a_drawn_video_and_crops(cli):
    arguments = "--json", "--every", 2, "--draw", "drawn", "--crop", "crops"
    cli("predict", video("clip.avi"), *arguments)
    status, out, _ = cli("predict", "clip.avi", *arguments, "--to", "csv", "--out", "r.csv")
    frames = lines_of(out)
    assert status == 0
    assert [(each["frame"], each["seconds"]) for each in frames] == [(0, 0), (2, 0.2), (4, 0.4)]
    assert [each["guesses"][0]["box"][0] for each in frames] == pytest.approx([0, 16, 32], abs=2)
    assert files_in("crops") == [f"clip/00000{number}.jpg" for number in (0, 2, 4)]
    assert files_in("drawn") == ["clip.mp4"]
    drawn = cv2.VideoCapture("drawn/clip.mp4")
    assert (drawn.get(cv2.CAP_PROP_FRAME_COUNT), drawn.get(cv2.CAP_PROP_FPS), drawn.read()[0]) == (3, 5, True)
    assert [row["frame"] for row in csv.DictReader(Path("r.csv").read_text().splitlines())][::2] == list(
        "024"
    )


def test_a_resumed_job_makes_the_pictures_that_are_missing(twelve):
    interrupt("in", draw="drawn")
    Path("drawn/00.jpg").unlink()
    second = RedFinder()
    predict("in", second, draw="drawn")
    assert second.seen == 6
    assert len(files_in("drawn")) == 12


def test_a_heic_photo_gives_an_upright_jpeg_crop(cli):
    heic = Path(__file__).parents[1] / "media" / "turned.heic"
    assert cli("predict", heic, "--crop", "crops", "--draw", "drawn")[0] == 0
    with Image.open("crops/turned.jpg") as crop, Image.open("drawn/turned.jpg") as drawn:
        assert (crop.size, drawn.size, dict(crop.getexif()).get(0x112)) == ((16, 32), (64, 96), None)
        assert np.asarray(crop)[..., 0].min() > 200


def test_a_slow_motion_video_is_drawn():
    with video_writer(Path("a.mp4"), 119.937, "drawing") as add:
        add(np.array(scene()))
    assert cv2.VideoCapture("a.mp4").get(cv2.CAP_PROP_FPS) == pytest.approx(119.937, abs=0.01)


def test_results_give_each_crop_and_the_job_counts_those_padded_or_enlarged(cli):
    photo("in/small.png"), photo("in/wide.png", box=[0, 30, 100, 50]), photo("in/x.png", box=None)
    _, out, err = cli("predict", "in", "--json", "--crop", "crops", "--size", "100x100", "--pad", "blue")
    assert [line.get("crop") for line in lines_of(out)] == [
        {"path": str(Path("crops/small.png")), "box": [20, 5, 60, 45]},
        {"path": str(Path("crops/wide.png")), "box": [0, -10, 100, 90]},
        None,
    ]
    assert err.endswith("crops: 2, of which 1 padded and 1 enlarged\n")
    with Image.open("crops/wide.png") as crop:
        assert [crop.getpixel((0, y)) for y in (9, 10, 40)] == [(0, 0, 255), (0, 0, 0), (255, 0, 0)]
    _, out, _ = cli("predict", "in/wide.png", "--json", "--crop", "crops", "--aspect", "1", "--cut")
    assert lines_of(out)[0]["crop"]["box"] == [10, 0, 90, 80]


def test_a_resumed_job_gives_and_counts_every_crop(twelve, caplog):
    caplog.set_level("INFO", "vggloc")
    interrupt("in", crop="crops", aspect="3:1")
    second = RedFinder()
    results = predict(["in"], second, crop="crops", aspect="3:1")
    assert second.seen == 6
    assert results[0].crop == Crop(str(Path("crops/00.png")), (-25, 0, 125, 50))
    assert "crops: 12, of which 12 padded and 0 enlarged" in caplog.text
    assert predict(video("clip.avi"), second, crop="crops")[2].crop.path == str(Path("crops/clip/000002.jpg"))


def test_large_photos_are_cropped_one_at_a_time_and_a_lack_of_memory_is_named(twelve, monkeypatch):
    def out_of_memory(*_):
        is_locked.append(images._LARGE_IMAGE_LOCK._is_owned())
        raise MemoryError

    is_locked = []
    monkeypatch.setattr(images, "LARGE_PIXELS", 1000)
    monkeypatch.setattr("vggloc.report.pictures.picture_folder.save_image", out_of_memory)
    assert all("not enough memory" in failure.error for failure in predict("in", crop="crops"))
    assert is_locked == [True] * 12
