"""Lets the scripts here run on a fresh machine: what is missing is installed into the checkout's .venv."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".venv"


def ensure_installed(extra: str = "", module: str = "vggloc") -> None:
    """Return if this Python has vggloc and `module`. Otherwise run the script again in .venv, and exit."""
    if all(importlib.util.find_spec(name) for name in ("vggloc", module)):
        return
    python = FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        _make_environment()
    # Isolated, since the checkout itself would pass for an installed vggloc.
    if subprocess.call([python, "-I", "-c", f"import vggloc, {module}"], stderr=subprocess.DEVNULL):
        print("Installing vggloc and its libraries, which takes a few minutes", file=sys.stderr)
        target = f"{ROOT}[{extra}]" if extra else str(ROOT)
        if status := subprocess.call([python, "-m", "pip", "install", "-q", "-e", target], stdout=sys.stderr):
            sys.exit(status)
    script = subprocess.Popen([python, *sys.argv])
    while True:
        try:
            sys.exit(script.wait())
        except KeyboardInterrupt:  # the script gets it too, and may want to save first
            continue


def _make_environment() -> None:
    """With the Python that Paddle is built for, which may be older than this one."""
    version = (ROOT / ".python-version").read_text().strip()
    python = sys.executable if sys.version.startswith(f"{version}.") else shutil.which(f"python{version}")
    print(f"Making {FOLDER}", file=sys.stderr)
    if not python or subprocess.call([python, "-m", "venv", FOLDER], cwd=ROOT):
        sys.exit(
            f"vggloc needs Python {version} with its venv module: Paddle has no build for a newer Python. "
            f"Install it, or run `uv venv --seed` in {ROOT}, and try again."
        )


def run_vggloc(verb: str, **defaults: str) -> None:
    ensure_installed()
    from vggloc.cli.main import main

    main([verb, *sys.argv[1:]], **defaults)
