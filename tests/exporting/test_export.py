import json
import traceback
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vggloc
from vggloc.core import views
from vggloc.exporting.recording import _IntegerGraph
from vggloc.exporting.resampling import ResampledImage
from vggloc.media.images import DecodedImage
from vggloc.media.lazy_image import LazyImage
from vggloc.media.rendering import render
from vggloc.model.backbones.dinov2 import backbone as dinov2
from vggloc.model.saved import load_model, save_model
from vggloc.runtime.openvino_library import core
from vggloc.runtime.tracing import Graph, value_info


def in_onnxruntime(file):
    session = onnxruntime.InferenceSession(file)
    return lambda image: session.run(["boxes", "scores", "labels"], {"image": image})


def in_openvino(file):
    compiled = core().compile_model(file, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda image: compiled(image).to_tuple()


def in_paddle(file):
    from paddle import inference

    config = inference.Config(str(file), str(file.with_suffix(".pdiparams")))
    config.disable_onednn()
    predictor = inference.create_predictor(config)

    def run(image):
        predictor.get_input_handle("image").copy_from_cpu(image)
        predictor.run()
        return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]

    return run


RUNNERS = {"onnx": in_onnxruntime, "openvino": in_openvino, "paddle": in_paddle}


@pytest.fixture(scope="module")
def photos(shapes):
    sizes = [(400, 300), (170, 330), (120, 120), (1401, 903), (300, 300)]
    files = sorted((shapes / "images").glob("test-*.jpg"))
    return [np.array(Image.open(file).resize(size)) for file, size in zip(files, sizes, strict=False)]


@pytest.fixture(scope="module")
def runs(tiny_runs, guided_run, shapes, tiny, tmp_path_factory):
    """Gives a run by its name. Those that only these tests need are trained on first use."""
    settings = {
        "tiles": tiny | {"tiles": 2},
        "dinov2": {
            "backbone": "dinov2",
            "start": "none",
            "steps": 2,
            "views": 1,
            "validations": 1,
            "max_images": 9,
        },
    }

    @cache
    def run(name):
        if name not in settings:
            return (tiny_runs | {"guided": guided_run})[name]
        if name == "dinov2":
            try:
                dinov2.HUB.file()
            except vggloc.InputError as error:
                pytest.skip(str(error))
        return vggloc.train(shapes, tmp_path_factory.mktemp(name) / "run", None, settings[name]).folder

    return run


def assert_same_guesses(file, exported, localizer, photos):
    classes = json.loads((file.parent / "classes.json").read_bytes())
    for image in photos:
        boxes, scores, labels = exported(image)
        guesses = localizer.predict(image).guesses
        assert [classes[label]["name"] for label in labels] == [guess.label for guess in guesses]
        assert boxes == pytest.approx(np.array([guess.box for guess in guesses]), abs=1)
        assert scores == pytest.approx([guess.score for guess in guesses], abs=0.02)


def passes(localizer, photos):
    return [localizer.pipeline.dense(LazyImage.of(image)).passes for image in photos]


@pytest.mark.parametrize("form", RUNNERS)
@pytest.mark.parametrize(
    ("run", "settings"),
    [
        ("default", {}),
        ("guided", {"mirror": True, "second_look": True}),
        ("tiles", {}),
        ("dinov2", {}),
        ("scr-fc", {}),
        ("pcr-all", {"scales": [224, 256], "mirror": True}),
    ],
    ids=["default", "accurate", "tiles", "dinov2", "scr", "pcr-all"],
)
def test_an_exported_model_predicts_what_vggloc_does(form, run, settings, runs, photos, tmp_path):
    file = vggloc.export(runs(run), tmp_path / "out", form, overrides=settings)
    localizer = vggloc.load(runs(run), overrides=settings, precision="f32")
    assert run != "tiles" or min(passes(localizer, photos[:1])) >= 5
    assert_same_guesses(file, RUNNERS[form](file), localizer, photos[:3])


def zoom_that_only_some_need(run, photos):
    def is_mixed(zoom):
        counts = passes(vggloc.load(run, overrides={"zoom": zoom}, precision="f32"), photos)
        return min(counts) == 1 < max(counts)

    return next(filter(is_mixed, (step / 100 for step in range(24, 80, 2))))


