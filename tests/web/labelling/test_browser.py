"""The page in Chromium, used as a person uses it."""

import errno
import io
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from vggloc.data.loading import load_dataset
from vggloc.web.labelling.photos import Proposal

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=90_000)
BOX = (100, 80, 260, 220)


class Tab:
    def __init__(self, page):
        self.page = page

    def __getitem__(self, selector):
        return self.page.locator(selector)

    @property
    def name(self):
        self.page.wait_for_selector("#stage[aria-busy=false]", state="attached")
        return self["#photo-name"].text_content()

    def press(self, *keys):
        """Returns the name of the photo that is on show afterwards."""
        for key in keys:
            assert self.name is not None
            self.page.keyboard.press(key)
        return self.name

    def at(self, x, y, width=400):
        frame = self["#photo"].bounding_box()
        return frame["x"] + x * frame["width"] / width, frame["y"] + y * frame["width"] / width

    def drag_on_screen(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def drag(self, x0, y0, x1, y1):
        assert self.name
        self.drag_on_screen(self.at(x0, y0), self.at(x1, y1))


@pytest.fixture
def open_tab(browser):
    """Fails the test if a page had an error, or asked for anything from elsewhere."""
    faults = []

    def start(url):
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(error))  # older Playwrights refuse a built-in
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(str(url)) or faults.append(request.url))
        page.goto(str(url))
        return Tab(page)

    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        yield start
    assert faults == []


@pytest.fixture
def tab(client, open_tab):
    """Every photo has a proposal of BOX, and a.jpg is the least sure."""
    for number, photo in enumerate(client.session.photos.values()):
        photo.measure()
        photo.proposal = Proposal(BOX, None, 0.2 + number / 10, 0, True)
    return open_tab(client.base_url)


def near(*boxes):
    return [pytest.approx(box, abs=1) for box in boxes]


def test_labelling_correcting_and_undoing(tab, saved):
    assert [tab.name, tab.press("Enter")] == ["a.jpg", "b.jpg"]
    assert saved() == {"a.jpg": [("object", *BOX)]}
    tab.drag(260, 150, 300, 160)  # a side
    tab.drag(100, 80, 90, 60)  # a corner
    tab.drag(150, 150, 200, 200)  # anew, by mistake
    assert tab.press("z", "Enter") == "c.jpg"
    assert saved()["b.jpg"] == near(("object", 90, 60, 300, 220))
    tab.drag(350, 250, 20, 30)
    tab.page.keyboard.down("Shift")
    tab.drag(380, 280, 405, 305)  # another, past the photo's edge
    tab.page.keyboard.up("Shift")
    assert tab.press("Enter", "n", "s") == "f.jpg"
    assert saved()["c.jpg"] == near(("object", 20, 30, 350, 250), ("object", 380, 280, 400, 300))
    assert (saved()["d.jpg"], saved()["e.jpg"]) == ([], "skipped")
    expect(tab["#quality"]).to_have_text("1 of the last 4 proposals was right")
    assert tab.press("z", "Control+z") == "d.jpg" and list(saved()) == ["a.jpg", "b.jpg", "c.jpg"]
    assert tab.press("b") == "c.jpg"
    expect(tab[".box"]).to_have_count(2)
    tab.page.reload()
    assert tab.name == "c.jpg"
    tab.press(*["Enter"] * 4)
    expect(tab["#all-done"]).to_contain_text("You have labels for 6 photos")


def test_the_keyboard_alone_names_classes_and_shapes_boxes(tab, saved):
    for name in ("cat", "<b>dog</b>"):
        tab.press("c")
        tab.page.keyboard.type(f"{name}\n")
        expect(tab[".box"]).to_have_text(name)
        expect(tab["#stage"]).to_be_focused()
    scale = tab["#photo"].bounding_box()["width"] / 400
    tab.press(*["ArrowRight"] * 5, *["Shift+ArrowUp"] * 10, "a", "1", "a", "Delete", "o", "r")
    tab.page.keyboard.type("lynx\n")
    expect(tab[".box"]).to_have_text(["<b>dog</b>", "lynx"])
    tab.press("Enter")
    moved = ("<b>dog</b>", 100 + 10 / scale, 80, 260 + 10 / scale, 220 - 20 / scale)
    assert saved() == {"a.jpg": near(moved, ("lynx", 133.3, 100, 266.7, 200))}


