import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vggloc.core.errors import InputError
from vggloc.core.results import Category, Guess
from vggloc.evaluation.evaluation import Evaluation
from vggloc.evaluation.outcomes import Outcome
from vggloc.evaluation.scoring import score
from vggloc.evaluation.statistics import auroc, paired_difference, wilson_interval
from vggloc.evaluation.verdicts import Kind, judge

CLASSES = (Category(0, "cat"), Category(1, "dog"))
CAT, DOG = 0, 1
SQUARE, FAR = (0, 0, 10, 10), (80, 80, 90, 90)
MEAN_BOX = (0, 0, 0.1, 0.06)  # IoU 0.6 with SQUARE


def guess(name, box, score=0.5):
    return Guess(name, name, score, box)


def test_the_true_class_protocol(sample):
    square = sample((CAT, SQUARE))
    outcomes = [
        Outcome(square, (0, 0, 10, 8), None),  # IoU 0.8
        Outcome(square, (0, 0, 10, 6), None),  # 0.6
        Outcome(square, (0, 0, 10, 5), None),  # 0.5, which is not above 0.5
        Outcome(sample((DOG, FAR)), None, None),
    ]
    scores = score(outcomes, CLASSES, MEAN_BOX)
    assert (scores.images, scores.accuracy_50, scores.accuracy_75) == (4, 0.5, 0.25)
    assert scores.mean_iou == pytest.approx(1.9 / 4)
    assert (scores.mean_box_accuracy_50, scores.mean_box_accuracy_75) == (0.75, 0)
    assert scores.mean_box_mean_iou == pytest.approx(1.8 / 4)
    assert [scores.accuracy_by_threshold[at] for at in (0.45, 0.55, 0.7, 0.85)] == [0.75, 0.5, 0.25, 0]
    assert [(each.category.name, each.images, each.accuracy_50) for each in scores.per_class] == [
        ("cat", 3, 2 / 3),
        ("dog", 1, 0),
    ]
    assert (scores.top1_error, scores.confusion) == (None, ())


def test_the_dense_protocol(sample):
    cat, right, other = sample((CAT, SQUARE)), guess("cat", SQUARE, 0.9), guess("dog", SQUARE)
    outcomes = [
        Outcome(cat, SQUARE, (right,)),
        Outcome(cat, SQUARE, (other,) * 4 + (right,)),  # the fifth guess counts
        Outcome(cat, SQUARE, (other,) * 5 + (right,)),  # the sixth does not
        Outcome(cat, FAR, (guess("cat", FAR, 0.95), other)),  # class and box must be right in one guess
        Outcome(cat, SQUARE, ()),
    ]
    scores = score(outcomes, CLASSES, MEAN_BOX)
    assert (scores.accuracy_50, scores.top1_error, scores.top5_error) == (0.8, 0.8, 0.6)
    assert scores.class_accuracy == 0.4
    assert scores.score_auroc == pytest.approx(2 / 3)  # 0.9 beats 0.5 twice, and loses to 0.95
    assert {(cell.guessed and cell.guessed.name, cell.images) for cell in scores.confusion} == {
        ("cat", 2),
        ("dog", 2),
        (None, 1),
    }


def guess_is_right(guess, image, classes):
    return judge([Outcome(image, None, (guess,))], classes)[0].top1


def test_any_instance_of_the_largest_objects_class_will_do(sample):
    image = sample((DOG, SQUARE), (CAT, (20, 20, 60, 60)), (CAT, FAR))
    assert score([Outcome(image, FAR, None)], CLASSES, MEAN_BOX).accuracy_50 == 1
    assert guess_is_right(guess("Cat", FAR), image, CLASSES)
    assert not guess_is_right(guess("cat", SQUARE), image, CLASSES)
    assert not guess_is_right(guess("dog", SQUARE), image, CLASSES)


def test_the_two_cranes_are_different_classes(sample):
    bird, machine = Category("n02012849", "crane"), Category("n03126707", "crane")
    assert not guess_is_right(Guess("crane", machine.id, 1, SQUARE), sample((0, SQUARE)), (bird, machine))


def test_the_kit_counts_the_last_pixel_and_accepts_exactly_half(sample):
    outcomes = [Outcome(sample((CAT, (0, 0, 9, 9))), (0, 0, 9, 4), (guess("cat", (0, 0, 9, 4)),))]
    ours, kits = (score(outcomes, CLASSES, MEAN_BOX, kit_rule) for kit_rule in (False, True))
    assert (ours.mean_iou, ours.accuracy_50, ours.top5_error) == (pytest.approx(36 / 81), 0, 1)
    assert (kits.mean_iou, kits.accuracy_50, kits.top5_error) == (50 / 100, 1, 0)


