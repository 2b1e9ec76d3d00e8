"""One side of one row of speed.py, in a process of its own: `warm.py SIDE WORK MODEL`.

MODEL is a backbone's name, or a PCR model. Each line of input is a JSON list of photos. The reply is a line
with the seconds that they took, and each one's classes and boxes. `embed` loads its model in each call, so
there both sides' times include that.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import vggloc
from vggloc.model.saved import load_model, load_shipped_model

side, work, model = sys.argv[1:]


def our_work() -> Callable[[list[Path]], list | None]:
    index_of = {category.id: index for index, category in enumerate(load_shipped_model().metadata.classes)}

    def answers(results: list) -> list:
        return [
            (
                [index_of.get(g.class_id) for g in each.guesses],
                [getattr(g, "box", None) for g in each.guesses],
            )
            for each in results
        ]

    def embed(files: list[Path]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            vggloc.embed(files, Path(folder, "descriptors.npy"))

    if work == "embed":
        return embed
    if work in ("dense", "central"):
        classifier = vggloc.load_classifier(overrides={"method": work}, bulk=True)
        return lambda files: answers(classifier.classify_many(files))
    chosen = {"model": model} if work == "localize" else {"backbone": model}
    one_pass = ["scales=256", "mirror=false"] if work == "localize" else ["zoom=0"]
    localizer = vggloc.load(**chosen, overrides=one_pass, bulk=work != "singly")
    return lambda files: answers(
        map(localizer.predict, files) if work == "singly" else localizer.predict_many(files)
    )


def their_work() -> Callable[[list[Path]], list | None]:
    import peer

    if work in ("many", "singly"):
        shipped = peer.SHIPPED[model]()
        return lambda files: shipped.predict(files, 1 if work == "singly" else 8)
    if work == "embed":
        return lambda files: peer.DenseNetwork().embed(files).any() and None
    network = peer.DenseNetwork(Path(model) if work == "localize" else None)
    if work == "localize":
        threshold = load_model(model).metadata.test.merge_threshold
        return lambda files: network.localize(files, threshold)
    return lambda files: network.classify(files, central=work == "central")


run = our_work() if side == "vggloc" else their_work()
for line in sys.stdin:
    began = time.perf_counter()
    result = run([Path(name) for name in json.loads(line)])
    print(json.dumps([time.perf_counter() - began, result], default=np.ndarray.tolist), flush=True)
