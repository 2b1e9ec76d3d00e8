"""The routes of `vggloc serve`. docs/deployment.md describes them."""

import asyncio
import io
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Template
from PIL import Image
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from vggloc.core import boxes
from vggloc.core.errors import InputError
from vggloc.core.results import MAX_GUESSES, Prediction
from vggloc.inference.localizer import Localizer
from vggloc.media.images import LARGE_PIXELS, KeptImage
from vggloc.report.pictures.cropping import CropShape, crop_suffix
from vggloc.report.pictures.image_files import encode_image
from vggloc.system.threads import pool_size
from vggloc.web.server import create_app
from vggloc.web.serving.uploads import OPENAPI_BODY, read_upload


class PredictQuery(BaseModel, extra="forbid"):
    min_score: float = Field(0, ge=0, le=1, description="Drop guesses that score less.")
    top: int = Field(MAX_GUESSES, ge=1, le=MAX_GUESSES, description="How many guesses to return.")


class CropQuery(BaseModel, extra="forbid"):
    margin: float = Field(0, description="Add this share of the box to each side.")
    aspect: str | None = Field(None, description="The aspect ratio, such as 4:3.")
    size: str | None = Field(None, description="The longer side, such as 512; or the size, such as 640x480.")
    pad: str | None = Field(
        None, description="The colour to pad with where the photo is too small, or black."
    )
    cut: bool = Field(False, description="Cut the box instead of padding the crop.")


class Error(BaseModel):
    error: str


_TAKES_AN_IMAGE: dict[str, Any] = {
    "openapi_extra": {"requestBody": OPENAPI_BODY},
    "responses": {"4XX": {"model": Error, "description": "The request was refused, and `error` says why."}},
}


def build_app(localizer: Localizer, max_bytes: int, max_queue: int) -> FastAPI:
    """At most `max_queue` images are being received, waiting or running at any time."""
    app, pool, queued = create_app("vggloc"), ThreadPoolExecutor(pool_size(localizer.threads)), 0
    for kind in (HTTPException, RequestValidationError, InputError):
        app.add_exception_handler(kind, _error_response)

    async def respond(request: Request, work: Callable[[str, bytes], Response]) -> Response:
        nonlocal queued
        if queued >= max_queue:
            raise HTTPException(429, f"the queue of {max_queue} is full; try again", {"Retry-After": "1"})
        queued += 1
        try:
            return await asyncio.wrap_future(pool.submit(work, *await read_upload(request, max_bytes)))
        finally:
            queued -= 1

    @app.post("/predict", response_model=Prediction, **_TAKES_AN_IMAGE)
    async def predict(request: Request, query: Annotated[PredictQuery, Query()]) -> Response:
        """The image's guesses, best first: the object that `vggloc predict --json` prints."""

        def work(name: str, image: bytes) -> Response:
            found = localizer.predict(image, query.min_score)
            return JSONResponse(replace(found, image=name, guesses=found.guesses[: query.top]).to_dict())

        return await respond(request, work)

    @app.post("/crop", response_class=Response, **_TAKES_AN_IMAGE)
    async def crop(request: Request, query: Annotated[CropQuery, Query()]) -> Response:
        """The best box's part of the image. The header X-Prediction holds that guess and the crop's box."""
        shape = CropShape(**query.model_dump())
        return await respond(request, lambda _, image: _crop(KeptImage(image), localizer, shape))

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """Answers at once, however long the queue is."""
        return {"status": "ok", "queued": queued}

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        page = Template(Path(__file__).with_name("docs.html").read_text(encoding="utf-8"), autoescape=True)
        return HTMLResponse(page.render(app.openapi()))

    return app


def _crop(image: KeptImage, localizer: Localizer, shape: CropShape) -> Response:
    prediction = localizer.predict(image)
    best = prediction.guesses[0]
    window = shape.window(best.box, prediction.width, prediction.height)
    # Otherwise a request of a few bytes could ask for a gigabyte.
    if max(boxes.area(window), np.prod(np.broadcast_to(shape.size or 0, 2))) > LARGE_PIXELS:
        raise InputError(f"the crop would pass this server's limit of {LARGE_PIXELS:,} pixels")
    cropped, encoded = shape.crop(image.loaded or image, prediction), io.BytesIO()
    encode_image(cropped, encoded, suffix := crop_suffix(cropped), "crop")
    header = json.dumps(best.to_dict() | {"crop": {"box": window}})
    kind = Image.MIME[Image.registered_extensions()[suffix]]
    return Response(encoded.getvalue(), headers={"X-Prediction": header}, media_type=kind)


def _error_response(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors())}, 400)
    return JSONResponse({"error": str(error)}, 400)