@pytest.mark.parametrize("orientation", [1, 3, 5, 6])
def test_a_20_pixel_object_in_12_megapixels_is_boxed_within_a_pixel(
    serving, folder, open_tab, saved, orientation
):
    """The box is drawn around what the screen shows, so the picture and the saved numbers must agree."""
    for file in folder.iterdir():
        file.unlink()
    target, upright = (2101, 1503, 2121, 1523), Image.new("RGB", (3000, 4000), "black")
    upright.paste("white", target)
    stored = {3: Image.Transpose.ROTATE_180, 5: Image.Transpose.TRANSPOSE, 6: Image.Transpose.ROTATE_90}
    exif = Image.Exif()
    exif[0x0112] = orientation
    (upright.transpose(stored[orientation]) if orientation > 1 else upright).save(folder / "a.jpg", exif=exif)
    with serving() as client:
        tab = open_tab(client.base_url)
        tab.page.emulate_media(color_scheme="dark")
        assert tab.name == "a.jpg"
        tab.page.mouse.move(*tab.at(2111, 1513, 3000))
        for _ in range(5 + orientation // 2):
            tab.page.mouse.wheel(0, -200)
        tab.page.keyboard.down("Space")
        tab.drag_on_screen((500, 300), (437, 341))
        tab.page.keyboard.up("Space")
        expect(tab["#detail"]).to_be_visible()
        stage = tab["#stage"].bounding_box()
        rows, columns = np.nonzero(
            np.array(Image.open(io.BytesIO(tab["#stage"].screenshot())).convert("L")) > 128
        )
        corners = np.array([[columns.min(), rows.min()], [columns.max() + 1, rows.max() + 1]])
        tab.drag_on_screen(*(corners + [stage["x"], stage["y"]]).tolist())
        tab.press("Enter")
        assert saved() == {"a.jpg": near(("object", *target))}
        tab.press("b")  # and with the whole photo on the stage
        tab.drag_on_screen(tab.at(301, 402, 3000), tab.at(1503, 1204, 3000))
        tab.press("Enter")
    assert load_dataset(folder).distinct_samples[0].boxes.tolist() == near([301, 402, 1503, 1204])


def test_reviewing_and_exporting(tab, saved, tmp_path):
    names = tab[".card .quiet"]
    tab.press("Enter", "g")
    expect(names).to_have_text([f"{name}.jpg" for name in "bcdefa"])
    tab[".card"].nth(1).click()
    expect(tab["#photo-name"]).to_have_text("c.jpg")
    tab.drag(10, 10, 50, 50)
    tab.press("Enter")
    expect(tab[".card:has-text('c.jpg') .badge"]).to_have_text("Confirmed")
    tab["#least-score"].fill("50")
    expect(names).to_have_count(3)
    tab["#grid"].focus()
    tab.press("ArrowRight", "Shift+ArrowRight", "c")
    expect(tab["#tally"]).to_have_text("4 of 6 photos labelled")
    assert list(saved()) == ["a.jpg", "c.jpg", "e.jpg", "f.jpg"]
    tab["#states >> text=Skipped"].click()
    tab["#clear-filters"].click()
    tab["#shown-as >> text=Crops"].click()
    expect(tab[".card:has-text('c.jpg') img"]).to_have_js_property("naturalWidth", 52)
    tab["#to-finish"].click()
    tab["text=YOLO"].click()
    tab["text=Write the labels"].click()
    expect(tab[".command code"]).to_have_text("vggloc convert photos --to yolo --out photos-yolo")
    exported = {
        each.path.name: each.boxes.tolist()
        for each in load_dataset(tmp_path / "photos-yolo").distinct_samples
    }
    assert exported == {name: [pytest.approx(list(boxes[0][1:]))] for name, boxes in saved().items()}


def test_the_page_stays_and_says_so_when_it_cannot_save(tab, client, open_tab, saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    second = open_tab(client.base_url)
    assert second.name == "a.jpg"
    tab.page.bring_to_front()
    tab.drag(10, 10, 50, 50)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert tab.press("Enter") == "a.jpg"
    expect(tab[".banner"]).to_contain_text(re.compile("Not saved.*No space left"))
    assert tab.press("Enter") == "b.jpg"
    expect(tab[".banner"]).to_have_count(0)
    assert second.press("n") == "a.jpg"
    expect(second["#toast"]).to_contain_text("labelled in another tab")
    assert saved() == {"a.jpg": near(("object", 10, 10, 50, 50))}


def test_names_stay_text(serving, folder, open_tab):
    name = '<img src=x onerror="throw 1">\'&#.jpg'
    for file in folder.iterdir():
        file.replace(folder / name)
    with serving() as client:
        tab = open_tab(client.base_url)
        assert tab.name == name
        tab.press("g")
        expect(tab[".card .quiet"]).to_have_text(name)


@contextmanager
def command(folder, tiny, port=0):
    """Ends with a kill. Its output closes only once the worker has ended too."""
    settings = [f"-o{key}={value}" for key, value in tiny.items()]
    words = ["label", str(folder), "--no-browser", "--port", str(port), "--backbone", "vgg16", *settings]
    process = subprocess.Popen(
        [sys.executable, "-m", "vggloc", *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    try:
        yield re.search(r"http\S+", process.stdout.readline())[0]
    finally:
        process.kill()
        assert process.communicate(timeout=60)[1] == ""


def test_a_tiny_model_learns_and_proposes_and_a_kill_loses_nothing(folder, tiny, open_tab, saved):
    with command(folder, tiny) as url:
        tab = open_tab(url)
        expect(tab["#photo-state"]).to_have_text("No proposal yet")
        tab.press("c")
        tab.page.keyboard.type("card\n")
        expect(tab["#stage"]).to_be_focused()
        tab.drag(*BOX)
        second = tab.press("Enter")
        expect(tab[".box.proposed"]).to_have_text("card")
        tab.press("Enter")
    assert len(saved()) == 2 and saved()[second][0][0] == "card"
    expect(tab[".banner"]).to_contain_text("The server does not answer")
    with command(folder, tiny, url.rpartition(":")[2]):
        expect(tab[".banner"]).to_have_count(0)
        expect(tab["#activity"]).to_have_text("Learned from 2 photos")
        expect(tab["#quality"]).to_have_text("1 of the last 1 proposal was right")
        tab.press("n")
        assert len(saved()) == 3
