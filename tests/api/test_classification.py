import csv
import json

import numpy as np
import pytest
from PIL import Image

import vggloc
from vggloc.config import load_settings
from vggloc.core.errors import InputError
from vggloc.data.colours import ColourShift, colours_of
from vggloc.data.loading import load_dataset
from vggloc.inference.compiling import Extractor
from vggloc.model.backbones.vgg.backbone import random_vgg
from vggloc.model.backbones.vgg.pretrained import random_weight
from vggloc.model.saved import load_model
from vggloc.training.start import starting_point

COLOURS = {"red": (200, 60, 60), "green": (60, 200, 60), "蓝色": (60, 60, 200)}
QUICK = {"narrowing": 32, "scale": 224, "batch_size": 6, "validations": 2, "dropout": 0, "holdout": 0.25}
QUICK |= {"optimizer": "adamw", "schedule": "linear", "lr": 1e-3, "steps": 60, "initialisation": "he"}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A folder for each split and class, of noisy patches of its colour."""
    root, random = tmp_path_factory.mktemp("folders"), np.random.default_rng(0)
    for split, count in (("train", 8), ("test", 4)):
        for name, colour in COLOURS.items():
            (root / split / name).mkdir(parents=True)
            for number in range(count):
                pixels = random.integers(-55, 55, (6, 8, 3)) + colour
                Image.fromarray(pixels.astype(np.uint8)).resize((80, 60)).save(
                    root / split / name / f"{number}.png"
                )
    return root


@pytest.fixture(scope="module")
def trained_a(folders, tmp_path_factory):
    settings = QUICK | {"deviation": [0.25] * 3, "narrowing": 16}
    return vggloc.train(folders, tmp_path_factory.mktemp("runs") / "a", "classify-a", settings).folder


@pytest.mark.parametrize("configuration", ["A-LRN", "B", "C", "D", "E"])
def test_each_configuration_learns_from_nothing(configuration, folders, tmp_path):
    settings = QUICK | {"configuration": configuration, "deviation": [0.25] * 3, "narrowing": 16, "lr": 5e-4}
    run = vggloc.train(folders, tmp_path / "run", "classify-256", settings | {"steps": 48, "batch_size": 4})
    scores = vggloc.evaluate(folders, run).classification
    assert scores.top1_error < scores.baseline.top1_error - 0.3
    assert scores.mean_average_precision > scores.baseline.mean_average_precision + 0.4


def test_configuration_a_learns_and_eval_reports_it(trained_a, folders, cli):
    status, out, _ = cli("eval", folders, "--model", trained_a, "--json")
    figures = json.loads(out)["classify"]
    assert (status, figures["images"], figures["top1_error"]) == (0, 12, 0)
    assert figures["baseline"]["top1_error"] == pytest.approx(2 / 3)
    assert figures["confusion"] == [{"true": name, "guessed": name, "images": 4} for name in sorted(COLOURS)]
    assert "蓝色" in next(trained_a.glob("eval-*.html")).read_text(encoding="utf-8")


def test_the_mean_is_the_training_sets(trained_a):
    assert load_model(trained_a).backbone.architecture.mean == pytest.approx([320 / 3 / 255] * 3, abs=0.02)


def test_starting_from_a_copies_the_first_four_convolutions_and_the_fc_layers(trained_a):
    settings = load_settings("classify-256", {"configuration": "E", "from_a": str(trained_a)})
    deep, shallow = starting_point(settings, [])[0], load_model(trained_a).backbone
    fresh = random_vgg(deep.architecture, 0, "glorot").weights
    copied = {
        name
        for name in deep.weights
        if name not in fresh or not np.array_equal(deep.weights[name], fresh[name])
    }
    layers = ("conv1_1", "conv2_1", "conv3_1", "conv3_2", "fc6", "fc7", "fc8")
    assert deep.architecture.configuration == "E"
    assert copied == {f"{layer}.{kind}" for layer in layers for kind in ("weight", "bias")}
    assert all(np.array_equal(deep.weights[name], shallow.weights[name]) for name in copied)


@pytest.mark.parametrize(
    ("method", "deviation"), [("normal", 0.01), ("glorot", (2 / 900) ** 0.5), ("he", 0.1)]
)
def test_initialisations_by_hand(method, deviation):
    assert random_weight((700, 200), method, np.random.default_rng(0)).std() == pytest.approx(
        deviation, rel=0.01
    )


def test_the_colour_shift_follows_the_principal_components(folders):
    samples = load_dataset(folders, needs_boxes=False).splits["train"]
    shift, random, spread = ColourShift(samples, 0.1), np.random.default_rng(0), np.cov(colours_of(samples).T)
    drawn = np.cov(np.array([shift.draw(random) / 255 for _ in range(5000)]).T)
    assert drawn == pytest.approx(0.01 * spread @ spread, abs=0.1 * drawn.max())


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [
        ({"method": "central", "mirror": False}, [(224, 224)]),
        ({"scales": [240, 300]}, [(320, 240)] * 2 + [(400, 300)] * 2),
        ({"method": "multi-crop", "scales": 240}, [(224, 224)] * 50),
        ({"method": "both", "scales": 240}, [(320, 240)] * 2 + [(224, 224)] * 50),
    ],
)
def test_the_ways_of_testing_see_the_papers_views(settings, sizes, trained_a, folders, monkeypatch):
    seen, real = [], Extractor.__call__
    monkeypatch.setattr(Extractor, "__call__", lambda self, *args: seen.append(args[1]) or real(self, *args))
    result = vggloc.load_classifier(trained_a, overrides=settings).classify(folders / "test/red/0.png")
    assert ([(view.width, view.height) for view in seen], len(set(seen))) == (sizes, len(sizes))
    assert (result.guesses[0].label, sum(guess.score for guess in result.guesses)) == (
        "red",
        pytest.approx(1),
    )


def test_the_central_crop_is_cut_from_the_scaled_image(trained_a):
    pixels = np.random.default_rng(0).integers(0, 256, (256, 341, 3), np.uint8)
    central = vggloc.load_classifier(
        trained_a, overrides={"method": "central", "scales": 256, "mirror": False}
    )
    alone = vggloc.load_classifier(trained_a, overrides={"method": "dense", "scales": 224, "mirror": False})
    doubled = pixels.repeat(2, axis=0).repeat(2, axis=1)
    assert central.classify(doubled).guesses == alone.classify(pixels[16:240, 58:282]).guesses


def scores_of(model, file):
    return {guess.label: guess.score for guess in vggloc.load_classifier(model).classify(file).guesses}


def test_an_svm_learns_and_an_ensemble_averages_posteriors(trained_a, folders, tmp_path):
    svm = vggloc.train(folders, tmp_path / "svm", "svm", {"start": str(trained_a), "svm_c": 1}).folder
    assert vggloc.evaluate(folders, svm).classification.mean_class_recall == 1
    first, second, both = (
        scores_of(m, folders / "test/red/1.png") for m in (trained_a, svm, [trained_a, svm])
    )
    assert both == pytest.approx({name: (first[name] + second[name]) / 2 for name in COLOURS})


def test_a_classifier_starts_a_localizer_and_names_its_classes(shapes, tiny, tmp_path):
    classifier = vggloc.train(shapes, tmp_path / "classes", "classify-256", tiny | {"lr": 1e-6}).folder
    run = vggloc.train(shapes, tmp_path / "boxes", "pcr-fc", tiny | {"start": str(classifier), "lr": 1e-6})
    model, file = load_model(run.folder), shapes / "images" / "test-000.jpg"
    assert (model.metadata.pretrained_outputs, model.backbone.identity) == (
        (0, 1, 2),
        load_model(classifier).backbone.identity,
    )
    expected = vggloc.load_classifier(classifier, overrides={"mirror": False}).classify(file).guesses
    assert [each.label for each in vggloc.load(run).predict(file).guesses] == [
        each.label for each in expected
    ]
    with pytest.raises(InputError, match="predicts no boxes"):
        vggloc.load(classifier)


def test_classify_prints_the_contract_and_goes_on_past_a_bad_file(trained_a, folders, tmp_path, cli):
    (tmp_path / "bad.jpg").write_text("no")
    status, out, _ = cli(
        "classify", tmp_path / "bad.jpg", folders / "test/green/0.png", "--model", trained_a, "--json"
    )
    bad, good = map(json.loads, out.splitlines())
    assert (status, set(bad), good["width"], good["height"]) == (2, {"image", "error"}, 80, 60)
    assert good["guesses"][0] == {"label": "green", "class_id": "green", "score": pytest.approx(1, abs=0.5)}


def test_class_folders_do_not_train_a_localizer(folders, tmp_path, cli):
    status, _, message = cli("train", folders, "--out", tmp_path / "run")
    assert (status, "-c svm" in message, (tmp_path / "run").exists()) == (2, True, False)


def test_descriptors_have_unit_length_and_scales_average_or_stack(trained_a, folders, tmp_path):
    def rows(name, **settings):
        return np.load(
            vggloc.embed(folders / "test/red", tmp_path / name, trained_a, overrides=settings).descriptors
        )

    small, large = rows("small", scales=224), rows("large", scales=288)
    assert (small.shape, np.linalg.norm(small, axis=1)) == ((4, 256), pytest.approx(1))
    assert rows("stacked", scales=[224, 288], stack=True) == pytest.approx(np.hstack([small, large]) / 2**0.5)
    summed = small + large
    assert rows("mean", scales=[224, 288]) == pytest.approx(summed / np.linalg.norm(summed, axis=1)[:, None])


def test_a_boxs_descriptor_is_stacked_on_its_images(trained_a, tmp_path):
    picture = Image.new("RGB", (200, 100), COLOURS["red"])
    picture.paste(COLOURS["green"], (100, 0, 200, 100))
    picture.save(tmp_path / "both.png")
    picture.crop((100, 0, 200, 100)).save(tmp_path / "part.png")
    (tmp_path / "labels.csv").write_text("filename,class,xmin,ymin,xmax,ymax\nboth.png,=1+1,100,0,200,100\n")
    done = vggloc.embed(tmp_path / "labels.csv", tmp_path / "out/boxes", trained_a, boxes=True)
    alone = vggloc.embed([tmp_path / "both.png", tmp_path / "part.png"], tmp_path / "out/alone", trained_a)
    assert np.load(done.descriptors)[0] == pytest.approx(
        np.load(alone.descriptors).ravel() / 2**0.5, abs=1e-5
    )
    assert list(csv.reader(done.index.read_text().splitlines()))[1][1:] == ["'=1+1", "100", "0", "200", "100"]


def test_embed_skips_a_bad_file_and_overwrites_nothing(trained_a, folders, tmp_path, cli):
    (tmp_path / "bad.jpg").write_text("no")
    command = ("embed", tmp_path / "bad.jpg", folders / "test/red/0.png", "--model", trained_a, "--out")
    status, _, message = cli(*command, tmp_path / "d.npy")
    assert (status, "bad.jpg" in message, len(np.load(tmp_path / "d.npy"))) == (2, True, 1)
    assert (tmp_path / "d.csv").read_text().splitlines() == ["filename", str(folders / "test/red/0.png")]
    assert "exists" in cli(*command, tmp_path / "d.npy")[2]


def test_an_image_is_described_once_however_many_objects_it_has(trained_a, folders, tmp_path, monkeypatch):
    seen, real = [], Extractor.__call__
    monkeypatch.setattr(Extractor, "__call__", lambda self, *args: seen.append(args[1]) or real(self, *args))
    rows = "".join(f"0.png,thing,{left},0,{left + 20},30\n" for left in (0, 20, 40))
    (tmp_path / "labels.csv").write_text(f"filename,class,xmin,ymin,xmax,ymax\n{rows}")
    (tmp_path / "0.png").write_bytes((folders / "test/red/0.png").read_bytes())
    done = vggloc.embed(
        tmp_path / "labels.csv", tmp_path / "d", trained_a, overrides=["mirror=false"], boxes=True
    )
    assert (len(np.load(done.descriptors)), len(seen)) == (3, 1 + 3)
