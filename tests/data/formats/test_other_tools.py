"""Labels as annotation tools, dataset hubs and spreadsheets write them."""

import csv
import io
import json
import math

import numpy as np
import pytest
from PIL import Image

from vggloc.core.errors import InputError
from vggloc.data import problems

CAT = ("cat", 10, 5, 40, 25)
CAT_LINE = "0 0.25 0.3 0.3 0.4\n"
SIZE = {"original_width": 100, "original_height": 50}
PERCENT = {"x": 10, "y": 10, "width": 30, "height": 40}
RECT = {"name": "rect", "x": 10, "y": 5, "width": 30, "height": 20}


@pytest.fixture(autouse=True)
def photo(folder):
    folder.photos("a.jpg")


def as_csv(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def task(image, *values, **more):
    return {
        "data": {"image": image},
        "annotations": [{"result": [SIZE | {"value": v} for v in values], **more}],
    }


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([PERCENT | {"rectanglelabels": ["cat"]}], CAT),
        ([PERCENT, PERCENT | {"labels": ["cat"]}, {"choices": ["indoors"]}], CAT),
        ([PERCENT], ("object", *CAT[1:])),
        # 30 x 20 pixels, turned clockwise about (50, 5).
        ([PERCENT | {"x": 50, "rotation": 90, "rectanglelabels": ["cat"]}], ("cat", 30, 5, 50, 35)),
        ([{"points": [[10, 10], [40, 20], [20, 50]], "polygonlabels": ["cat"]}], CAT),
        ([{"x": 25, "y": 30, "radiusX": 10, "radiusY": 30, "rotation": 90, "ellipselabels": ["cat"]}], CAT),
    ],
)
def test_label_studio_shapes_become_their_boxes(folder, values, expected):
    folder.write("export.json", [task("a.jpg", *values)])
    assert folder.boxes() == {"a.jpg": [expected]}


def test_label_studio_gives_only_what_people_submitted(folder):
    folder.photos("empty.jpg", "skipped.jpg", "guessed.jpg")
    cat, dog = (PERCENT | {"rectanglelabels": [name]} for name in ("cat", "dog"))
    twice = task("a.jpg", cat, updated_at="2024-02")
    twice["annotations"] += task("", dog, updated_at="2024-01")["annotations"]
    guessed = {
        "data": {"image": "guessed.jpg"},
        "annotations": [],
        "predictions": task("", dog)["annotations"],
    }
    folder.write("export.json", [twice, task("empty.jpg"), task("skipped.jpg", was_cancelled=True), guessed])
    assert folder.boxes() == {"a.jpg": [CAT], "empty.jpg": []}


@pytest.mark.parametrize(
    "name",
    [
        "/data/upload/3/0a1b2c3d-猫 1.jpg",
        "/data/local-files/?d=photos%5C%E7%8C%AB%201.jpg",
        "https://example.org/bucket/%E7%8C%AB%201.jpg?X-Amz-Expires=60&key=a/b",
    ],
)
def test_label_studios_minimal_json_names_images_by_url(folder, name):
    folder.photos("猫 1.jpg")
    done = {
        "photo": name,
        "id": 1,
        "annotation_id": 1,
        "label": [SIZE | PERCENT | {"rectanglelabels": ["cat"]}],
    }
    folder.write("export.json", [done, {"photo": "a.jpg", "id": 2}])
    assert folder.boxes() == {"猫 1.jpg": [CAT]}


def test_yolo_files_may_have_label_studios_prefix(folder):
    folder.write("labels/0a1b2c3d-a.txt", CAT_LINE)
    folder.write("classes.txt", "cat")
    assert folder.boxes() == {"a.jpg": [CAT]}


