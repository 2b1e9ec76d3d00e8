import io
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import Mock

import httpx
import pytest
from PIL import Image

from tests.batch.helpers import RedFinder, scene
from vggloc.web import server
from vggloc.web.serving import uploads
from vggloc.web.serving.app import build_app

CAT = {"label": "cat", "class_id": 1, "score": 1.0, "box": [20, 10, 60, 40]}
BEAR = CAT | {"label": "polar bear", "class_id": 2, "score": 0.5}


class Finder(RedFinder):
    """Waits while `may_run` is clear."""

    threads = 1

    def __init__(self, **options):
        super().__init__(**options)
        self.may_run = threading.Event()
        self.may_run.set()

    def predict(self, image, min_score=0.0):
        assert self.may_run.wait(60)
        return super().predict(image, min_score)


def encoded(kind="PNG", image=None):
    (image or scene()).save(stream := io.BytesIO(), kind)
    return stream.getvalue()


@contextmanager
def serving(finder, max_queue=3):
    running = server.create_server(build_app(finder, 100_000, max_queue))
    with server.listen() as listener:
        url, thread = server.url_of(listener), threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            finder.may_run.set()
            running.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def client():
    with serving(Finder()) as client:
        yield client


def wait_for_queue(client, length):
    for _ in range(3000):
        if client.get("/health").json() == {"status": "ok", "queued": length}:
            return
        time.sleep(0.01)
    pytest.fail(f"the queue never held {length}")


@pytest.mark.parametrize("kind", ["", "image/png", "application/x-www-form-urlencoded", "application/json"])
def test_a_body_is_an_image_whatever_its_stated_type(client, kind):
    reply = client.post("/predict", content=encoded(), headers={"content-type": kind})
    assert reply.json() == {"image": "", "width": 100, "height": 80, "guesses": [CAT, BEAR]}


@pytest.mark.parametrize("field", ["file", "image"])
def test_an_upload_keeps_its_name(client, field):
    reply = client.post("/predict", files={field: ("猫 <b>.png", encoded())}).json()
    assert (reply["image"], reply["guesses"]) == ("猫 <b>.png", [CAT, BEAR])


@pytest.mark.parametrize("query", ["top=1", "min_score=0.6"])
def test_guesses_can_be_limited(client, query):
    assert client.post(f"/predict?{query}", content=encoded()).json()["guesses"] == [CAT]


def test_the_crop_is_returned_with_its_guess(client):
    reply = client.post("/crop?aspect=1:1", content=encoded())
    crop = Image.open(io.BytesIO(reply.content))
    assert (reply.headers["content-type"], crop.size) == ("image/png", (40, 40))
    assert crop.getbbox() == (0, 5, 40, 35)
    assert json.loads(reply.headers["x-prediction"]) == CAT | {"crop": {"box": [20, 5, 60, 45]}}


def test_an_upload_to_crop_is_opened_once(client, monkeypatch):
    content = encoded()
    monkeypatch.setattr(Image, "open", opens := Mock(wraps=Image.open))
    assert (client.post("/crop", content=content).status_code, opens.call_count) == (200, 1)


def test_a_jpeg_gives_a_jpeg_crop_and_any_label_fits_in_its_header():
    with serving(Finder(names=["猫\n"])) as client:
        reply = client.post("/crop?size=64x32", files={"file": ("a.jpg", encoded("JPEG"))})
    assert (reply.headers["content-type"], Image.open(io.BytesIO(reply.content)).size) == (
        "image/jpeg",
        (64, 32),
    )
    assert json.loads(reply.headers["x-prediction"])["label"] == "猫\n"


MULTIPART = {"content-type": "multipart/form-data; boundary=x"}


