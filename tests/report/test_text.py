from dataclasses import replace

from vggloc.evaluation.published import Setup, published_error
from vggloc.report.text import format_evaluation


def lines_of(evaluation, per_class=False):
    return [" ".join(line.split()) for line in format_evaluation(evaluation, per_class).splitlines()]


def with_head(evaluation, head, tunes_all_layers):
    setup = Setup(head, tunes_all_layers, 256, (256,))
    return replace(evaluation, published={"dense": published_error("dense", [setup])})


def test_every_accuracy_stands_beside_the_mean_box(evaluation):
    lines = lines_of(evaluation(["猫"], 4), per_class=True)
    assert "localization accuracy, IoU > 0.5 50.0% 15.0% to 85.0% 0.0%" in lines
    assert "localization accuracy, IoU > 0.75 25.0% 4.6% to 69.9% 0.0%" in lines
    assert "mean IoU 0.625 0.200" in lines
    assert "猫 4 50.0% 0.0% 25.0% 0.0% 0.625 0.200 50.0% 50.0% 0.0%" in lines


def test_errors_stand_apart_from_accuracies_and_say_what_they_count(evaluation):
    # IoUs of 0.2, 0.4, 0.6, 0.8 and 1; the last has the wrong class.
    lines = lines_of(evaluation(["cat", "dog"], 5))
    first = lines.index("Errors (lower is better) model 95% interval mean box")
    assert lines[first + 1 : first + 6] == [
        "localization error, true class given 40.0% 11.8% to 76.9% 100.0%",
        "top-1 localization error, class + box 60.0% 23.1% to 88.2% 100.0%",
        "top-5 localization error, class + box 60.0% 23.1% to 88.2% 100.0%",
        "classification error, ignoring boxes 20.0% 3.6% to 62.4%",
        "",
    ]


def test_the_published_error_stands_beside_the_same_figure_and_names_its_data(evaluation):
    lines = lines_of(with_head(evaluation(["cat", "dog"], 5), "pcr", True))
    assert "top-5 localization error, class + box 60.0% 23.1% to 88.2% 100.0% 29.5%" in lines
    assert "(PCR, all layers tuned, S = Q = 256), on all 50,000 validation images" in " ".join(lines)


def test_the_figure_of_another_model_stays_out_of_the_table(evaluation):
    lines = lines_of(with_head(evaluation(["cat", "dog"], 5), "scr", False))
    assert "top-5 localization error, class + box 60.0% 23.1% to 88.2% 100.0%" in lines
    assert "Its closest is 29.5% top-5 localization error" in " ".join(lines)
