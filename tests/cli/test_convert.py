import pytest
from PIL import Image

ROWS = "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,100,50,cat,10,5,40,25\n"


@pytest.fixture
def labels(tmp_path):
    file = tmp_path / "home" / "work" / "labels" / "boxes.csv"
    file.parent.mkdir(parents=True)
    file.write_text(ROWS)
    return file


def test_labels_go_to_yolo_and_back(cli, labels, tmp_path):
    photos, yolo = tmp_path / "elsewhere", labels.parent / "yolo"
    photos.mkdir()
    Image.new("RGB", (100, 50)).save(photos / "a.jpg")
    result = cli("convert", labels, "--images", photos, "--to", "yolo", "--out", yolo)
    assert result == (0, "", f"Wrote 1 boxes of 1 images to {yolo}\n")
    assert list(map(float, (yolo / "labels" / "a.txt").read_text().split())) == [0, 0.25, 0.3, 0.3, 0.4]
    assert cli("convert", yolo, "--to", "csv", "--out", tmp_path / "back.csv")[0] == 0
    assert (tmp_path / "back.csv").read_text() == ROWS


def test_labels_that_state_their_sizes_need_no_images(cli, labels):
    status, _, error = cli("convert", labels, "--to", "voc", "--out", labels.parent / "voc")
    assert (status, "none of the images was found" in error) == (0, True)
    assert cli("convert", labels.parent / "voc", "--to", "csv", "--out", labels.parent / "back.csv")[0] == 0
    assert (labels.parent / "back.csv").read_text() == ROWS


@pytest.mark.parametrize(("format", "message"), [("csv", "already exists"), ("tfrecord", "choose from voc,")])
def test_a_bad_destination_is_refused(cli, labels, format, message):
    status, _, error = cli("convert", labels, "--to", format, "--out", labels)
    assert (status, message in error, labels.read_text()) == (2, True, ROWS)