@pytest.mark.parametrize("form", RUNNERS)
def test_one_export_serves_photos_that_need_a_zoom_and_photos_that_do_not(form, guided_run, photos, tmp_path):
    settings = {"zoom": zoom_that_only_some_need(guided_run, photos)}
    file = vggloc.export(guided_run, tmp_path / "out", form, overrides=settings)
    localizer = vggloc.load(guided_run, overrides=settings, precision="f32")
    assert_same_guesses(file, RUNNERS[form](file), localizer, photos)


def test_an_export_runs_the_backbone_only_as_often_as_predict_does(guided_run, photos, tmp_path):
    settings = {"zoom": zoom_that_only_some_need(guided_run, photos)}
    file = vggloc.export(guided_run, tmp_path / "out", overrides=settings)
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(file, options)
    for image in photos:
        session.run(None, {"image": image})
    events = json.loads(Path(session.end_profiling()).read_bytes())
    poolings = sum(event.get("args", {}).get("op_name") == "MaxPool" for event in events)
    expected = passes(vggloc.load(guided_run, overrides=settings, precision="f32"), photos)
    assert poolings == 5 * sum(expected)


@pytest.mark.parametrize("form", RUNNERS)
def test_an_export_knows_a_photo_that_is_unlike_those_it_saw(form, guided_run, photos, tmp_path):
    model, settings, file = load_model(guided_run), {"zoom": 0}, tmp_path / "wary.safetensors"
    weights = {**model.weights, "novelty.threshold": np.ones(1, np.float32)}  # every photo is unfamiliar
    save_model(replace(model, weights=weights), file)
    usual, wary = (
        vggloc.load(each, overrides=settings, precision="f32").predict(photos[0]).guesses[0].score
        for each in (guided_run, file)
    )
    assert 0 < wary < usual * 0.6
    _, scores, _ = RUNNERS[form](vggloc.export(file, tmp_path / "out", form, overrides=settings))(photos[0])
    assert scores[0] == pytest.approx(wary, rel=0.05)


@pytest.mark.parametrize(
    ("run", "form"), [("default", "openvino"), ("default", "onnx"), ("scr-fc", "openvino")]
)
def test_openvino_with_no_options_gives_the_boxes_to_within_a_hundredth(run, form, runs, photos, tmp_path):
    """On a CPU that has bfloat16, it runs the layers in that."""
    compiled = core().compile_model(vggloc.export(runs(run), tmp_path / "out", form), "CPU")
    localizer = vggloc.load(runs(run), precision="f32")
    for image in photos:
        box = localizer.predict(image).guesses[0].box
        assert compiled(image)["boxes"][0] == pytest.approx(box, abs=max(image.shape) / 100)


@pytest.mark.parametrize("form", RUNNERS)
def test_a_merge_with_nothing_to_merge_is_right(form, tiny_runs, photos, tmp_path):
    model, settings = tiny_runs["scr-fc"], {"merge_threshold": 1e-6}
    file = vggloc.export(model, tmp_path / "out", form, overrides=settings)
    localizer = vggloc.load(model, overrides=settings, precision="f32")
    assert_same_guesses(file, RUNNERS[form](file), localizer, photos[:3])


def test_every_node_has_a_name_and_no_loop_runs_zero_times(tiny_runs, photos, tmp_path):
    """Older releases of onnxruntime and OpenVINO need both."""
    file = vggloc.export(tiny_runs["scr-fc"], tmp_path / "out", overrides={"merge_threshold": 1e-6})
    model = onnx.load(file)
    loops = [node for node in model.graph.node if node.op_type == "Loop"]
    names = [
        node.name for graph in (model.graph, *(loop.attribute[0].g for loop in loops)) for node in graph.node
    ]
    assert all(names) and len(set(names)) == len(names)
    conditions = [loop.input[1] for loop in loops]
    model.graph.output.extend(value_info(name, "bool", []) for name in conditions)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    assert loops and all(session.run(conditions, {"image": photos[0]}))


def test_the_class_names_are_in_the_files_metadata(tiny_runs, tmp_path):
    onnx_file, xml = (
        vggloc.export(tiny_runs["default"], tmp_path / form, form) for form in ("onnx", "openvino")
    )
    for text in (
        onnxruntime.InferenceSession(onnx_file).get_modelmeta().custom_metadata_map["classes"],
        core().read_model(xml).get_rt_info("classes").astype(str),
    ):
        assert [each["name"] for each in json.loads(text)] == ["ball", "house", "star"]