def test_no_box_is_no_match_under_the_kits_rule_either(sample):
    assert score([Outcome(sample((CAT, (0, 0, 0.1, 0.1))), None, ())], CLASSES, MEAN_BOX, True).mean_iou == 0


def test_an_ignored_object_counts_neither_for_nor_against(sample):
    image = sample((CAT, SQUARE), (CAT, FAR, "ignored"), (DOG, (40, 40, 50, 50), "ignored"))
    answers = [SQUARE, FAR, (40, 40, 50, 50)]  # right, excused, and on another class's ignored object
    outcomes = [Outcome(image, box, (guess("cat", box),)) for box in answers]
    outcomes.append(Outcome(sample((CAT, SQUARE, "ignored")), SQUARE, (guess("cat", SQUARE),)))
    scores = score(outcomes, CLASSES, MEAN_BOX)
    assert (scores.images, scores.accuracy_50, scores.top1_error) == (2, 0.5, 0.5)
    assert (scores.images_on_ignored_object, scores.images_without_object) == (1, 1)


def test_an_empty_image_counts_only_against_the_score(sample):
    outcomes = [
        Outcome(sample((CAT, SQUARE)), SQUARE, (guess("cat", SQUARE, 0.6),)),
        Outcome(sample(), None, (guess("cat", SQUARE, 0.7),)),
    ]
    scores = score(outcomes, CLASSES, MEAN_BOX)
    assert (scores.images, scores.top1_error, scores.score_auroc) == (1, 0, 0)
    with pytest.raises(InputError, match="nothing to score"):
        score(outcomes[1:], CLASSES, MEAN_BOX)


@pytest.mark.parametrize(
    ("guesses", "kind"),
    [
        ((guess("cat", (10, 10, 30, 28)),), Kind.RIGHT),
        ((), Kind.NO_ANSWER),
        ((guess("dog", (10, 10, 30, 30)),), Kind.WRONG_CLASS),
        ((guess("cat", (10, 10, 50, 30)),), Kind.SEVERAL),
        ((guess("cat", (12, 12, 20, 20)),), Kind.PART),
        ((guess("cat", (0, 0, 35, 40)),), Kind.LOOSE),
        ((guess("cat", (10, 20, 30, 40)),), Kind.LOOSE),
        ((guess("cat", FAR),), Kind.ELSEWHERE),
        ((guess("cat", (float("nan"),) * 4),), Kind.ELSEWHERE),
    ],
)
def test_kinds_of_error(sample, guesses, kind):
    image = sample((CAT, (10, 10, 30, 30)), (CAT, (40, 10, 50, 30)))
    assert judge([Outcome(image, None, guesses)], CLASSES)[0].kind is kind


def test_the_json_has_the_promised_keys(sample):
    image = sample((CAT, SQUARE))
    outcomes = {"gt-class": [Outcome(image, SQUARE, None)], "dense": [Outcome(image, SQUARE, ())]}
    scores = {name: score(each, CLASSES, MEAN_BOX) for name, each in outcomes.items()}
    result = json.loads(
        json.dumps(Evaluation("m", "d", "test", CLASSES, outcomes, scores).to_dict(), allow_nan=False)
    )
    promised = {"images", "accuracy_50", "accuracy_75", "mean_iou", "mean_box_accuracy_50"}
    assert promised <= set(result["gt-class"]) and "top1_error" not in result["gt-class"]
    assert promised | {"top1_error", "top5_error"} <= set(result["dense"])


def test_a_paired_difference_counts_only_the_images_that_differ():
    first, second = [True] * 5 + [False] * 15 + [True] * 78, [False] * 5 + [True] * 15 + [True] * 78
    margin = 1.96 * (15.5 + 5.5 - 10**2 / 100) ** 0.5 / 100
    difference, interval = paired_difference(first, second)
    assert difference == pytest.approx(10 / 98)
    assert interval == pytest.approx((0.1 - margin, 0.1 + margin), abs=1e-4)
    assert paired_difference(first, first) == (0, pytest.approx((-0.0196, 0.0196), abs=1e-4))


def test_wilson_intervals():
    assert wilson_interval(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson_interval(1.0, 10) == pytest.approx((10 / (10 + 1.96**2), 1), abs=1e-4)


@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=8)] * 2)
def test_auroc_is_the_share_of_pairs_in_the_right_order(right, wrong):
    pairs = [(a > b) + (a == b) / 2 for a in right for b in wrong]
    assert auroc(right, wrong) == pytest.approx(sum(pairs) / len(pairs))
