"""The manual's own commands and programs, run as they are written."""

import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from fastapi.testclient import TestClient
from PIL import Image

import vggloc
from vggloc.cli.main import build_app
from vggloc.config import read_changes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(page, scripts=False):
    """With `scripts`, also those that the scripts in tools/ stand for."""
    text = page.read_text(encoding="utf-8")
    fenced = "".join(text.split("```")[1::2])
    fenced = re.sub(
        r"python tools/(train|eval|visualize)(_loc)?\.py", r"vggloc \1" if scripts else "", fenced
    )
    lines = re.findall(r"^vggloc (.*)", fenced, re.MULTILINE) + re.findall(
        r"^    vggloc (.*)", text, re.MULTILINE
    )
    return [shlex.split(line, comments=True) for line in lines]


def program(name):
    return re.search(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(encoding="utf-8"), re.DOTALL)[1]


@pytest.fixture
def desk(shapes, tmp_path, monkeypatch):
    """A folder with what the manual calls photo.jpg and photos."""
    shutil.copy(shapes / "images" / "test-000.jpg", tmp_path / "photo.jpg")
    shutil.copytree(shapes / "images", tmp_path / "photos", ignore=shutil.ignore_patterns("train*"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_every_command_has_real_options_recipes_and_settings():
    verbs = typer.main.get_command(build_app()).commands
    found = [words for page in PAGES for words in commands(page, scripts=True)]
    assert len(found) > 20
    for verb, *arguments in found:
        given = verbs[verb].make_context(verb, arguments).params
        read_changes(given.get("recipe"), given.get("overrides") or ())


def label_some(folder, shapes):
    """What a user of `vggloc label` leaves in the folder."""
    photos = []
    for name, label, *box in list(csv.reader((shapes / "test.csv").read_text().splitlines()))[1:7]:
        with Image.open(folder / name) as photo:
            boxes = [{"class": label, "box": list(map(float, box))}]
            photos.append({"image": name, "width": photo.width, "height": photo.height, "boxes": boxes})
    classes = sorted({photo["boxes"][0]["class"] for photo in photos})
    labels = {"vggloc_labels": 1, "folder": ".", "classes": classes, "photos": photos}
    (folder / "vggloc-labels.json").write_text(json.dumps(labels))


def test_the_readmes_walk_through_leads_from_photos_to_crops_and_a_server(
    hub, dinov2, shapes, desk, cli, monkeypatch
):
    answers = []

    def answer_one_request(app, _):
        with TestClient(app) as client:
            answers.append(client.post("/predict", content=Path("photo.jpg").read_bytes()).json())

    monkeypatch.setattr("vggloc.web.server.run", answer_one_request)
    added = {"train": ["-osteps=2", "-oviews=1"], "serve": ["--port=0"]}
    for verb, *arguments in commands(ROOT / "README.md"):
        if verb == "label":
            label_some(desk / arguments[0], shapes)
        else:
            assert cli(verb, *arguments, *added.get(verb, []))[0] == 0, verb
    assert [file.name for file in desk.glob("boxes/*")] == ["photo.jpg"]
    assert len(list(desk.glob("crops/*.jpg"))) == 9
    assert answers[0]["guesses"][0]["label"] in (desk / "runs/mine/classes.txt").read_text().split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_sections_lead_to_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", page.read_text(encoding="utf-8")):
        text = (page.parent / path if path else page).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_python_example_runs(hub, desk):
    exec(program("python.md"), {})
    assert (desk / "drawn.jpg").exists() and (desk / "crop.jpg").exists()


def test_the_onnxruntime_program_needs_no_vggloc_and_gives_the_same_box(tiny_runs, desk, cli):
    assert cli("export", "--model", tiny_runs["default"], "--to", "onnx", "--out", "exported")[0] == 0
    code = "import sys; sys.modules['vggloc'] = None\n" + program("deployment.md")
    name, _, box = subprocess.check_output([sys.executable, "-c", code], text=True).split(" ", 2)
    expected = vggloc.load(tiny_runs["default"], precision="f32").predict("photo.jpg").guesses[0]
    assert (name, json.loads(box)) == (expected.label, pytest.approx(list(expected.box), abs=1))
