import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from vggloc.data import problems

ROWS = """filename,width,height,class,xmin,ymin,xmax,ymax,split
a.bmp,100,50,[red]猫,0,0,50,50,train
b.bmp,100,50,dog,50,0,102,50,train
c.bmp,100,50,dog,25,0,65,50,test
"""


@pytest.fixture
def data(tmp_path):
    for seed, name in enumerate("abc"):
        cells = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
        Image.fromarray(cells).resize((100, 50)).save(tmp_path / f"{name}.bmp")
    (tmp_path / "labels.csv").write_text(ROWS, encoding="utf-8")
    return tmp_path


def test_json_has_the_counts_the_baseline_and_every_problem(cli, data):
    status, out, _ = cli("check", data, "--json")
    result = json.loads(out)
    assert (status, result["format"], result["images"], result["boxes"]) == (0, "csv", 3, 3)
    assert result["mean_box"] == [0.25, 0, 0.75, 1]
    assert result["splits"]["test"] == {
        "images": 1,
        "boxes": 1,
        "ignored_boxes": 0,
        "images_without_object": 0,
        "class_boxes": [0, 1],
        "mean_box_accuracy_50": 1,
        "mean_box_accuracy_75": 1,
        "mean_box_mean_iou": 0.8,
    }
    file = str(data.resolve() / "labels.csv")
    assert result["problems"] == [
        {"kind": problems.CLIPPED, "file": file, "detail": "'b.bmp': dog 50 0 102 50"}
    ]


def test_text_keeps_class_names_as_they_are(cli, data):
    lines = [" ".join(line.split()) for line in cli("check", data)[1].splitlines()]
    assert {"[red]猫 1 0", "mean box: accuracy, IoU > 0.5 0.0% 100.0%", f"{problems.CLIPPED}: 1"} <= set(
        lines
    )


def test_a_photo_on_both_sides_of_a_split_is_reported(cli, data):
    shutil.copy(data / "a.bmp", data / "c.bmp")
    leak = json.loads(cli("check", data, "--json")[1])["problems"][-1]
    assert (leak["kind"], leak["file"][-5:], leak["detail"][-5:]) == (problems.LEAK, "c.bmp", "a.bmp")
    assert problems.LEAK not in cli("check", data, "--quick")[1]


def test_every_unreadable_file_is_listed_and_the_status_is_2(cli, data):
    (data / "a.bmp").write_bytes((data / "a.bmp").read_bytes()[:500])
    (data / "more.csv").write_text(ROWS.replace("102", "?"), encoding="utf-8")
    status, out, error = cli("check", data)
    assert (status, "2 of the files cannot be read" in error) == (2, True)
    assert "a.bmp: cannot read the image" in out
    assert "more.csv: line 3: column 'xmax': '?' is not a number" in out


def test_a_sheet_is_drawn_but_never_over_a_photo(cli, data, tmp_path_factory):
    sheet = tmp_path_factory.mktemp("sheets") / "labels.png"
    assert cli("check", data, "--sheet", sheet)[0] == 0
    with Image.open(sheet) as image:
        assert image.width > 100
    Image.new("RGB", (9, 9)).save(data / "mine.jpg")
    status, _, error = cli("check", data, "--sheet", data / "mine.jpg")
    assert (status, "not a sheet that vggloc wrote" in error) == (2, True)


@pytest.mark.parametrize(("name", "message"), [("nowhere", "no such file"), (".", "found no labels")])
def test_missing_or_empty_data_gets_one_message(cli, tmp_path, name, message):
    status, out, error = cli("check", tmp_path / name)
    assert (status, out, len(error.splitlines()), message in error) == (2, "", 1, True)


def test_an_ascii_terminal_will_do_and_no_heavy_library_is_imported(data):
    program = (
        "import atexit, sys; from vggloc.cli.main import main; "
        "atexit.register(lambda: print(*sys.modules)); main(['check', sys.argv[1]])"
    )
    command, ascii_only = [sys.executable, "-c", program, data], {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, env=ascii_only, capture_output=True, text=True, check=True)
    assert "[red]\\u732b" in done.stdout
    modules = set(done.stdout.splitlines()[-1].split())
    assert "vggloc.api.check" in modules
    assert not modules & {"paddle", "openvino", "sklearn", "matplotlib", "cv2"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows refuses such names")
def test_control_characters_do_not_reach_the_terminal(cli, data):
    (data / "x\x1b[2J.bmp").write_bytes(b"")
    (data / "labels.csv").write_text(ROWS.replace("test", "t\x1b[2J") + "x\x1b[2J.bmp,,,dog,1,2,3,4", "utf-8")
    _, out, error = cli("check", data)
    assert ("\x1b" in out + error, out.lower().count("b[2j"), error.count("b[2J")) == (False, 3, 1)


def test_classes_without_boxes_take_one_line(cli, data):
    (data / "vggloc.yaml").write_text("classes: [ant, bee]")
    out = cli("check", data)[1]
    assert ("(2 classes have no box)" in out, "bee" in out) == (True, False)


def test_several_sources_are_checked_and_converted_as_one(cli, data):
    later = data / "later.csv"
    later.write_text("file,class,xmin,ymin,xmax,ymax\nc.bmp,cow,1,2,3,4\n")
    result = json.loads(cli("check", data / "labels.csv", later, "--json")[1])
    assert (result["images"], result["splits"]["test"]["class_boxes"]) == (3, [0, 1, 0])
    assert cli("convert", data / "labels.csv", later, "--to", "csv", "--out", data / "out.csv")[0] == 0
    assert (data / "out.csv").read_text("utf-8").endswith("c.bmp,100,50,cow,1,2,3,4,test\n")
