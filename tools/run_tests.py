"""Run the tests, after installing whatever is missing. Arguments go to pytest."""

import os
import subprocess
import sys

from environment import ROOT, ensure_installed

ensure_installed("test", "xdist")
# The tests' networks are too small to share among cores, so each core runs tests of its own. Paddle's
# threads would spin while they wait for one another. Each worker may hold 3 GB.
parallel = ["--numprocesses=logical", "--maxprocesses=4", "--dist=loadfile"]
environment = os.environ | {"OMP_NUM_THREADS": "1"}
sys.exit(
    subprocess.call([sys.executable, "-m", "pytest", *parallel, *sys.argv[1:]], cwd=ROOT, env=environment)
)
