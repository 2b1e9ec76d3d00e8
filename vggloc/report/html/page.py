"""An evaluation as one self-contained HTML page, of bounded size."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vggloc.core.results import Category
from vggloc.evaluation.evaluation import Evaluation
from vggloc.evaluation.scoring import Confusion, Scores
from vggloc.evaluation.verdicts import Kind, Verdict
from vggloc.report import text
from vggloc.report.html.cards import Card, with_thumbnails
from vggloc.report.html.charts import Chart, Line, charts_svg
from vggloc.report.html.curves import History, curve_charts
from vggloc.report.html.markup import render, write_markup
from vggloc.report.pictures import marks
from vggloc.system.files import check_replaceable

MAX_CARDS, CARDS_AT_EACH_END = 200, 24
MAX_MATRIX_CLASSES, MAX_LISTED_CONFUSIONS = 50, 15


@dataclass(frozen=True)
class Matrix:
    """The confusion matrix, or the part of it around the most confused classes."""

    columns: list[str]
    rows: list[tuple[str, list[int]]]
    classes: int  # in the whole matrix
    commonest: list[Confusion]


def check_report_destination(path: Path) -> None:
    """Raise InputError, before the work starts, where `write_report` would."""
    check_replaceable(path, "page")


def write_report(evaluation: Evaluation, path: Path, history: History = ()) -> None:
    """The confusion matrix and gallery come from the protocol that predicts classes, if one was run."""
    curves = charts_svg(charts) if (charts := curve_charts(history)) else None
    if evaluation.classification:
        matrix = confusion_matrix(evaluation.classification.confusion)
        write_markup(
            render("classes.html", evaluation=evaluation, text=text, curves=curves, matrix=matrix), path
        )
        return
    protocol = max(
        evaluation.scores, key=lambda name: (bool(evaluation.scores[name].confusion), name == "dense")
    )
    scores = evaluation.scores[protocol]
    cards = [_card(verdict, evaluation.classes) for verdict in gallery_verdicts(scores.verdicts)]
    page = render(
        "report.html",
        evaluation=evaluation,
        text=text,
        protocol=protocol,
        threshold_charts={
            name: charts_svg([[_threshold_chart(each)]]) for name, each in evaluation.scores.items()
        },
        curves=curves,
        matrix=confusion_matrix(scores.confusion),
        cards=with_thumbnails(cards),
        legend={"true box": marks.TRUE, "right": marks.RIGHT, "wrong": marks.WRONG, "ignored": marks.IGNORED},
    )
    write_markup(page, path)


def gallery_verdicts(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Choose the worst and best overall, then of each class in turn up to MAX_CARDS. Sorted worst first."""
    ranked = sorted(verdicts, key=lambda each: (each.kind in (Kind.RIGHT, Kind.IGNORED), each.answer_iou))
    ranks_of_class = defaultdict(list)
    for rank, verdict in enumerate(ranked):
        ranks_of_class[verdict.label].append(rank)
    turn = {}
    for ranks in ranks_of_class.values():
        for place, rank in enumerate(ranks):
            at_an_end = min(rank, len(ranked) - 1 - rank) < CARDS_AT_EACH_END
            turn[rank] = (-1, 0) if at_an_end else (min(place, len(ranks) - 1 - place), ranks[0])
    return [ranked[rank] for rank in sorted(sorted(turn, key=turn.__getitem__)[:MAX_CARDS])]


def confusion_matrix(cells: Sequence[Confusion]) -> Matrix | None:
    """None where there is only one cell to show. The cells come commonest first."""
    if len(cells) < 2:
        return None
    mistakes = [cell for cell in cells if cell.guessed != cell.true]
    involved = dict.fromkeys(
        each for cell in (*mistakes, *cells) for each in (cell.true, cell.guessed) if each
    )
    shown = sorted(list(involved)[:MAX_MATRIX_CLASSES], key=lambda category: category.name)
    places: dict[Category | None, int] = {category: place for place, category in enumerate(shown)}
    other, none = len(shown), len(shown) + 1
    places[None] = none
    counts: dict[Category, Counter[int]] = defaultdict(Counter)
    for cell in cells:
        counts[cell.true][places.get(cell.guessed, other)] += cell.images
    rows = [(category.name, counts[category]) for category in shown if category in counts]
    titles = [*(category.name for category in shown), "(other)", "(no guess)"]
    columns = [*range(other), *(extra for extra in (other, none) if any(row[extra] for _, row in rows))]
    return Matrix(
        [titles[column] for column in columns],
        [(name, [row[column] for column in columns]) for name, row in rows],
        len(involved),
        mistakes[:MAX_LISTED_CONFUSIONS],
    )


def _threshold_chart(scores: Scores) -> Chart:
    lines = [
        Line("model", list(scores.accuracy_by_threshold.items())),
        Line("mean box", list(scores.mean_box_accuracy_by_threshold.items()), is_baseline=True),
    ]
    return Chart("localization accuracy, true class given", "IoU threshold", lines, is_fraction=True)


def _card(verdict: Verdict, classes: Sequence[Category]) -> Card:
    outcome, kind, true_name = verdict.outcome, verdict.kind.value, classes[verdict.label].name
    sample, guess = outcome.sample, outcome.first_guess
    lines = [f"{kind}, IoU {verdict.answer_iou:.2f}", f"true: {true_name}"]
    lines += [f"guess: {marks.guess_text(guess)}"] if guess else []
    drawn = marks.outcome_marks(outcome, verdict, classes)
    return Card(sample.path, str(sample.path), sample.width, sample.height, drawn, true_name, kind, lines)
