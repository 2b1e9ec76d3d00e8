"""`predict` with the shipped model, beside the same network in PyTorch, from JPEG files to boxes.

DATA is ILSVRC data: its scoring split gives the photos, and the accuracy of both sides.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from processes import VGGLOC, measure

from vggloc import boxes
from vggloc.data.baseline import mean_box, mean_box_ious
from vggloc.data.loading import load_dataset
from vggloc.data.splits import scoring_split, training_samples

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--images", type=int, default=400)
arguments = parser.parse_args()
dataset = load_dataset(arguments.data)
samples = scoring_split(dataset, None)[1][: arguments.images]
paths = [sample.path for sample in samples]


def timed(work: Callable[[], object]) -> tuple[float, object]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def row(work: str, ours: float, theirs: float, note: str = "") -> None:
    print(f"| {work} | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.2f} | {note} |", flush=True)


def top5_error(answers: Sequence[tuple[list[int], list]]) -> float:
    return 1 - np.mean(
        [
            any(
                label == sample.main_label and boxes.iou(box, sample.boxes_of(label)).max() > 0.5
                for label, box in zip(*answer, strict=True)
            )
            for answer, sample in zip(answers, samples, strict=True)
        ]
    )


def large_copies(folder: Path, count: int) -> list[Path]:
    """12 megapixels, with the grain that makes a camera's files as large as they are."""
    grain = np.random.default_rng(0).integers(-7, 8, (3000, 4000, 1), np.int16)
    for path in paths[:count]:
        pixels = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000))) + grain
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{path.stem}.jpg", quality=92)
    return sorted(folder.iterdir())


print("| work | vggloc | peer | ratio | |\n|---|---|---|---|---|")
peer_script = (sys.executable, Path(__file__).with_name("peer.py"))
measure(*VGGLOC, "predict", paths[0])  # the graphs are built once for each machine
for work, files, repeats in (
    ("one photo, cold process", paths[:1], 3),
    (f"{len(paths)} photos, cold process", paths, 1),
):
    runs = [
        [measure(*command, *files) for command in ((*VGGLOC, "predict"), peer_script)] for _ in range(repeats)
    ]
    (ours, our_memory), (theirs, their_memory) = np.median(runs, axis=0)
    row(work, ours, theirs, f"{our_memory:.2f} GB against {their_memory:.2f} GB")

# Only now, or their memory would be counted against the processes above.
from peer import ShippedModel  # noqa: E402

import vggloc  # noqa: E402

localizer, peer = vggloc.load(), ShippedModel()
localizer.predict(paths[0]), peer.predict(paths[:8]), peer.predict(paths[:1])
ours, predictions = timed(lambda: list(localizer.predict_many(paths)))
theirs, answers = timed(lambda: peer.predict(paths))
label_of = {category.id: index for index, category in enumerate(dataset.classes)}
found = [
    ([label_of[g.class_id] for g in each.guesses], [g.box for g in each.guesses]) for each in predictions
]
baseline = np.mean(mean_box_ious(mean_box(training_samples(dataset)), samples) <= 0.5)
errors = f"top-5 error {top5_error(found):.1%} against {top5_error(answers):.1%}"
errors += f"; the mean box's, told the class, {baseline:.1%}"
row(f"{len(paths)} photos, warm", ours, theirs, errors)
small = ours / len(paths)

singles = (localizer.predict, lambda path: peer.predict([path]))
row("one photo, warm", *(np.median([timed(lambda: one(path))[0] for path in paths[:40]]) for one in singles))  # noqa: B023

with tempfile.TemporaryDirectory() as scratch:
    large = large_copies(Path(scratch), 12)
    seconds = timed(lambda: list(localizer.predict_many(large * 5)))[0] / (5 * len(large))
    size = np.mean([file.stat().st_size for file in large]) / 1e6
    row("12 megapixels, against our own small photos", seconds, small, f"{size:.1f} MB each")
