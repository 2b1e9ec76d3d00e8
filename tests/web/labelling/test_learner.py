"""The worker process, with a tiny model."""

from contextlib import closing

import pytest
from PIL import Image

from vggloc.config import read_changes
from vggloc.core.errors import InputError
from vggloc.web.labelling.proposer import Proposer
from vggloc.web.labelling.worker import Worker

BOX = [100, 80, 260, 220]


def test_the_model_follows_the_labels_and_outlasts_a_lost_photo_and_a_crash(serving, folder, tmp_path):
    with serving(learns=True) as client:
        client.ask("classes/add", {"name": "cat"})
        client.ask("classes/add", {"name": "dog"})
        client.ask("labels", [client.decision(name, BOX, label="dog") for name in ("a.jpg", "b.jpg")])
        (folder / "b.jpg").unlink()
        assert client.settled()["examples"] == 1
        client.ask("classes/rename", {"name": "dog", "to": "wolf"})
        assert client.ask("status")["states"] == {"confirmed": 1, "unreadable": 1, "proposed": 4}
        assert client.photos()["c.jpg"]["boxes"][0]["class"] == "wolf"

        client.learner._worker._process.kill()
        client.label("c.jpg")
        failure = client.wait_for(lambda status: status["model"]["activity"] == "failed")["model"]
        assert "the training process ended" in failure["message"]
        client.ask("model/retry", {})
        model = client.settled()
        assert (model["examples"], model["predicted"], model["to_predict"]) == (2, 3, 3)
    assert [each.name for each in tmp_path.iterdir()] == ["photos"]


def test_an_error_in_the_worker_names_the_photo_at_fault(folder, tiny):
    (damaged := folder / "a.jpg.jpg").write_bytes(b"not a photo")
    example = {"size": [400, 300], "boxes": [BOX], "classes": [7], "ignored": [False]}
    examples = [example | {"file": str(file)} for file in (folder / "a.jpg", damaged)]
    with closing(Worker()) as worker:
        worker.call("start", changes=read_changes(None, tiny), device=None, precision=None)
        with pytest.raises(InputError, match="not an image") as caught:
            worker.call("learn", examples=examples, newest=2)
    assert caught.value.path == damaged


def test_it_proposes_no_object_on_a_photo_like_those_that_had_none(folder, tiny, tmp_path):
    for number, name in enumerate("def"):
        Image.new("RGB", (400, 300), (number, 0, 0)).save(folder / f"{name}.jpg")
    examples = [
        {
            "file": str(folder / f"{name}.jpg"),
            "size": [400, 300],
            "boxes": [BOX] * count,
            "classes": [7] * count,
            "ignored": [False] * count,
        }
        for name, count in zip("abde", (1, 1, 0, 0), strict=True)
    ]
    proposer = Proposer(tmp_path / "scratch")
    assert not proposer.start(read_changes(None, tiny), None, None)
    proposer.learn(examples, 4)
    found, empty = proposer.propose([str(folder / name) for name in ("c.jpg", "f.jpg")], False)
    assert (len(found["box"]), found["class_key"], empty["box"]) == (4, 7, None)
