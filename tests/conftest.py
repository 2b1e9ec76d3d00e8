import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import vggloc
from vggloc.cli.main import main
from vggloc.core.errors import InputError
from vggloc.data.synthetic import write_shapes
from vggloc.model.backbones.dinov2.backbone import Dinov2
from vggloc.model.backbones.vgg.backbone import hub_vgg

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """Real photographs, which are not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("no real photographs beside the checkout")
    return SHARED_DATA


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: gives the exit status, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return stop.value.code or 0, captured.out, captured.err

    return run


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The tests neither read nor fill the user's cache of graphs and features."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VGGLOC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def downloaded(backbone):
    try:
        assert len(backbone.weights)
    except InputError as error:
        pytest.skip(str(error))
    return backbone


@pytest.fixture(scope="session")
def hub():
    """The pretrained VGG16, which is downloaded the first time."""
    return downloaded(hub_vgg())


@pytest.fixture(scope="session")
def dinov2():
    return downloaded(Dinov2())


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("data") / "shapes", train=24, test=9)


@pytest.fixture(scope="session")
def tiny():
    """Settings for a network with a sixteenth of the channels and random weights, and a few steps."""
    return {
        "configuration": "A",
        "weights": "none",
        "narrowing": 16,
        "steps": 6,
        "batch_size": 8,
        "validations": 2,
        "views": 3,
    }


@pytest.fixture(scope="session")
def guided_run(shapes, tiny, tmp_path_factory):
    """A voting head that is told the class, since one of its images holds two."""
    data = shutil.copytree(shapes, tmp_path_factory.mktemp("mixed") / "data")
    with (data / "train.csv").open("a") as labels:
        labels.writelines(f"train-00{number}.jpg,corner,0,0,20,20\n" for number in range(6))
    return vggloc.train(data, data.parent / "run", None, tiny | {"steps": 80}).folder


@pytest.fixture(scope="session")
def tiny_runs(shapes, tiny, tmp_path_factory):
    """A finished run of each kind."""
    folder = tmp_path_factory.mktemp("project") / "runs"
    return {
        recipe: vggloc.train(shapes, folder / recipe, recipe, tiny | {"lr": 1e-4}).folder
        for recipe in ("default", "pcr-all", "pcr-fc", "scr-fc")
    }
