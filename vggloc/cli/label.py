"""`vggloc label`: the labelling page."""

import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from vggloc.cli import options
from vggloc.cli.console import console

DEFAULT_BACKBONE = "dinov2"


def command(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Photos, with or without labels.")],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="A folder or .json file for the labels. By default they go in FOLDER."
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", help="The page's port. By default a free one.", show_default=False)
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print the address, and open no browser.")
    ] = False,
    backbone: Annotated[
        str | None, typer.Option(help="The pretrained network: dinov2 (the default here) or vgg16.")
    ] = None,
    overrides: options.Overrides = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Label photos in the browser, with a model that learns as you go and proposes the boxes."""
    from vggloc.config import read_changes
    from vggloc.model.backbones import backbone_named
    from vggloc.web import server
    from vggloc.web.labelling.launch import open_page
    from vggloc.web.labelling.learner import ModelOptions

    changes = read_changes(None, overrides or ())
    backbone = backbone or str(changes.get("network.backbone", DEFAULT_BACKBONE))
    changes["network.backbone"] = backbone_named(backbone.lower()).kind
    with open_page(folder, out, port, ModelOptions(changes, device, precision)) as page:
        url, session = server.url_of(page.listener), page.session
        for notice in session.notices:
            console.print(f"warning: {notice}")
        print(f"Labelling {len(session.photos):,} photos at {url}", flush=True)
        print(f"Each label is saved in {session.store.file}. Ctrl-C stops.", flush=True)
        if not no_browser:  # with some browsers, this returns only when they are closed
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.run(page.app, page.listener)
