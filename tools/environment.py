"""Lets the scripts here run on a fresh machine: what is missing is installed into the checkout's .venv."""

import importlib.util
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".venv"


def ensure_installed(extra: str = "", module: str = "vggloc") -> None:
    """Return if this Python has vggloc and `module`. Otherwise run the script again in .venv, and exit."""
    if all(importlib.util.find_spec(name) for name in ("vggloc", module)):
        return
    python = FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        print(f"Making {FOLDER}", file=sys.stderr)
        venv.create(FOLDER, with_pip=True)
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


def run_vggloc(verb: str, **defaults: str) -> None:
    ensure_installed()
    from vggloc.cli.main import main

    main([verb, *sys.argv[1:]], **defaults)
