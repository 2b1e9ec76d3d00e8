"""Every command beside the same network in PyTorch, from JPEG files to answers, on the same cores.

DATA is ILSVRC data: its scoring split gives the photos, and the accuracy of both sides. Each side of each
row runs in a process of its own. PyTorch gets channels-last, batches, and bfloat16 where there is any.
Both sides make one pass over each photo, so our close-ups are turned off.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from processes import VGGLOC, in_turns, measure

from vggloc.core import boxes
from vggloc.data.baseline import mean_box, mean_box_ious
from vggloc.data.loading import load_dataset
from vggloc.data.splits import scoring_split, training_samples

HERE = Path(__file__).parent


def row(work: str, ours: tuple, theirs: tuple, note: str = "") -> None:
    """Each side is its seconds and its peak memory."""
    cells = [f"{seconds:.3g} s, {memory:.2f} GB" for seconds, memory, *_ in (ours, theirs)]
    print(f"| {work} | {' | '.join(cells)} | {theirs[0] / ours[0]:.2f} | {note} |", flush=True)


def errors(answers: list) -> str:
    """Top-1 and top-5: of class and box, or of the class alone where there are no boxes.

    DINOv2 names no class, so its one box is taken to be of the true one.
    """
    if len(answers[0][0]) == 1:
        answers = [([sample.main_label], found) for (_, found), sample in zip(answers, samples, strict=False)]
    right = np.array(
        [
            [
                label == sample.main_label
                and (box is None or boxes.iou(box, sample.boxes_of(label)).max() > 0.5)
                for label, box in zip(labels, found or [None] * 5, strict=True)
            ]
            for (labels, found), sample in zip(answers, samples, strict=False)
        ]
    )
    return f"{1 - right[:, 0].mean():.1%} / {1 - right.any(axis=1).mean():.1%}"


def warm(side: str, work: str, model: object = "vgg16") -> tuple:
    return sys.executable, HERE / "warm.py", side, work, model


def warm_row(title: str, work: str, files: list[Path], model: object = "vgg16", turn: int = 80) -> None:
    ours, theirs = in_turns([(warm(side, work, model), files) for side in ("vggloc", "torch")], turn)
    note = f"error {errors(ours[2])} against {errors(theirs[2])}" if ours[2] else ""
    row(f"{title}, {len(files)} photos", ours, theirs, note)


def predict(backbone: str = "vgg16") -> None:
    ours = (*VGGLOC, "predict", "--backbone", backbone, "-ozoom=0")
    commands = (ours, (sys.executable, HERE / "peer.py", backbone))
    for command in commands:  # graphs and bytecode are built once for each machine
        measure(*command, paths[0])
    for title, files, repeats in (("one photo", paths[:1], 3), (f"{len(paths)} photos", paths, 1)):
        runs = [[measure(*command, *files)[:2] for command in commands] for _ in range(repeats)]
        row(f"{backbone}: `predict`, cold process, {title}", *np.median(runs, axis=0))
    warm_row(f"{backbone}: `predict_many`, warm", "many", paths, backbone)
    warm_row(f"{backbone}: `predict` one by one, warm", "singly", paths[:200], backbone, turn=20)


def dinov2() -> None:
    predict("dinov2")


def large() -> None:
    """With the grain that makes a camera's files as large as they are."""
    grain, files = np.random.default_rng(0).integers(-7, 8, (3000, 4000, 1), np.int16), []
    for path in paths[:10]:
        pixels = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000))) + grain
        files.append(scratch / f"{path.stem}.jpg")
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(files[-1], quality=93)
    size = np.mean([file.stat().st_size for file in files]) / 1e6
    ours, small = in_turns([(warm("vggloc", "many"), each) for each in (files * 10, paths[:100])], turn=50)
    row("100 photos of 12 megapixels, against our own on small ones", ours, small, f"{size:.1f} MB each")