VIA_REGION = {"shape_attributes": RECT, "region_attributes": {"Kind": "cat", "note": ""}}
CREATEML = [{"label": "cat", "coordinates": {"x": 25, "y": 15, "width": 30, "height": 20}}]
OBJECTS = {"bbox": [[10, 5, 30, 20]], "categories": ["cat"]}


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("via-2.json", {"a.jpg9": {"filename": "a.jpg", "regions": [VIA_REGION]}}),
        ("via-1.json", {"a.jpg9": {"filename": "a.jpg", "regions": {"0": VIA_REGION}}}),
        (
            "via-project.json",
            {
                "_via_attributes": {"region": {"Kind": {"options": {"1": "cat"}}}},
                "_via_img_metadata": {
                    "a": {
                        "filename": "a.jpg",
                        "regions": [VIA_REGION | {"region_attributes": {"Kind": {"1": True}}}],
                    }
                },
            },
        ),
        ("createml.json", [{"image": "a.jpg", "annotations": CREATEML}]),
        ("createml.json", [{"imagefilename": "a.jpg", "annotation": CREATEML}]),
        ("metadata.jsonl", {"file_name": "a.jpg", "objects": OBJECTS}),
        ("metadata.jsonl", {"file_name": "a.jpg", "objects": [{"bbox": [10, 5, 30, 20], "label": "cat"}]}),
        ("metadata.jsonl", {"file_name": "a.jpg", "bbox": [10, 5, 30, 20], "label": "cat"}),
        ("metadata.jsonl", {"file_name": "a.jpg", "objects": OBJECTS | {"bbox": [CAT[1:]], "area": [600]}}),
    ],
)
@pytest.mark.parametrize("on_windows", [False, True])
def test_json_of_each_tool_gives_the_same_box(folder, name, document, on_windows):
    text = json.dumps(document) + "\n\n"
    folder.write(*((name.upper(), "\ufeff" + text.replace("\n", "\r\n")) if on_windows else (name, text)))
    assert folder.boxes() == {"a.jpg": [CAT]}


@pytest.mark.parametrize(
    "rows",
    [
        [["file_name", "objects"], ["a.jpg", repr(OBJECTS)]],
        [
            ["#filename", "region_shape_attributes", "region_attributes"],
            ["a.jpg", json.dumps(RECT), '{"k":"cat"}'],
        ],
        [
            ["annotation_id", "image", "label"],
            [1, "a.jpg", json.dumps([SIZE | PERCENT | {"labels": ["cat"]}])],
        ],
    ],
)
@pytest.mark.parametrize("delimiter", ",;\t")
def test_tables_whose_cells_hold_json_give_the_same_box(folder, rows, delimiter):
    folder.write("export.csv", as_csv([map(str.upper, rows[0]), rows[1]], delimiter))
    assert folder.boxes() == {"a.jpg": [CAT]}


def test_via_shapes_become_their_boxes_and_the_user_names_the_class_attribute(folder):
    shapes = [
        {"name": "polygon", "all_points_x": [1, 9, 4], "all_points_y": [2, 3, 8]},
        {"name": "circle", "cx": 20, "cy": 20, "r": 5},
        {"name": "ellipse", "cx": 25, "cy": 15, "rx": 10, "ry": 15, "theta": math.pi / 2},
        {"name": "point", "cx": 1, "cy": 1},
    ]
    regions = [
        {"shape_attributes": each, "region_attributes": {"name": "Tom", "type": "cat"}} for each in shapes
    ]
    folder.write("via.json", {"a": {"filename": "a.jpg", "regions": regions}})
    expected = [("cat", 1, 2, 9, 8), ("cat", 15, 15, 25, 25), CAT]
    assert folder.follow_advice("columns: {class: type}") == {"a.jpg": expected}


def test_class_numbers_are_named_by_the_layout_file(folder):
    folder.write("metadata.jsonl", {"file_name": "a.jpg", "objects": OBJECTS | {"categories": [1]}})
    assert (folder.boxes()["a.jpg"][0][0], folder.kinds()) == ("1", [problems.UNNAMED_CLASSES])
    folder.write("vggloc.yaml", "classes: [dog, cat]")
    assert (folder.boxes(), folder.kinds()) == ({"a.jpg": [CAT]}, [])


def test_rotated_boxes_give_the_box_around_them(folder):
    folder.photos("b.jpg")
    turned = f"<robndbox><cx>25</cx><cy>15</cy><w>20</w><h>30</h><angle>{math.pi / 2}</angle></robndbox>"
    folder.write("a.xml", f"<annotation><object><name>cat</name>{turned}</object></annotation>")
    corners = [[25, 5], [40, 15], [25, 25], [10, 15]]
    folder.write(
        "b.json", {"shapes": [{"label": "cat", "shape_type": "oriented_rectangle", "points": corners}]}
    )
    assert folder.boxes() == {"a.jpg": [CAT], "b.jpg": [CAT]}


def test_a_labelimg_folder_may_mix_xml_and_yolo(folder):
    folder.photos("b.jpg")
    folder.voc("a.xml", ("dog", 1, 2, 3, 4))
    for name, text in {"a.txt": CAT_LINE, "b.txt": CAT_LINE, "classes.txt": "cat\ndog"}.items():
        folder.write(name, text)
    assert (folder.boxes(), folder.kinds()) == ({"a.jpg": [("dog", 1, 2, 3, 4)], "b.jpg": [CAT]}, [])


