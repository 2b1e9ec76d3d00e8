import subprocess
import sys
import weakref
from pathlib import Path

import pytest

from tests.batch.helpers import BOX, RedFinder, files_in, lines_of, photo
from vggloc.api.predict import predict
from vggloc.batch.job import predict_each
from vggloc.batch.options import PredictOptions
from vggloc.core.errors import InputError
from vggloc.core.results import Failure, Guess, Prediction


def test_json_has_a_line_for_each_image_and_an_unreadable_one_does_not_stop_the_rest(cli):
    photo("in/c.png")
    Path("in/b.jpg").write_text("no image")
    Path("in/._c.png").write_text("stray")
    status, out, err = cli("predict", "in", "gone.jpg", "--json")
    broken, good, missing = lines_of(out)
    assert status == 2
    assert good == {
        "image": str(Path("in/c.png")),
        "width": 100,
        "height": 80,
        "guesses": [
            {"label": "cat", "class_id": 1, "score": 1.0, "box": BOX},
            {"label": "polar bear", "class_id": 2, "score": 0.5, "box": BOX},
        ],
    }
    assert set(broken) == set(missing) == {"image", "error"}
    assert "b.jpg" in err and "gone.jpg" in err


def test_text_gives_the_best_guess_unless_more_are_asked_for(cli):
    photo("a.png"), photo("empty.png", box=None)
    assert cli("predict", "a.png", "empty.png")[:2] == (
        0,
        "a.png: cat 1.00 [20, 10, 60, 40]\nempty.png: no guess\n",
    )
    assert "; polar bear 0.50" in cli("predict", "a.png", "--top", 2)[1]
    assert "polar" not in cli("predict", "a.png", "--top", 2, "--min-score", 0.6)[1]


def test_the_model_options_reach_the_loader(cli, model):
    cli(
        "predict",
        photo("a.png"),
        "--model",
        "x",
        "--model",
        "y",
        "-c",
        "fast",
        "-o",
        "k=1",
        "--device",
        "cpu",
    )
    assert model.calls == [([Path("x"), Path("y")], "fast", ["k=1"], "cpu", None, False)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.jpg", "gone.jpg: no such file"),
        ("nothing", "nothing: no images found"),
        ("a.png --shard 0/2", "from 1 to N"),
        ("a.png --shard two", "like 1/4"),
        ("a.png --top 0", "--top"),
        ("a.png --min-score 50", "--min-score"),
        ("a.png --margin 0.1", "need --crop"),
        ("a.png --crop c --size 0", "size"),
        ("a.png --crop c --pad bleu", "expected a colour"),
        ("a.png --crop c --pad red --cut", "never pads"),
        ("a.png --crop c --aspect 4:0", "--aspect"),
        ("a.png --crop c --aspect 4:3 --size 10x10", "aspect ratio"),
        ("a.png --draw a.png", "is a file"),
        ("a.png --to csv", "--out"),
        ("a.png --to coco --out x.json --copy-images", "--copy-images needs"),
        ("a.png --to excel --out x", "voc, coco, yolo"),
        ("a.png --to csv --out labels/a.xml", "already exists"),
        ("a.png --to voc --out labels", "already exists"),
        ("a.png --to csv --out a.png/x.csv", "cannot be written"),
        ("a.png --to voc --out x --draw x/drawn", "clashes"),
        ("a.png --gallery a.png", ".html"),
        ("a.png --gallery mine.html", "not a page that vggloc wrote"),
        ("a.png other/a.png --to kaggle --out x.csv", "the same id"),
        ("clip.avi --to voc --out x", "video"),
        ("a.png --to ilsvrc --out x.txt --ids mine.html", "mine.html: neither"),
    ],
)
def test_bad_usage_is_refused_before_a_model_is_loaded_or_a_file_is_touched(cli, model, arguments, message):
    photo("a.png"), photo("other/a.png"), Path("nothing").mkdir(), Path("labels").mkdir()
    Path("labels/a.xml").write_text("mine"), Path("mine.html").write_text("mine")
    before = {name: Path(name).read_bytes() for name in files_in(".")}
    status, _, err = cli("predict", *arguments.split())
    assert (status, model.calls) == (2, [])
    assert message in err
    assert {name: Path(name).read_bytes() for name in files_in(".")} == before


def test_shards_share_the_photos_and_an_output_folder(cli):
    for folder in "abcde":
        photo(f"{folder}/x.png")
    outputs = [
        cli("predict", *"abcde", "--shard", f"{part}/2", "--json", "--draw", "drawn")[1] for part in (1, 2)
    ]
    assert ["".join(line["image"][0] for line in lines_of(out)) for out in outputs] == ["ace", "bd"]
    assert len(files_in("drawn")) == 5


def test_a_broken_video_is_named_and_the_rest_go_on(cli):
    Path("clip.mp4").write_text("no video")
    status, out, err = cli("predict", "clip.mp4", photo("a.png"), "--draw", "drawn")
    assert (status, files_in("drawn")) == (2, ["a.jpg"])
    assert out.startswith("a.png") and "clip.mp4: cannot read" in err


def test_python_gives_plain_values():
    good, bad = predict([photo("a.png"), "gone.png"], top=1)
    assert good == Prediction("a.png", 100, 80, (Guess("cat", 1, 1.0, (20, 10, 60, 40)),))
    assert isinstance(bad, Failure)


def test_finished_results_do_not_stay_in_memory():
    for number in range(80):
        photo(f"in/{number}.png")
    options = PredictOptions(write={"csv": "r.csv"}, gallery="page.html", draw="drawn")
    alive = weakref.WeakSet()
    for result in predict_each("in", lambda bulk: RedFinder(), options):
        alive.add(result)
        assert len(alive) < 15
    assert len(files_in("drawn")) == 80


def test_plain_prediction_imports_nothing_heavy():
    code = "import sys, vggloc.cli.predict, vggloc.api.predict; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(imported.split()).isdisjoint(
        {"paddle", "cv2", "jinja2", "pycocotools", "sklearn", "matplotlib"}
    )


def test_files_that_look_like_photos_are_counted_and_named(cli):
    photo("in/a.png"), Path("in/b.CR2").touch(), Path("in/c.dng").touch()
    Path("in/loop.jpg").symlink_to("loop.jpg")
    status, out, err = cli("predict", "in")
    assert (status, len(out.splitlines())) == (0, 1)
    assert "left out 2 raw" in err and "b.CR2, c.dng" in err and "loop.jpg" in err


def test_python_takes_loads_settings_and_names_an_unknown_option(model):
    predict(photo("a.png"), recipe="accurate", overrides=["k=1"], device="cpu", precision="f32")
    assert model.calls == [(None, "accurate", ["k=1"], "cpu", "f32", False)]
    with pytest.raises(InputError, match="no option 'crops'.* crop, "):
        predict("a.png", crops="x")
    with pytest.raises(InputError, match="already loaded"):
        predict("a.png", RedFinder(), recipe="accurate")
