"""How closely the fast paths agree with their references, on DATA's scoring split.

`classes`: top-1 and top-5 error beside PyTorch's in float32 on the same resized pixels, on ILSVRC data.
`export`: the ONNX model's boxes beside those of float32 `predict`.
`int8`: the 8-bit ONNX model's size, accuracy and speed in onnxruntime, beside `predict`'s.
`empty`: how often `--min-score` rejects real crops that hold no part of a labelled object.
`linear`: class accuracy beside logistic regression on FC6.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import vggloc
from vggloc.core import boxes, views
from vggloc.data.baseline import mean_box, mean_box_ious
from vggloc.data.loading import load_dataset
from vggloc.data.splits import scoring_split, training_samples
from vggloc.data.training_view import image_of
from vggloc.media.images import decode_image
from vggloc.media.rendering import render
from vggloc.system.threads import map_ahead


def classes() -> None:
    import peer
    import torch

    def our_pixels(path: Path, side: int) -> tuple[np.ndarray, tuple[int, int]]:
        photo = decode_image(path)
        return render(views.scaled(photo.width, photo.height, side), photo), (photo.width, photo.height)

    peer.FASTEST, peer.decode = torch.float32, our_pixels
    network, truths = peer.DenseNetwork(), np.array([[sample.main_label] for sample in samples])
    paths, index_of = [sample.path for sample in samples], {c.id: i for i, c in enumerate(dataset.classes)}
    for method in ("central", "dense"):
        ranked = {"PyTorch f32": [labels for labels, _ in network.classify(paths, method == "central")]}
        for precision in ("f32", "int8"):
            results = vggloc.classify(paths, overrides={"method": method}, precision=precision)
            ranked[precision] = [[index_of[guess.class_id] for guess in each.guesses] for each in results]
        for side, labels in ranked.items():
            right = np.equal(labels, truths)
            print(
                f"{method}, {side}: {1 - right[:, 0].mean():.2%} / {1 - right.any(axis=1).mean():.2%}",
                flush=True,
            )


def export() -> None:
    import onnxruntime

    images = [decode_image(sample.path).pixels for sample in samples]
    for recipe in arguments.recipes or [None]:
        localizer = vggloc.load(arguments.model, recipe, precision="f32")
        with tempfile.TemporaryDirectory() as folder:
            session = onnxruntime.InferenceSession(vggloc.export(arguments.model, folder, "onnx", recipe))
        gaps = [
            np.abs(
                session.run(["boxes"], {"image": image})[0][0] - localizer.predict(image).guesses[0].box
            ).max()
            for image in images
        ]
        print(f"{recipe}: {np.sum(np.less(gaps, 1))} of {len(gaps)} first boxes within a pixel;", end=" ")
        print(f"the median gap is {np.median(gaps):.3f}, and the largest {max(gaps):.2f}", flush=True)


def int8() -> None:
    """Both sides get decoded photos one by one. Each first box is scored against the photo's main class."""
    import onnxruntime

    images, localizer = [decode_image(sample.path).pixels for sample in samples], vggloc.load(arguments.model)
    with tempfile.TemporaryDirectory() as folder:
        file = vggloc.export(arguments.model, folder, "onnx", precision="int8")
        session = onnxruntime.InferenceSession(file)
        print(f"{file.stat().st_size / 1e6:.0f} MB")
    for side, first_box in {
        "predict": lambda image: localizer.predict(image).guesses[0].box,
        "onnxruntime": lambda image: session.run(["boxes"], {"image": image})[0][0],
    }.items():
        first_box(images[0])
        began = time.perf_counter()
        found = list(map(first_box, images))
        rate = len(images) / (time.perf_counter() - began)
        ious = np.array(
            [boxes.iou(b, s.boxes_of(s.main_label)).max() for b, s in zip(found, samples, strict=True)]
        )
        print(f"{side}: {np.mean(ious > 0.5):.1%} / {np.mean(ious > 0.75):.1%}, {rate:.1f} photos a second")
    ious = mean_box_ious(mean_box(training_samples(dataset)), samples)
    print(f"mean box: {np.mean(ious > 0.5):.1%} / {np.mean(ious > 0.75):.1%}")


def empty() -> None:
    """The largest strip beside, above or below all of the objects, if it is a quarter of the photo."""
    crops = []
    for sample in samples:
        (x0, y0), (x1, y1) = sample.boxes[:, :2].min(axis=0), sample.boxes[:, 2:].max(axis=0)
        width, height = sample.width, sample.height
        strips = np.array(
            [[0, 0, x0, height], [x1, 0, width, height], [0, 0, width, y0], [0, y1, width, height]], int
        )
        left, top, right, bottom = strip = strips[boxes.area(strips).argmax()]
        if boxes.area(strip) > width * height / 4:
            crops.append(decode_image(sample.path).pixels[top:bottom, left:right])
    localizer = vggloc.load(arguments.model)
    for name, images in (
        ("crops with no object", crops),
        ("whole photos", [sample.path for sample in samples]),
    ):
        scores = np.array([each.guesses[0].score for each in localizer.predict_many(images)])
        print(
            f"{len(scores)} {name}, rejected:",
            ", ".join(f"{np.mean(scores < at):.0%} at {at}" for at in (0.1, 0.2, 0.5)),
        )


def linear() -> None:
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.preprocessing import normalize

    localizer, training = vggloc.load(arguments.model), training_samples(dataset)
    extract = localizer.pipeline.models[0].extract

    def fc6(part: list) -> tuple[np.ndarray, list[int]]:
        rows = map_ahead(
            lambda s: extract(image_of(s), views.squeezed(s.width, s.height, 224))["embedding"][0], part
        )
        return normalize(list(rows)), [sample.main_label for sample in part]

    fitted = GridSearchCV(LogisticRegression(max_iter=300), {"C": [1, 10, 100, 1000]}, cv=3).fit(
        *fc6(training)
    )
    ours = vggloc.evaluate(arguments.data, localizer, protocol="dense").scores["dense"].class_accuracy
    print(f"vggloc {ours:.1%}; logistic regression on all training images {fitted.score(*fc6(samples)):.1%}")


CHECKS = {each.__name__: each for each in (classes, export, int8, empty, linear)}
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("check", choices=CHECKS)
parser.add_argument("data", type=Path)
parser.add_argument("--model", type=Path)
parser.add_argument("--recipes", nargs="+", help="the presets to export")
parser.add_argument("--images", type=int, help="only the first so many")
arguments = parser.parse_args()
dataset = load_dataset(arguments.data)
samples = scoring_split(dataset, None)[1][: arguments.images]
CHECKS[arguments.check]()
