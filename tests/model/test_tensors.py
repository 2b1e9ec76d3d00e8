import numpy as np
import pytest
from safetensors.numpy import save_file

from vggloc.model.layers import StoredDense
from vggloc.model.tensors import TensorFile, blocks_of_rows
from vggloc.runtime.runtime import run_in_paddle


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_mapped_matrix_is_read_whole_in_blocks(dtype, tmp_path):
    matrix = np.random.default_rng(0).random((600, 7)).astype(dtype)
    save_file({"a": np.ones(3, np.float32), "matrix": matrix}, tmp_path / "weights.safetensors")
    blocks = list(blocks_of_rows(lambda: TensorFile(tmp_path / "weights.safetensors").mapped("matrix")))
    assert len(blocks) > 1
    np.testing.assert_array_equal(np.concatenate(blocks), matrix)


def test_stored_weights_run_in_paddle_too():
    layer = StoredDense({"weight": np.array([[1.0, 2], [3, 4], [5, 6]]), "bias": np.array([0.0, 1, 2])})
    assert run_in_paddle(layer)(np.array([[1, -1]], np.float32))[0].tolist() == [[-1, 0, 1]]
