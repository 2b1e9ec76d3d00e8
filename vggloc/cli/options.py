"""The options that several verbs share."""

from pathlib import Path
from typing import Annotated

import typer

_DATA = "Labelled photos: a folder, a label file or a YAML layout file."

Photos = Annotated[list[str], typer.Argument(metavar="PATH", help="Photos, and folders of photos.")]
OptionalData = Annotated[Path | None, typer.Argument(metavar="DATA", help=_DATA)]
SeveralData = Annotated[
    list[Path] | None, typer.Argument(metavar="DATA", help=f"{_DATA} Several are merged.")
]
Backbone = Annotated[
    str | None,
    typer.Option(
        help="The pretrained network: vgg16 (the default) or dinov2. A trained model keeps its own."
    ),
]
Images = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder of the images, if it is not near the labels.")
]
Model = Annotated[Path | None, typer.Option("--model", metavar="RUN", help="A run folder or a model file.")]
Models = Annotated[
    list[Path] | None,
    typer.Option(
        "--model", metavar="RUN", help="A run folder or a model file. Repeat it to fuse several models."
    ),
]
Label = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Give every box this class name. The score then rates only the box."),
]
Recipe = Annotated[
    str | None,
    typer.Option("--recipe", "--config", "-c", help="A set of settings: a recipe's name, or a YAML file."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", "-o", metavar="KEY=VALUE", help="Change a setting. docs/settings.md lists them."),
]
Split = Annotated[str | None, typer.Option(help="The split to score. By default test, or else val.")]
Device = Annotated[str | None, typer.Option(help="cpu, gpu or gpu:N. By default the GPU, if there is one.")]
Precision = Annotated[
    str | None,
    typer.Option(help="The backbone's precision on a CPU: int8 (the default on x86), bf16 or f32."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SkipUnreadable = Annotated[
    bool, typer.Option("--skip-unreadable", help="Skip labelled images that cannot be read, and go on.")
]
