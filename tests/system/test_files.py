import subprocess
import sys

import pytest
from PIL import ExifTags, Image

from vggloc.core.errors import InputError
from vggloc.system.files import check_new, check_replaceable, creating, replaceable_name, stamp_of

KILLED_WHILE_WRITING = """
import os, pathlib, sys
from vggloc.system.files import creating
with creating(pathlib.Path(sys.argv[1]), folder=True) as scratch:
    (scratch / "half.xml").touch()
    os._exit(9)
"""


@pytest.mark.parametrize("exists", [False, True])
def test_a_killed_job_leaves_nothing_in_the_way_and_its_part_is_cleared(tmp_path, exists):
    out = tmp_path / "out"
    if exists:
        out.mkdir()
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, out]).returncode == 9
    with creating(out, folder=True) as scratch:
        (scratch / "whole.xml").touch()
    assert sorted(tmp_path.rglob("*")) == [out, out / "whole.xml"]


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(InputError, match="already exists"), creating(tmp_path / "a.csv") as scratch:
        scratch.write_text("ours")
        (tmp_path / "a.csv").write_text("theirs")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["theirs"]


def test_a_destination_under_a_file_is_refused(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(InputError, match="is a file"):
        check_new(tmp_path / "a" / "b" / "c.csv")


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize(
    ("software", "stamp"),
    [("vggloc crop 3f9a1c2b", "crop 3f9a1c2b"), ("vggloc sheet", "sheet"), ("GIMP", "")],
)
def test_a_picture_is_known_by_its_exif(tmp_path, suffix, software, stamp):
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = software
    Image.effect_noise((1300, 1300), 90).save(
        path := tmp_path / f"a.{suffix}", exif=exif, lossless=True, method=0
    )
    assert stamp_of(path) == stamp


def test_only_a_file_of_the_same_kind_may_be_replaced(tmp_path):
    page, notes = tmp_path / "a.html", tmp_path / "a-2.html"
    page.write_text('<!doctype html>\n<head>\n<meta name="generator" content="vggloc">')
    notes.write_text("vggloc page")
    check_replaceable(page, "page")
    for path, stamp in ((page, "chart"), (notes, "page"), (tmp_path, "page")):
        with pytest.raises(InputError, match="that vggloc wrote; choose another name"):
            check_replaceable(path, stamp)
    assert replaceable_name(page, "chart") == tmp_path / "a-3.html"
