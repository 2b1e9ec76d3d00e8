import hashlib
from contextvars import copy_context

import huggingface_hub
import pytest

from vggloc.core.errors import InputError
from vggloc.model.hub import HubWeights
from vggloc.system import progress

RIGHT, DAMAGED = b"weights", b"wei\0\0ts"
WEIGHTS = HubWeights("Toy", "toy/toy", "0" * 40, hashlib.sha256(RIGHT).hexdigest(), 1, "TOY_WEIGHTS")


@pytest.fixture
def hub_file(tmp_path, monkeypatch):
    """Stands in for the hub's client. Set `served`; `downloads` says whether each was without Xet."""

    class Client:
        file, served, downloads = tmp_path / "model.safetensors", RIGHT, []

    def download(*_, force_download, **__):
        if force_download or not Client.file.exists():
            Client.downloads.append(huggingface_hub.constants.HF_HUB_DISABLE_XET)
            Client.file.write_bytes(Client.served)
        return str(Client.file)

    def cached(*_, **__):
        return str(Client.file) if Client.file.exists() else None

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    return Client


def test_a_damaged_download_is_refused_and_the_right_one_then_replaces_it(hub_file):
    hub_file.served = DAMAGED
    with pytest.raises(InputError, match="model.safetensors: the download of Toy is damaged"):
        WEIGHTS.file()
    hub_file.served = RIGHT
    assert (WEIGHTS.file().read_bytes(), WEIGHTS.file().read_bytes(), len(hub_file.downloads)) == (
        RIGHT,
        RIGHT,
        2,
    )


def test_a_download_is_announced_as_progress_or_else_logged(hub_file, caplog):
    heard, context = [], copy_context()
    context.run(progress.announcer.set, heard.append)
    with caplog.at_level("INFO", "vggloc"):
        context.run(WEIGHTS.file)
        hub_file.file.unlink()
        WEIGHTS.file(), WEIGHTS.file()
    assert heard == caplog.messages == ["Downloading the pretrained Toy (1 MB, once)"]


@pytest.mark.parametrize("mirror", [False, True])
def test_xet_is_off_for_a_download_from_a_mirror(mirror, hub_file, monkeypatch):
    if mirror:
        monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:1")
    WEIGHTS.file()
    assert (hub_file.downloads, huggingface_hub.constants.HF_HUB_DISABLE_XET) == ([mirror], False)


@pytest.mark.parametrize("name", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
@pytest.mark.parametrize(("seconds", "used"), [(300, 300), (10**9, 86_400)])
def test_a_timeout_of_decades_is_cut_to_a_day(name, seconds, used, hub_file, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, name, seconds)
    WEIGHTS.file()
    assert getattr(huggingface_hub.constants, name) == used


def test_a_named_copy_is_checked_too(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_WEIGHTS", str(tmp_path / "copy"))
    (tmp_path / "copy").write_bytes(DAMAGED)
    with pytest.raises(InputError, match=r"copy \(TOY_WEIGHTS\) is not"):
        WEIGHTS.file()
