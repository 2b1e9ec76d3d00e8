import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from vggloc.report.html.charts import round_ticks
from vggloc.report.html.curves import write_curves
from vggloc.report.html.page import MAX_CARDS, confusion_matrix, gallery_verdicts, write_report

HOSTILE = '"></svg><script>document.title = "run"</script>'
HISTORY = [
    {"stage": "<boxes>", "step": 1, "loss": 2.0, "learning_rate": 1e-3, "val_accuracy_50": None},
    {"stage": "<boxes>", "step": 2, "loss": float("nan"), "val_accuracy_50": 0.5},
    {"stage": "<boxes>", "step": 4, "loss": 1.0},
    {"stage": "second look", "step": 0, "loss": 0.0},
    {"stage": "classifier", "step": 0},
]
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --dump-dom"
)
USE_THE_PAGE = """
addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const captions = () => all("figure").filter((card) => card.offsetHeight)
    .map((card) => card.querySelector("div").textContent);
  const choose = (id, index) => {
    document.getElementById(id).selectedIndex = index;
    document.getElementById(id).dispatchEvent(new Event("change"));
    return captions();
  };
  const seen = {title: document.title, scripts: all("script").length, atFirst: captions()};
  seen.options = all("#group option").map((option) => option.textContent);
  seen.oneClass = choose("group", 1);
  seen.reversed = choose("order", 1);
  choose("group", 0);
  seen.oneKind = choose("kind", 3);
  all(".sortable th")[6].click();
  all(".sortable th")[6].click();
  seen.sorted = all(".sortable td:first-child").map((cell) => cell.textContent);
  document.body.textContent = `SEEN${JSON.stringify(seen)}SEEN`;
});
"""


def test_the_page_works_in_a_browser_and_names_stay_text(evaluation, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    page = tmp_path / "report.html"
    write_report(evaluation([HOSTILE, "=1+1", "猫"], 6), page, HISTORY)
    page.write_bytes(page.read_bytes() + f"<script>{USE_THE_PAGE}</script>".encode())
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        chromium,
        *CHROMIUM_FLAGS.split(),
        *as_root,
        f"--user-data-dir={tmp_path / 'profile'}",
        page.as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=180).stdout
    seen = json.loads(html.unescape(dom.split("SEEN")[1]))
    assert (seen["title"], seen["scripts"]) == ("<b>run</b> on data (test)", 2)
    assert seen["options"] == ["all", HOSTILE, "=1+1", "猫"]
    assert [caption[-4:] for caption in seen["atFirst"]] == ["0.17", "0.33", "0.50", "0.83", "0.67", "1.00"]
    assert seen["oneClass"] == seen["reversed"][::-1] == ["a part, IoU 0.17", "right, IoU 0.67"]
    assert seen["oneKind"] == ["wrong class, IoU 0.83"]
    assert seen["sorted"] == ["猫", "=1+1", HOSTILE]


def test_the_page_needs_no_other_file_and_sets_the_baseline_beside_the_model(evaluation, tmp_path):
    write_report(evaluation([HOSTILE, "dog"], 4), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert "accuracy, IoU &gt; 0.5</td><td>50.0%</td><td>15.0% to 85.0%</td><td>0.0%</td>" in page
    assert page.count("<script") == 1


def test_a_thousand_classes_make_a_page_of_bounded_size(evaluation, tmp_path):
    write_report(evaluation([f"class {number}" for number in range(1000)], 5000), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<figure") == MAX_CARDS
    assert len(page) < 1_000_000


def test_the_gallery_has_the_worst_and_the_best_of_every_class(evaluation):
    verdicts = evaluation([str(number) for number in range(61)], 1220).scores["dense"].verdicts
    chosen = gallery_verdicts(verdicts)
    assert chosen[0] is verdicts[0] and chosen[-1] is verdicts[-2]  # the very last has the wrong class
    for label in range(61):
        ious = [verdict.answer_iou for verdict in chosen if verdict.label == label]
        assert min(ious) < 0.1 and max(ious) > 0.85


def test_the_confusion_matrix(evaluation):
    matrix = confusion_matrix(evaluation(["cat", "dog"], 7).scores["dense"].confusion)
    assert (matrix.columns, matrix.rows) == (["cat", "dog"], [("cat", [3, 1]), ("dog", [0, 3])])


def test_curves_leave_out_what_was_not_measured(tmp_path):
    svg = ElementTree.parse(write_curves(HISTORY, tmp_path / "curves.svg"))
    titles = [text.text for text in svg.iterfind(".//{*}text[@font-weight]")]
    assert titles == ["<boxes>: loss", "<boxes>: validation", "<boxes>: learning rate", "second look: loss"]
    # Steps 0 to 4 lie from 52 to 346, and losses 0 to 2 from 212 up to 48.
    assert svg.find(".//{*}polyline").get("points").split() == ["125.5,48.0", "346.0,130.0"]


def test_a_run_with_no_history_has_empty_curves(tmp_path):
    assert ElementTree.parse(write_curves([], tmp_path / "curves.svg")).find(".//{*}polyline") is None


def test_ticks_are_round():
    assert round_ticks(0, 870) == [0, 200, 400, 600, 800, 1000]
    assert round_ticks(0, 1e-3) == pytest.approx([0, 2e-4, 4e-4, 6e-4, 8e-4, 1e-3])
