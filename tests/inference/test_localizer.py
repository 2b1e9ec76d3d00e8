import pickle
import shutil

import pytest

import vggloc
from vggloc.runtime import runtime


def test_a_localizer_pickles_as_a_small_recipe_with_all_its_options(tiny_runs, shapes, tmp_path, monkeypatch):
    monkeypatch.chdir(tiny_runs["default"].parent)
    original = vggloc.load("default", overrides={"mirror": True}, precision="f32", label="thing", threads=1)
    monkeypatch.chdir(tmp_path)
    recipe = pickle.dumps(original)
    copy, photo = pickle.loads(recipe), shapes / "images" / "test-000.jpg"
    assert len(recipe) < 2000
    assert (copy.identity, copy.threads, copy.predict(photo)) == (
        original.identity,
        1,
        original.predict(photo),
    )


def test_the_shipped_model_is_pickled_without_its_path(hub):
    original = vggloc.load()
    recipe = pickle.dumps(original)
    assert b"safetensors" not in recipe and pickle.loads(recipe).identity == original.identity


def test_a_model_that_has_changed_since_it_was_pickled_is_refused(tiny_runs, guided_run, tmp_path):
    file = shutil.copy(tiny_runs["default"] / "best.safetensors", tmp_path)
    recipe = pickle.dumps(vggloc.load(file))
    shutil.copy(guided_run / "best.safetensors", file)
    with pytest.raises(vggloc.InputError, match="best.safetensors: has changed"):
        pickle.loads(recipe)


@pytest.mark.parametrize("bulk", [False, True])
def test_threads_limits_every_network(bulk, tiny_runs, shapes, monkeypatch):
    counts, compile_model = [], type(runtime.core()).compile_model

    def counting(*arguments):
        compiled = compile_model(*arguments)
        counts.append(compiled.get_property("INFERENCE_NUM_THREADS"))
        return compiled

    monkeypatch.setattr(type(runtime.core()), "compile_model", counting)
    vggloc.load(tiny_runs["default"], bulk=bulk, threads=1).predict(shapes / "images" / "test-000.jpg")
    assert set(counts) == {1}
    with pytest.raises(vggloc.InputError, match="threads must be a positive integer, not 0"):
        vggloc.load(tiny_runs["default"], threads=0)