def test_xml_is_read_in_the_encoding_that_it_declares(folder):
    text = folder.voc("a.xml", ("狗", *CAT[1:])).read_text(encoding="utf-8")
    folder.write("a.xml", f'<?xml version="1.0" encoding="gb2312"?>{text}'.encode("gbk"))
    assert folder.boxes() == {"a.jpg": [("狗", *CAT[1:])]}
    folder.write("a.xml", text.encode("gbk"))
    assert folder.follow_advice("encoding: gbk") == {"a.jpg": [("狗", *CAT[1:])]}


@pytest.mark.parametrize(
    ("text", "name"), [("0 cat\n1 dog", "dog"), ("1: dog\n0: cat", "dog"), ("1 euro\n2 euro", "2 euro")]
)
def test_a_list_of_classes_may_number_them(folder, text, name):
    folder.write("classes.txt", text)
    folder.write("a.txt", f"1{CAT_LINE[1:]}")
    assert folder.boxes() == {"a.jpg": [(name, *CAT[1:])]}


@pytest.mark.parametrize(
    "labels",
    [
        {"a.txt": CAT_LINE, "classes.txt": "cat"},
        {"boxes.csv": "file,class,xmin,ymin,xmax,ymax\na.jpg,cat,10,5,40,25"},
        {"boxes.json": [{"image": "a.jpg", "annotations": CREATEML}]},
    ],
)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("readme.txt", "说明".encode("gbk")),
        ("notes.txt", "2024 01 05 went out"),
        ("losses.txt", "0 0.5 0.4 0.3 0.2"),
        ("losses.txt", "0 0.5 0.4 0.3 0.2 0.1"),
        ("people.csv", "姓名,年龄\n".encode("gbk")),
        ("settings.json", "// a comment\n{}"),
        ("old.xlsx", "no workbook"),
    ],
)
def test_an_unrelated_file_stops_nothing(folder, labels, name, content):
    for file, text in (labels | {name: content}).items():
        folder.write(file, text)
    assert folder.boxes() == {"a.jpg": [CAT]}


def test_lists_of_a_split_may_have_spaces_in_names(folder):
    for stem, split in (("a (1)", "train"), ("b (1)", "val")):
        folder.photos(f"JPEGImages/{stem}.jpg")
        folder.voc(f"Annotations/{stem}.xml", CAT)
        folder.write(f"{split}_list.txt", f"JPEGImages/{stem}.jpg Annotations/{stem}.xml")
    assert folder.splits() == {"train": ["JPEGImages/a (1).jpg"], "val": ["JPEGImages/b (1).jpg"]}


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_a_workbook_has_titles_numbers_for_names_and_a_sheet_for_each_split(folder):
    folder.photos("7.jpg")
    header = ["File", "Class", "X min", "Y min", "X max", "Y max"]
    sheets = {"Notes": [["drawn in June"]], "Train": [["Cats"], [], header, ["a.jpg", *CAT]]}
    folder.workbook("boxes.XLSX", **sheets, Test=[header, [7, "cat", "10,5", 5, 40, 25]])
    assert folder.boxes() == {"a.jpg": [CAT], "7.jpg": [("cat", 10.5, 5, 40, 25)]}
    assert (folder.splits(), folder.kinds()) == ({"train": ["a.jpg"], "test": ["7.jpg"]}, [])
    folder.workbook("boxes.XLSX", **sheets, Test=[[], header, [7, "cat", "?", 5, 40, 25]])
    with pytest.raises(InputError, match=r"boxes.XLSX: \[Test\]: line 3: column 'X min'"):
        folder.load()


def test_a_workbook_with_a_far_cell_is_refused_before_it_is_unpacked(folder):
    folder.workbook("boxes.xlsx", One='<row><c r="A1"><v>1</v></c><c r="ZZ40000"><v>1</v></c></row>')
    with pytest.raises(InputError, match="spans more than 20,000,000 cells"):
        folder.load()


def mask(folder, name, *blobs, background=0, mode="L"):
    """A blob is a value and four corners."""
    image = Image.new(mode, (100, 50), background)
    if mode == "P":
        image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0] + [9, 9, 200] * 253)
    for value, *box in blobs:
        image.paste(value, box)
    image.save(folder.write(name, b""))


