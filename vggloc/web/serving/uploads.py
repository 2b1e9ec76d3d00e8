"""Reading an image from a request, within limits on its size and time."""

import asyncio

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

UPLOAD_SECONDS = 60  # so that stalled clients cannot fill the queue for good

# FastAPI describes only the bodies that it parses itself.
_BINARY = {"type": "string", "format": "binary"}
OPENAPI_BODY = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _BINARY},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _BINARY}}},
    },
}


async def read_upload(request: Request, max_bytes: int) -> tuple[str, bytes]:
    """The image's name, which is empty unless it came as a multipart upload, and its bytes."""
    too_large = HTTPException(413, f"the body is larger than this server's limit of {max_bytes / 1e6:g} MB")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    received = 0

    async def receive() -> Message:  # a chunked body states no length
        nonlocal received
        message = await request.receive()
        if (received := received + len(message.get("body", b""))) > max_bytes:
            raise too_large
        return message

    try:
        name, image = await asyncio.wait_for(_read(Request(request.scope, receive)), UPLOAD_SECONDS)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive within {UPLOAD_SECONDS} seconds") from None
    if not image:
        raise HTTPException(400, "the body is empty; send an image's bytes, or a multipart upload of one")
    return name, image


async def _read(request: Request) -> tuple[str, bytes]:
    # Any other type is taken for an image: `curl --data-binary` calls its body a URL-encoded form.
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return "", await request.body()
    async with request.form() as form:
        parts = [part for _, part in form.multi_items()]
        if len(parts) != 1 or not isinstance(parts[0], UploadFile):
            raise HTTPException(400, "a multipart upload must hold just one file; options go in the URL")
        return parts[0].filename or "", await parts[0].read()
