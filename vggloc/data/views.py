"""Views: a scale, crop or mirror of an image, with the way there and back for its boxes."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vggloc import boxes
from vggloc.boxes import Box
from vggloc.data.images import Photo

CROP = 224  # the side of the network's input
STRIDE = 32  # between the windows of a larger input
CLOSE_UP_MARGIN = 1.45
MAX_ASPECT = 6  # a longer panorama is squeezed, which bounds the network's memory
PADDING = (124, 116, 104)  # ImageNet's mean colour


@dataclass(frozen=True)
class View:
    """`region` of the image, which may reach outside it, stretched to `width` x `height` pixels."""

    region: Box
    width: int
    height: int
    mirrored: bool = False

    def mirror(self) -> "View":
        return replace(self, mirrored=not self.mirrored)

    def from_image(self, corners: ArrayLike) -> np.ndarray:
        origin, zoom = self._origin_and_zoom()
        return self._flipped((np.asarray(corners) - origin) * zoom)

    def to_image(self, corners: ArrayLike) -> np.ndarray:
        origin, zoom = self._origin_and_zoom()
        return self._flipped(np.asarray(corners)) / zoom + origin

    def crop(self, left: int, top: int, width: int = CROP, height: int = CROP) -> "View":
        """A part of this view, given in its own pixels."""
        region = boxes.as_box(self.to_image([left, top, left + width, top + height]))
        return View(region, width, height, self.mirrored)

    def central_crop(self) -> "View":
        return self.crop((self.width - CROP) // 2, (self.height - CROP) // 2)

    def windows(self) -> np.ndarray:
        """What each output of the fully convolutional net looks at: [rows * columns, 4], row by row."""
        top, left = np.mgrid[: self.height - CROP + 1 : STRIDE, : self.width - CROP + 1 : STRIDE]
        return np.stack([left, top, left + CROP, top + CROP], axis=-1).reshape(-1, 4).astype(float)

    def render(self, photo: Photo) -> np.ndarray:
        """The view's pixels, [height, width, 3]."""
        pixels = photo.pixels
        extent = np.array([photo.width, photo.height] * 2)
        decoded = np.array(pixels.shape[1::-1] * 2) / extent  # the photo may be decoded at a reduced size
        origin, zoom = self._origin_and_zoom()
        inside = boxes.clip(self.region, photo.width, photo.height) * decoded
        x0, y0, x1, y1 = np.concatenate([np.floor(inside[:2]), np.ceil(inside[2:])]).astype(int)
        part = pixels[y0:y1, x0:x1]
        if not part.size:
            return np.full((self.height, self.width, 3), PADDING, np.uint8)

        # Whole pixels are resized with a filter that does not alias; a warp then places them exactly.
        place = (np.array([x0, y0, x1, y1]) / decoded - origin) * zoom
        size = np.clip(np.rint(boxes.sizes(place)), 1, 4 * max(self.width, self.height)).astype(int)
        shrinking = size[0] * size[1] < part.shape[0] * part.shape[1]
        part = cv2.resize(
            part, size.tolist(), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
        )
        if not np.allclose(place, [0, 0, self.width, self.height]):
            stretch = boxes.sizes(place) / size
            matrix = np.column_stack([np.diag(stretch), place[:2] + (stretch - 1) / 2])
            part = cv2.warpAffine(part, matrix, (self.width, self.height), borderValue=PADDING)
        return cv2.flip(part, 1) if self.mirrored else part

    def _origin_and_zoom(self) -> tuple[np.ndarray, np.ndarray]:
        x0, y0, x1, y1 = self.region
        return np.array([x0, y0] * 2), np.array([self.width / (x1 - x0), self.height / (y1 - y0)] * 2)

    def _flipped(self, corners: np.ndarray) -> np.ndarray:
        if not self.mirrored:
            return corners
        return corners[..., [2, 1, 0, 3]] * [-1, 1, -1, 1] + [self.width, 0, self.width, 0]


def squeezed(width: int, height: int) -> View:
    """The whole image as one square input."""
    return View((0.0, 0.0, float(width), float(height)), CROP, CROP)


def scaled(width: int, height: int, shorter_side: int) -> View:
    """The whole image in its own proportions: the paper's S and Q."""
    across, down = (
        round(min(side / min(width, height), MAX_ASPECT) * shorter_side) for side in (width, height)
    )
    return View((0.0, 0.0, float(width), float(height)), across, down)


def close_up(box: ArrayLike) -> View:
    """A second look: a box and some of its surroundings as one square input."""
    centre_size = boxes.corners_to_centre_size(box)
    centre_size[2:] = np.maximum(centre_size[2:], max(centre_size[2:].max() / 4, 4)) * CLOSE_UP_MARGIN
    return View(boxes.as_box(boxes.centre_size_to_corners(centre_size)), CROP, CROP)
