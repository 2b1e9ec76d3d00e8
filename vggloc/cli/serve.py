"""`vggloc serve`."""

from typing import Annotated

import typer

from vggloc.cli import options
from vggloc.cli.console import console


def command(
    model: options.Models = None,
    backbone: options.Backbone = None,
    label: options.Label = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 opens the server to other machines.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port to listen on. 0 takes a free one.")] = 8000,
    max_body: Annotated[
        float, typer.Option(min=0, max=2000, metavar="MB", help="Refuse uploads larger than this.")
    ] = 50,
    max_queue: Annotated[
        int, typer.Option(min=1, help="Refuse new requests while this many are in progress.")
    ] = 32,
    recipe: options.Recipe = None,
    overrides: options.Overrides = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Serve a model over HTTP: POST a photo to /predict for its box, or to /crop for its crop."""
    from vggloc.api.loading import load
    from vggloc.web import server
    from vggloc.web.serving.app import build_app

    with server.listen(host, port) as listener:  # first, so that a port in use is reported at once
        localizer = load(
            model, recipe, overrides or (), device, precision, True, backbone=backbone, label=label
        )
        console.print(f"Serving on {server.url_of(listener)}; /docs describes the routes. Ctrl-C stops it.")
        server.run(build_app(localizer, round(max_body * 1e6), max_queue), listener)