@pytest.mark.parametrize("form", ["onnx", "openvino"])
def test_an_int8_export_of_dinov2_is_small_and_close(form, runs, photos, tmp_path):
    file = vggloc.export(runs("dinov2"), tmp_path / "out", form, overrides={"zoom": 0}, precision="int8")
    assert sum(each.stat().st_size for each in file.parent.iterdir()) < 30e6
    localizer = vggloc.load(runs("dinov2"), overrides={"zoom": 0}, precision="f32")
    exported = RUNNERS[form](file)
    errors = [np.abs(exported(each)[0][0] - localizer.predict(each).guesses[0].box).max() for each in photos]
    assert np.median(errors) < 4  # after two steps of training, two boxes may all but tie on some photo


def test_an_integer_product_of_the_largest_values_does_not_overflow():
    """Only a CPU without VNNI would show it, so the bound is checked too."""
    graph = _IntegerGraph({})
    product = graph.quantised_product(graph.input("rows", "float32", [1, 8]), lambda: np.ones((2, 8), "f4"))
    graph.scope.output.append(value_info(product.name, "float32", [1, 2]))
    session = onnxruntime.InferenceSession(graph.model.SerializeToString())
    assert session.run(None, {"rows": np.ones((1, 8), "f4")})[0] == pytest.approx(np.full((1, 2), 8))
    (levels,) = (each for each in graph.model.graph.initializer if each.data_type == onnx.TensorProto.INT8)
    assert 2 * 255 * int(onnx.numpy_helper.to_array(levels).max()) < 2**15


@given(st.integers(0, 10**6), st.integers(1, 600), st.integers(1, 600))
def test_the_graphs_resampling_is_opencvs(seed, width, height):
    random = np.random.default_rng(seed)
    pixels = np.array(Image.fromarray(random.integers(0, 256, (40, 40, 3), np.uint8)).resize((width, height)))
    box = np.sort(random.random((2, 2)), axis=0).ravel() * [width, height, width, height]
    for view in (
        views.squeezed(width, height, 224),
        views.scaled(width, height, 224),
        views.close_up(box, 224).flip(),
    ):
        difference = np.abs(
            ResampledImage(pixels).pixels(view) - render(view, DecodedImage(pixels, width, height))
        )
        assert difference.mean() < (0.2 if cv2.__version__ < "5" else 0.02)  # OpenCV 4 warps to 1/32 pixel


def test_export_overwrites_nothing_and_names_the_formats(tiny_runs, tmp_path, cli):
    (tmp_path / "mine.txt").write_text("mine")
    status, _, message = cli("export", "--model", tiny_runs["default"], "--out", tmp_path)
    assert (status, "not empty" in message, len(list(tmp_path.iterdir()))) == (2, True, 1)
    status, _, message = cli("export", "--model", tiny_runs["default"], "--to", "tflite")
    assert (status, "onnx, openvino, paddle" in message) == (2, True)
    status, _, message = cli(
        "export", "--model", tiny_runs["default"], "--to", "paddle", "--precision", "int8"
    )
    assert (status, "paddle must be f32, not 'int8'" in message) == (2, True)


def test_every_module_that_is_recorded_says_so(tiny_runs, guided_run, tmp_path, monkeypatch):
    files, real, package = set(), Graph.apply, Path(vggloc.__file__).parent

    def apply(self, *operands, **attributes):
        files.update(Path(frame.f_code.co_filename) for frame, _ in traceback.walk_stack(None))
        return real(self, *operands, **attributes)

    monkeypatch.setattr(Graph, "apply", apply)
    vggloc.export(guided_run, tmp_path / "vote", recipe="accurate")
    vggloc.export(tiny_runs["pcr-all"], tmp_path / "pcr")
    recorded = [
        file
        for file in files
        if file.is_relative_to(package)
        and file.relative_to(package).parts[0] not in ("api", "exporting", "runtime")
        and "from vggloc.system.framework" not in file.read_text().partition("TYPE_CHECKING:")[0]  # a layer
    ]
    assert package / "inference" / "refinement.py" in recorded
    assert [
        file for file in recorded if "Recorded by export" not in file.read_text() and file.stem != "arrays"
    ] == []
