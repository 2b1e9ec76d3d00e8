from pathlib import Path

import pytest
from hypothesis import settings

from vggloc.cli.main import main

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
