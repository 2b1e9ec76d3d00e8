"""Train and score every row of the paper's two localization tables, and print them as Markdown.

Each row is compared with the one above it, image by image.
Finished runs in --out are used again, and a stopped one goes on.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from environment import ensure_installed

ensure_installed()

import vggloc  # noqa: E402
from vggloc.cli.console import show_messages_and_progress  # noqa: E402
from vggloc.data.overlaps import passes  # noqa: E402
from vggloc.evaluation.statistics import paired_difference  # noqa: E402
from vggloc.evaluation.verdicts import Verdict  # noqa: E402
from vggloc.runs.run_folder import RunFolder  # noqa: E402
from vggloc.system.allocator import keep_freed_memory  # noqa: E402

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--out", type=Path, default=Path("runs/paper-tables"))
parser.add_argument(
    "--quick",
    type=float,
    metavar="EPOCHS",
    help="for a small data set on a CPU: train the FC layers on a short schedule, then this many more epochs",
)
parser.add_argument(
    "--compare", type=Path, nargs="+", metavar="RUN", help="train nothing; these are the rows"
)
parser.add_argument("--kit-rule", action="store_true")
parser.add_argument("--blacklist", type=Path)
parser.add_argument("-o", dest="overrides", action="append", default=[], metavar="KEY=VALUE")
arguments = parser.parse_args()


def trained(name: str, recipe: str, *overrides: str) -> Path:
    folder = arguments.out / name
    if not RunFolder(folder).report.exists():
        vggloc.train(arguments.data, folder, recipe, [*overrides, *arguments.overrides], resume=True)
    return folder


class Models(NamedTuple):
    """The rows of the first table, then the two models of the second."""

    scr_fc: Path
    pcr_fc: Path
    pcr_all: Path
    at_256: Path
    at_384: Path


def paper_models() -> Models:
    names = ("scr-fc", "pcr-fc", "pcr-all", "pcr-all", "pcr-all-384-multiscale")
    return Models(*(trained(name, name) for name in names))


def quick_models(epochs: float) -> Models:
    """The FC rows get the same further epochs as the all-layer row, so that only the layers differ.

    The second table compares scales on FC layers alone, which saves half an hour of tuning on a CPU.
    """
    as_in_the_paper = ("lr=1e-3", "dropout=0.5", "shared_start=0", "mirror=false", "validations=1")
    at_256 = (*as_in_the_paper, "scale=256", "scales=256")
    at_384 = (*as_in_the_paper, "scale=384", "scales=352,384")
    scr, pcr = trained("scr-256", "scr-quick", *at_256), trained("pcr-256", "pcr-quick", *at_256)

    def more(name: str, start: Path, *overrides: str) -> Path:
        return trained(
            name, "pcr-all-quick", f"start={start}", f"epochs={epochs}", "batch_size=16", *overrides
        )

    return Models(
        more("scr-fc", scr, "head=scr", "layers=fc", *at_256),
        more("pcr-fc", pcr, "layers=fc", *at_256),
        more("pcr-all", pcr, *at_256),
        pcr,
        trained("pcr-384", "pcr-quick", *at_384),
    )


def table(protocol: str, rows: list[tuple[str, list[Path], list[str]]]) -> None:
    figure = "localization error" if protocol == "gt-class" else "top-5 localization error"
    columns = [f"{figure}, %", "change from the row above (95% interval)", "mean IoU", "published, on ILSVRC"]
    print(f"\n| {protocol} | {' | '.join(columns)} |\n{'|---' * 5}|")
    above = None
    for title, models, overrides in rows:
        evaluation = vggloc.evaluate(
            arguments.data,
            models,
            protocol=protocol,
            overrides=overrides,
            kit_rule=arguments.kit_rule,
            blacklist=arguments.blacklist,
        )
        scores, published = evaluation.scores[protocol], evaluation.published[protocol]
        wrong, change = wrong_images(protocol, scores.verdicts), ""
        if above:
            both = [path for path in wrong if path in above]
            mean, (low, high) = paired_difference([above[p] for p in both], [wrong[p] for p in both])
            change = f"{100 * mean:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"
        error, above = getattr(scores, published.metric), wrong
        cells = [f"{100 * error:.1f}", change, f"{scores.mean_iou:.3f}", f"{100 * published.error:.1f}"]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
    baseline = f"{100 * scores.mean_box_localization_error:.1f} | | {scores.mean_box_mean_iou:.3f}"
    print(f"| the mean box, given the true class | {baseline} | |", flush=True)


def wrong_images(protocol: str, verdicts: Sequence[Verdict]) -> dict[Path, bool]:
    """Whether each image's answer is wrong, without those where it matched only an ignored object."""
    if protocol == "dense":
        return {each.outcome.sample.path: not each.top5 for each in verdicts if each.top5 is not None}
    ious = {each.outcome.sample.path: each.iou for each in verdicts if each.iou is not None}
    return {path: not passes(iou, 0.5, arguments.kit_rule) for path, iou in ious.items()}


def paper_tables() -> None:
    models = quick_models(arguments.quick) if arguments.quick else paper_models()
    table(
        "gt-class",
        [
            ("SCR, FC layers", [models.scr_fc], []),
            ("PCR, FC layers", [models.pcr_fc], []),
            ("PCR, all layers", [models.pcr_all], []),
        ],
    )
    table(
        "dense",
        [
            ("S = 256, Q = 256", [models.at_256], []),
            ("S = 384, Q = 384", [models.at_384], ["scales=384"]),
            ("S = 384, Q = 352 and 384", [models.at_384], []),
            ("fusion of both models", [models.at_256, models.at_384], []),
        ],
    )


keep_freed_memory()
with show_messages_and_progress():
    if arguments.compare:
        for protocol in ("gt-class", "dense"):
            table(protocol, [(run.name, [run], arguments.overrides) for run in arguments.compare])
    else:
        paper_tables()
