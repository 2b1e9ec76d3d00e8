"""Pages, charts and sheets replace their own kind, and nothing else."""

from dataclasses import replace

import pytest

from vggloc.api.visualize import visualize
from vggloc.core.errors import InputError
from vggloc.report.html.curves import write_curves
from vggloc.report.html.page import write_report


def test_a_report_replaces_a_report_but_not_labels(evaluation, tmp_path):
    result = evaluation(["cat"], 1)
    for _ in range(2):
        write_report(result, tmp_path / "report.html")
    (labels := tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(InputError, match="labels.csv: exists, and is not a page that vggloc wrote"):
        write_report(result, labels)
    assert labels.read_text() == "mine"


def test_sheets_and_curves_take_another_name_beside_a_users_file(evaluation, tmp_path):
    result = evaluation(["cat"], 1)
    for name in ("sheet.jpg", "curves.svg"):
        (tmp_path / name).write_text("mine")
    for _ in range(2):
        assert visualize(result, tmp_path) == tmp_path / "sheet-2.jpg"
        assert write_curves([], tmp_path / "curves.svg") == tmp_path / "curves-2.svg"
    assert (tmp_path / "sheet.jpg").read_text() == (tmp_path / "curves.svg").read_text() == "mine"


def test_a_classification_has_no_boxes_to_draw(evaluation, tmp_path):
    with pytest.raises(InputError, match="no boxes to draw"):
        visualize(replace(evaluation(["cat"], 1), scores={}, outcomes={}), tmp_path)