@pytest.mark.parametrize(
    ("name", "value", "mode"),
    [
        ("masks/a.png", 255, "L"),
        ("Masks/A.PNG", 1, "L"),
        ("a_mask.png", 1, "1"),
        ("a-GT.tif", 300, "I;16"),
        ("ground_truth/a.jpg", 255, "L"),
        ("SegmentationClass/a.png", 1, "P"),
        ("segmentation/masks/a.png", 128, "L"),
        ("labels/a.png", (255, 0, 0), "RGB"),
        ("masks/a.png", (0, 0, 0, 255), "RGBA"),
    ],
)
def test_each_blob_of_a_mask_is_a_box(folder, name, value, mode):
    mask(folder, name, (value, *CAT[1:]), (value, 60, 30, 70, 50), (value, 90, 1, 91, 2), mode=mode)
    assert folder.boxes() == {"a.jpg": [("object", *CAT[1:]), ("object", 60, 30, 70, 50)]}
    assert problems.SPECKS in folder.kinds()


def test_a_mask_with_soft_edges_is_cut_at_half(folder):
    pixels = np.zeros((50, 100), np.uint8)
    pixels[5:25, 10:40], pixels[5:25, 9], pixels[5:25, 40] = 255, np.arange(20), 200
    Image.fromarray(pixels).save(folder.write("masks/a.png", b""))
    assert folder.boxes() == {"a.jpg": [("object", 10, 5, 41, 25)]}


def test_the_values_of_masks_need_names(folder):
    mask(folder, "masks/a.png", (255, 8, 3, 42, 27), (1, *CAT[1:]), (2, 60, 30, 70, 50), mode="P")
    with pytest.raises(InputError, match="`mask_values: {1: object, 2: object}`"):
        folder.load()
    for name, text in (
        ("classes.txt", "_background_\ncat\ndog"),
        ("vggloc.yaml", "mask_values: {1: cat, 2: dog}"),
    ):
        folder.write(name, text)
        assert folder.boxes() == {"a.jpg": [CAT, ("dog", 60, 30, 70, 50)]}
        (folder / name).unlink()


@pytest.mark.parametrize(("first", "second"), [([1], [255]), ([128, 255], [128])])
def test_white_is_void_only_beside_numbered_classes(folder, first, second):
    folder.photos("segmentation/images/b.jpg")
    for stem, values in (("a", first), ("b", second)):
        mask(
            folder, f"segmentation/masks/{stem}.png", *((v, 10 + n, 5, 40, 25) for n, v in enumerate(values))
        )
    boxes = folder.follow_advice(f"mask_values: {{{first[0]}: object, 255: object}}")
    assert boxes["segmentation/images/b.jpg"] == [("object", *CAT[1:])]


def test_coco_results_that_name_their_files_give_the_best_guess(folder):
    guesses = [("dog", [1, 2, 3, 4], 0.1), ("cat", [10, 5, 30, 20], 0.8)]
    keys = ("category_name", "bbox", "score")
    folder.write("results.json", [dict(zip(keys, each, strict=True), file_name="a.jpg") for each in guesses])
    assert folder.boxes() == {"a.jpg": [CAT]}


def test_a_guess_that_scores_zero_is_not_taken_for_a_drawn_box(folder):
    guesses = [
        {"bbox": [1, 2, 3, 4], "category_id": 2, "category_name": "dog", "score": 0},
        {"bbox": [10, 5, 30, 20], "category_id": 1, "category_name": "cat", "score": 0.8},
    ]
    folder.write("results.json", [each | {"file_name": "a.jpg"} for each in guesses])
    assert folder.boxes() == {"a.jpg": [CAT]}
    coco = {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": [each | {"image_id": 1} for each in guesses],
    }
    folder.write("results.json", coco)
    assert folder.boxes() == {"a.jpg": [CAT]}


def test_a_mask_on_white_is_not_read_as_its_background(folder):
    mask(folder, "masks/a.png", (0, *CAT[1:]), background=255)
    assert folder.follow_advice("mask_values: {0: object}") == {"a.jpg": [("object", *CAT[1:])]}


def test_photos_of_people_in_masks_are_no_masks(folder):
    folder.photos("with_mask/1.jpg", "without_mask/1.png", "bare/1.jpg")
    with pytest.raises(InputError, match="If each folder is a class"):
        folder.load()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("labels.zip", "", r"1 like labels.zip, 1 images\). Unpack the archive"),
        ("ann/a.jpg.json", {"objects": []}, "1 like a.jpg.json.* Export the labels as COCO"),
        ("a.txt", "20 15 80 15 80 75 20 75 cat 0", "YOLO's lines hold only numbers; export .* as COCO"),
    ],
)
def test_an_unknown_format_is_told_what_to_do(folder, name, content, message):
    folder.write(name, content)
    with pytest.raises(InputError, match=message):
        folder.load()
