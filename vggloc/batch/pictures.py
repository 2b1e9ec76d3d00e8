"""A prediction job's drawings and crops."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from vggloc.batch.inputs import InputFile
from vggloc.batch.options import PredictOptions
from vggloc.core.results import Crop, Prediction
from vggloc.media.images import AnyImage, open_image
from vggloc.media.video import Frame, video_writer
from vggloc.report.pictures.cropping import CropShape, crop_suffix, is_padded
from vggloc.report.pictures.drawing import draw_prediction
from vggloc.report.pictures.picture_folder import PictureFolder

logger = logging.getLogger(__name__)


class PictureWriter:
    """Writes drawings and crops. For a `resumed` result, those that already exist are kept."""

    def __init__(self, options: PredictOptions) -> None:
        self._inputs: set[str] = set()
        self._top = options.top or 1
        self._shape = CropShape(options.margin, options.aspect, options.size, options.pad, options.cut)
        self._counts: Counter[str] = Counter()
        self._drawings, self._crops = (
            None if folder is None else PictureFolder(Path(folder), kind, self._inputs)
            for folder, kind in ((options.draw, "drawing"), (options.crop, "crop"))
        )
        self._folders = [folder for folder in (self._drawings, self._crops) if folder]

    @property
    def wanted(self) -> bool:
        return bool(self._folders)

    def is_own_picture(self, file: Path) -> bool:
        return any(folder.is_own_picture(file) for folder in self._folders)

    def protect_inputs(self, sources: Sequence[InputFile]) -> None:
        if self.wanted:
            self._inputs.update(os.path.realpath(source.file) for source in sources)

    def write_photo(
        self, source: InputFile, prediction: Prediction, resumed: bool, loaded: Image.Image | None = None
    ) -> Prediction:
        """Save the drawing and crop, from `loaded` if given. Returns the prediction with its `crop`."""
        photo = loaded or source.path
        with open_image(photo) as image:
            suffix = crop_suffix(image)
            profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
        if self._drawings:
            target = self._drawings.place(source.path, source.name, ".jpg")
            if not (resumed and target.exists()):
                drawing = draw_prediction(photo, prediction, self._top)
                drawing.info["icc_profile"] = profile
                self._drawings.save(drawing, source.path, target)
                del drawing  # it may take 800 MB
        return self._write_crop(source.path, photo, source.name, suffix, prediction, resumed)

    def write_frame(
        self, source: InputFile, frame: Frame, prediction: Prediction, resumed: bool
    ) -> tuple[Prediction, np.ndarray | None]:
        """Save the frame's crop. Returns the prediction with its `crop`, and the frame for `drawn_video`."""
        name = f"{source.name}/{frame.number:06}"
        drawing = np.asarray(draw_prediction(frame.photo, prediction, self._top)) if self._drawings else None
        return self._write_crop(source.path, frame.photo, name, ".jpg", prediction, resumed), drawing

    def count_crop(self, prediction: Prediction) -> None:
        if crop := prediction.crop:
            padded = is_padded(crop.box, prediction.width, prediction.height)
            self._counts.update(crops=1, padded=int(padded), enlarged=int(self._shape.enlarges(crop.box)))

    def log_counts(self) -> None:
        if self._crops:
            logger.info(
                "crops: {crops}, of which {padded} padded and {enlarged} enlarged".format_map(self._counts)
            )

    @contextmanager
    def drawn_video(self, source: InputFile, rate: float) -> Iterator[Callable[[np.ndarray], None] | None]:
        if self._drawings is None:
            yield None
            return
        target = self._drawings.place(source.path, source.name, ".mp4")
        with video_writer(target, rate, self._drawings.stamp(source.path)) as add:
            yield add

    def _write_crop(
        self, source: Path, image: AnyImage, name: str, suffix: str, prediction: Prediction, resumed: bool
    ) -> Prediction:
        if self._crops is None or not prediction.guesses:
            return prediction
        target = self._crops.place(source, name, suffix)
        if not (resumed and target.exists()):
            self._crops.save(self._shape.crop(image, prediction), source, target)
        window = self._shape.window(prediction.guesses[0].box, prediction.width, prediction.height)
        return replace(prediction, crop=Crop(str(target), window))
