"""Run the tests, after installing whatever is missing. Arguments go to pytest."""

import subprocess
import sys

from environment import ROOT, ensure_installed

ensure_installed("test", "hypothesis")
sys.exit(subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]], cwd=ROOT))
