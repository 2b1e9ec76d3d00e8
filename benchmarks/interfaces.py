"""The rate of each way to predict, as a share of plain `predict`'s on the same inputs in the same run.

    python benchmarks/interfaces.py PHOTOS [--backbone dinov2]

The large photos and the video are made from those in PHOTOS. Loading the model is not timed.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from PIL import Image
from serving import CLIENTS, serving

import vggloc
from vggloc.core.results import Prediction
from vggloc.inference.localizer import Localizer
from vggloc.media.images import decode_image, find_images
from vggloc.media.video import video_writer

TWELVE_MEGAPIXELS, FULL_HD = (4000, 3000), (1920, 1080)
FRAMES_A_SCENE = 8


def enlarged(photo: Path, size: tuple[int, int]) -> np.ndarray:
    """With grain, so that it compresses no better than a camera's photo."""
    pixels = np.array(Image.fromarray(decode_image(photo).pixels).resize(size))
    return pixels.clip(0, 247) + np.random.default_rng(0).integers(0, 8, (*size[::-1], 1), np.uint8)


def make_inputs(photos: list[Path], folder: Path, large: int, frames: int) -> dict[str, list[Path]]:
    stems, video = [folder / str(number) for number in range(large)], folder / "video.mp4"
    for photo, stem in zip(photos, stems, strict=False):
        image = Image.fromarray(enlarged(photo, TWELVE_MEGAPIXELS))
        image.save(stem.with_suffix(".jpg"), quality=90)
        image.save(stem.with_suffix(".png"), compress_level=1)
    with video_writer(video, 25, "benchmark") as add:
        for number in range(frames):
            if number % FRAMES_A_SCENE == 0:
                scene = enlarged(photos[number // FRAMES_A_SCENE % len(photos)], FULL_HD)
            add(scene := np.roll(scene, 4, axis=1))
    return {
        "as given": photos,
        "12 MP JPEG": sorted(folder.glob("*.jpg")),
        "12 MP PNG": sorted(folder.glob("*.png")),
        "1080p video": [video],
    }


def rate(run: Callable[[], Iterable[object]]) -> float:
    start = time.perf_counter()
    results = list(run())
    if failures := [each for each in results if not isinstance(each, Prediction | httpx.Response)]:
        raise RuntimeError(failures[0])
    return len(results) / (time.perf_counter() - start)


def rates(files: list[Path], localizer: Localizer, client: httpx.Client, out: Path) -> dict[str, float]:
    job = partial(vggloc.predict, files, localizer)
    found = {
        "`predict`": rate(job),
        "`--crop`": rate(partial(job, crop=out / "crops")),
        "`--draw`": rate(partial(job, draw=out / "drawings")),
    }
    if files[0].suffix == ".mp4":
        return found
    contents, arrays = [file.read_bytes() for file in files], [decode_image(file).pixels for file in files]
    images = list(map(Image.fromarray, arrays))
    for kind, inputs in {"bytes": contents, "arrays": arrays, "PIL images": images}.items():
        found[f"`predict_many`, {kind}"] = rate(partial(localizer.predict_many, inputs))

    def post(route: str, content: bytes) -> httpx.Response:
        return client.post(route, content=content).raise_for_status()

    with ThreadPoolExecutor(CLIENTS) as pool:
        for route in ("/predict", "/crop"):
            found[f"`serve`, `{route}`"] = rate(partial(pool.map, partial(post, route), contents))
    return found


def print_table(columns: dict[str, dict[str, float]]) -> None:
    plain, *others = next(iter(columns.values()))
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    rows += [[f"{plain}, images a second", *(f"{each[plain]:.1f}" for each in columns.values())]]
    for name in others:
        shares = (f"{each[name] / each[plain]:.0%}" if name in each else "" for each in columns.values())
        rows.append([name, *shares])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="of photos")
    parser.add_argument("--backbone", default="vgg16")
    parser.add_argument("--photos", type=int, default=64)
    parser.add_argument("--large", type=int, default=8)
    parser.add_argument("--frames", type=int, default=48)
    arguments = parser.parse_args()
    photos = find_images(arguments.folder)[: arguments.photos]
    localizer = vggloc.load(backbone=arguments.backbone, bulk=True)
    with tempfile.TemporaryDirectory() as name, serving("--backbone", arguments.backbone) as (client, _):
        inputs = make_inputs(photos, Path(name), arguments.large, arguments.frames)
        rates(photos[:CLIENTS], localizer, client, Path(name, "warm-up"))
        print_table(
            {kind: rates(files, localizer, client, Path(name, kind)) for kind, files in inputs.items()}
        )


if __name__ == "__main__":
    main()
