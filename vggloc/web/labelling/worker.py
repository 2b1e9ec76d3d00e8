"""A child process that trains and predicts, so that the page never waits for either.

Calls and answers are lines of JSON on its standard input and output.
"""

import json
import logging
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from vggloc.core.errors import InputError, VgglocError
from vggloc.system import progress
from vggloc.system.allocator import keep_freed_memory

Report = Callable[[str, int, int | None], None]  # takes what is being done, and how much of how much
# It imports from where this process does, and so never from a folder of photos.
_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
_NICENESS = 10
_SECONDS_BETWEEN_REPORTS = 0.2


class Worker:
    """Calls the methods of a `Proposer`, one at a time. Another thread may close it, to end a call."""

    def __init__(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="vggloc-label-")
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, self._scratch, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the server, which then ends this process
        )

    def call(self, method: str, report: Report | None = None, **arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError, ValueError):  # the process has ended, or was closed
            self._process.stdin.write(json.dumps([method, arguments]).encode() + b"\n")
            self._process.stdin.flush()
            for kind, content in map(json.loads, self._process.stdout):
                if kind == "result":
                    return content
                if kind == "error":
                    message, file = content
                    raise InputError(message, Path(file)) if file else VgglocError(message)
                if report:
                    report(*content)
        self.close()
        raise VgglocError(f"the training process ended with status {self._process.returncode}")

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # which closes its pipes, and waits
            pass
        shutil.rmtree(self._scratch, ignore_errors=True)


def serve(scratch: str) -> None:
    """The child's side. It ends with its input, and so with the server, even if that was killed."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints is no answer
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    keep_freed_memory()
    if hasattr(os, "nice"):
        os.nice(_NICENESS)

    def read() -> None:
        for line in sys.stdin.buffer:
            calls.put(line)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)

    def answer(kind: str, content: object) -> None:
        with suppress(BrokenPipeError):
            print(json.dumps([kind, content]), file=answers, flush=True)

    def show(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        shown = 0.0
        for done, item in enumerate(items):
            if time.monotonic() - shown > _SECONDS_BETWEEN_REPORTS:
                shown = time.monotonic()
                answer("progress", [description, done, total])
            yield item

    threading.Thread(target=read, daemon=True).start()
    logging.getLogger("vggloc").addHandler(logging.NullHandler())  # every round would repeat its warnings
    progress.display.set(show)
    progress.announcer.set(lambda description: answer("progress", [description, 0, None]))

    from vggloc.web.labelling.proposer import Proposer  # the server imports no network

    proposer = Proposer(Path(scratch))
    for method, arguments in map(json.loads, iter(calls.get, None)):
        try:
            answer("result", getattr(proposer, method)(**arguments))
        except (VgglocError, OSError) as error:
            file = error.filename if isinstance(error, OSError) else getattr(error, "path", None)
            answer("error", [str(error), file and str(file)])