@pytest.mark.parametrize(
    ("url", "sent", "status", "why"),
    [
        ("/predict", {}, 400, "the body is empty"),
        ("/predict", {"content": b"photo.jpg"}, 400, "not an image of a known kind"),
        ("/predict", {"content": encoded("JPEG")[:700]}, 400, "truncated"),
        ("/predict", {"content": b"P5 20000 20000 255 "}, 400, "pixels"),
        ("/predict", {"content": bytes(100_001)}, 413, "limit of 0.1 MB"),
        ("/predict", {"content": [bytes(60_000)] * 2}, 413, "limit of 0.1 MB"),
        (
            "/predict",
            {
                "content": [
                    b'--x\r\nContent-Disposition: form-data; name="a"; filename="a"\r\n\r\n',
                    bytes(100_000),
                ],
                "headers": MULTIPART,
            },
            413,
            "limit",
        ),
        ("/predict", {"files": {"a": encoded(), "b": encoded()}}, 400, "just one file"),
        ("/predict", {"files": {"a": encoded()}, "data": {"top": "1"}}, 400, "options go in the URL"),
        ("/predict", {"content": b"nonsense", "headers": MULTIPART}, 400, "multipart"),
        ("/predict", {"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400, "boundary"),
        ("/predict?top=9", {"content": encoded()}, 400, "top: .* 5"),
        ("/predict?min_score=nan", {"content": encoded()}, 400, "min_score"),
        ("/predict?minscore=1", {"content": encoded()}, 400, "minscore"),
        ("/crop?aspect=wide", {"content": encoded()}, 400, "aspect wide"),
        ("/crop?size=15000", {"content": encoded()}, 400, "limit of 64,000,000 pixels"),
        ("/nowhere", {}, 404, "Not Found"),
        ("/health", {}, 405, "Not Allowed"),
    ],
)
def test_bad_input_gets_a_4xx_that_says_why_and_frees_its_place(client, url, sent, status, why):
    reply = client.post(url, **sent)
    assert reply.status_code == status and re.search(why, reply.json()["error"]), reply.text
    assert client.get("/health").json()["queued"] == 0


def test_a_full_queue_refuses_at_once_and_loses_no_waiting_request():
    finder = Finder()
    finder.may_run.clear()
    with serving(finder) as client, ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(client.post, "/predict", content=encoded()) for _ in range(3)]
        wait_for_queue(client, 3)
        refused = client.post("/predict", content=encoded())
        finder.may_run.set()
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert [each.result().json()["guesses"][0] for each in waiting] == [CAT] * 3


def test_an_upload_that_is_abandoned_or_stalls_frees_its_place(client, monkeypatch, caplog):
    address, start = (
        ("127.0.0.1", client.base_url.port),
        b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nabc",
    )
    with socket.create_connection(address) as connection:
        connection.sendall(start)
        wait_for_queue(client, 1)
    wait_for_queue(client, 0)
    monkeypatch.setattr(uploads, "UPLOAD_SECONDS", 0.05)
    with socket.create_connection(address, 60) as connection:
        connection.sendall(start)
        assert connection.recv(100).startswith(b"HTTP/1.1 408")
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_the_docs_describe_every_route_and_load_nothing(client):
    page, paths = client.get("/docs").text, client.get("/openapi.json").json()["paths"]
    assert list(paths) == ["/predict", "/crop", "/health"]
    assert "multipart/form-data" in paths["/predict"]["post"]["requestBody"]["content"]
    assert all(text in page for text in ("POST /crop", "GET /health", "min_score", "Drop guesses"))
    assert "//" not in page and "<script" not in page


def test_the_environment_cannot_turn_on_fastapis_telemetry(monkeypatch):
    monkeypatch.setenv("FASTAPI_OTEL_AUTO_CONFIGURE", "true")
    settings = build_app(Finder(), 1, 1)._telemetry
    assert not any(settings[key] for key in ("tracing", "metrics", "logs", "auto_configure"))


def test_the_command_answers_as_predict_does_and_ends_quietly_on_sigterm(tiny_runs, shapes, cli):
    photo, options = shapes / "images" / "test-000.jpg", ["--model", tiny_runs["default"], "--label", "thing"]
    expected = json.loads(
        cli("predict", photo, photo.with_stem("test-001"), "--json", *options)[1].splitlines()[0]
    )
    command = [sys.executable, "-m", "vggloc", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            reply = httpx.post(f"{url}/predict", content=photo.read_bytes(), timeout=60, trust_env=False)
            assert reply.json() == expected | {"image": ""} and expected["guesses"][0]["label"] == "thing"
            httpx.post(f"{url}/predict", content=b"nonsense", headers=MULTIPART, trust_env=False)
            status, _, message = cli("serve", "--port", url.rpartition(":")[2])
            assert status == 2 and "already in use" in message
            process.send_signal(signal.SIGTERM)
            assert (process.wait(60), process.stderr.read()) == (0, "")
        finally:
            process.kill()
