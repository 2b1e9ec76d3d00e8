"""A loaded model, ready to predict."""

import os
from collections.abc import Iterable, Iterator, Sequence

from vggloc.config import TestSettings
from vggloc.data.images import AnyImage, as_photo
from vggloc.data.pictures import Picture
from vggloc.errors import InputError
from vggloc.inference.disk_cache import digest
from vggloc.inference.features import Extractor
from vggloc.inference.network import Network
from vggloc.inference.pipeline import Pipeline
from vggloc.inference.runtime import Runtime
from vggloc.model.saved import Model
from vggloc.results import Prediction
from vggloc.threads import map_ahead


class Localizer:
    """One model, or the fusion of several. It is safe to call from several threads."""

    def __init__(self, models: Sequence[Model], settings: TestSettings, runtime: Runtime) -> None:
        self.models, self.runtime, self.classes = models, runtime, models[0].description.classes
        for model in models[1:]:
            if _outputs(model) != _outputs(models[0]):
                raise InputError(f"{model.name} and {models[0].name} cannot be fused: their classes differ")
        extractors = {model.base.identity: Extractor(model.base, runtime) for model in models}
        networks = [Network(model, runtime, extractors[model.base.identity]) for model in models]
        self.pipeline = Pipeline(networks, settings)
        self.min_side = self.pipeline.min_side
        self.identity = digest([model.identity for model in models], settings, runtime.precision)

    def predict(self, image: AnyImage, min_score: float = 0.0) -> Prediction:
        """`image` is a path, a file's bytes, an RGB array or a PIL image."""
        photo = as_photo(image, self.min_side)
        answer = self.pipeline.dense(Picture(photo.width, photo.height, lambda: photo))
        guesses = tuple(guess for guess in self.pipeline.guesses(answer) if guess.score >= min_score)
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else ""
        return Prediction(name, photo.width, photo.height, guesses)

    def predict_many(
        self, images: Iterable[AnyImage], min_score: float = 0.0
    ) -> Iterator[Prediction | InputError]:
        """In order, decoding alongside the network. An unreadable image gives its error."""

        def attempt(image: AnyImage) -> Prediction | InputError:
            try:
                return self.predict(image, min_score)
            except InputError as error:
                return error

        return map_ahead(attempt, images)


def _outputs(model: Model) -> tuple[list[str], bool]:
    return [category.key for category in model.description.classes], model.description.knows_background