def dense() -> None:
    run = arguments.pcr or scratch / "pcr"
    if not arguments.pcr:
        settings = ("-oviews=1", "-osteps=50", "-oholdout=0.01", "-oscales=256", "-omirror=false")
        measure(*VGGLOC, "train", arguments.data, "-c", "pcr-quick", "--out", run, *settings)
    warm_row("the dense protocol, PCR at Q = 256", "localize", paths[:200], run / "best.safetensors", 40)


def classify() -> None:
    warm_row("`classify`, densely", "dense", paths[:200], turn=40)
    warm_row("`embed`", "embed", paths[:100], turn=100)


def step() -> None:
    def timed(side: str) -> tuple[float, float]:
        _, memory, printed = measure(sys.executable, HERE / "step.py", side, arguments.data)
        return float(printed), memory

    ours = timed("vggloc")
    row("a step of 8 on all layers, against float32", ours, timed("torch"))
    row("the same, against Paddle as installed", ours, timed("installed"))


def light() -> None:
    """Each against the least that its job could take."""
    python = measure(sys.executable, "-c", "import numpy, PIL.Image")
    row("`--help`, against importing NumPy and Pillow", measure(*VGGLOC, "--help"), python)
    reading = "import sys, pathlib, PIL.Image\n"
    reading += "for file in pathlib.Path(sys.argv[1]).rglob('*.JPEG'): PIL.Image.open(file)."
    for verb, options, least in (
        ("check", [], "load()"),
        ("convert", ["--to", "csv", "--out", scratch / "a.csv"], "size"),
    ):
        peer = measure(sys.executable, "-c", reading + least, arguments.data)
        row(
            f"`{verb}`, against Pillow's `{least}` of each photo",
            measure(*VGGLOC, verb, arguments.data, *options),
            peer,
        )
    scoring = measure(*VGGLOC, "eval", arguments.data, "--protocol", "dense", "--report", scratch / "a.html")
    row(
        "`eval`, against `predict`",
        scoring,
        measure(*VGGLOC, "predict", *(each.path for each in whole_split)),
    )


def growth() -> None:
    """On a narrow network, where the rest has the most to show."""
    narrow = ("-oconfiguration=A", "-oweights=none", "-onarrowing=32")
    sizes = []
    for count in (400, 4000):
        shutil.rmtree(scratch / "run", ignore_errors=True)
        command = ("train", arguments.data, "--out", scratch / "run", *narrow, f"-omax_images={count}")
        sizes.append(
            measure(*VGGLOC, *command, "-osteps=100", "-oviews=1", VGGLOC_CACHE=scratch / f"cache{count}")
        )
    row("`train` on 400 photos, against 4,000", *sizes)
    for count in (100, 10_000):
        (scratch / str(count)).mkdir()
        for number in range(count):
            (scratch / str(count) / f"{number}.jpg").symlink_to(paths[number % len(paths)])
    sizes = [
        measure(*VGGLOC, "predict", scratch / name, "--model", scratch / "run")
        for name in ("100", "100", "10000")
    ]
    row("`predict` on 100 photos, against 10,000", *sizes[1:])


# `large` is last, since the memory that it takes here would count against every process started later.
ROWS = {each.__name__: each for each in (predict, dinov2, dense, classify, step, light, growth, large)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
parser.add_argument("--pcr", type=Path, help="a run of pcr-quick on DATA; without it, a short one is trained")
arguments = parser.parse_args()
dataset = load_dataset(arguments.data)
whole_split = scoring_split(dataset, None)[1]
samples = whole_split[:400]
paths = [sample.path for sample in samples]
baseline = np.mean(mean_box_ious(mean_box(training_samples(dataset)), samples) <= 0.5)
print(f"Errors are top-1 / top-5. The mean box's, told the class, is {baseline:.1%}.\n")
print("| work | vggloc | peer | ratio | |\n|---|---|---|---|---|")
with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    for name in arguments.only:
        ROWS[name]()
