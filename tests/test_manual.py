"""The manual's own commands and programs, run as they are written."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import vggloc
from vggloc.cli.main import build_app
from vggloc.config import read_changes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(page):
    text = page.read_text(encoding="utf-8")
    fenced = "".join(text.split("```")[1::2])
    lines = re.findall(r"^vggloc (.*)", fenced, re.MULTILINE) + re.findall(
        r"^    vggloc (.*)", text, re.MULTILINE
    )
    return [shlex.split(line, comments=True) for line in lines]


def program(name):
    return re.search(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(encoding="utf-8"), re.DOTALL)[1]


@pytest.fixture
def desk(shapes, tmp_path, monkeypatch):
    """A folder with what the manual calls photo.jpg and my-data."""
    shutil.copy(shapes / "images" / "test-000.jpg", tmp_path / "photo.jpg")
    shutil.copytree(shapes, tmp_path / "my-data")
    shutil.copytree(shapes / "images", tmp_path / "photos", ignore=shutil.ignore_patterns("train*"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_every_command_has_real_options_recipes_and_settings():
    verbs = typer.main.get_command(build_app()).commands
    found = [words for page in PAGES for words in commands(page)]
    assert len(found) > 20
    for verb, *arguments in found:
        given = verbs[verb].make_context(verb, arguments).params
        read_changes(given.get("recipe"), given.get("overrides") or ())


def test_the_readmes_commands_run(hub, desk, cli):
    for words in commands(ROOT / "README.md"):
        short = ["-osteps=2", "-oviews=1"] if words[0] == "train" else []
        assert cli(*words, *short)[0] == 0, words
    assert list(desk.glob("boxes/*.jpg")) and list(desk.glob("crops/*.jpg"))


def test_the_python_example_runs(hub, desk):
    exec(program("python.md"), {})
    assert (desk / "drawn.jpg").exists() and (desk / "crop.jpg").exists()


def test_the_onnxruntime_program_needs_no_vggloc_and_gives_the_same_box(tiny_runs, desk, cli):
    assert cli("export", "--model", tiny_runs["default"], "--to", "onnx", "--out", "exported")[0] == 0
    code = "import sys; sys.modules['vggloc'] = None\n" + program("deployment.md")
    name, _, box = subprocess.check_output([sys.executable, "-c", code], text=True).split(" ", 2)
    expected = vggloc.load(tiny_runs["default"], precision="f32").predict("photo.jpg").guesses[0]
    assert (name, json.loads(box)) == (expected.label, pytest.approx(list(expected.box), abs=1))
