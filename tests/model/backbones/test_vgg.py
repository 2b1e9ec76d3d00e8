import numpy as np
import pytest

from vggloc.model.backbones.vgg.architecture import KERNELS, Architecture
from vggloc.model.backbones.vgg.backbone import flat_windows, random_vgg
from vggloc.model.backbones.vgg.classifier_layers import ChannelWeights, PretrainedClassifier
from vggloc.model.backbones.vgg.layers import Convolutions
from vggloc.model.backbones.vgg.summary import summarize
from vggloc.model.backbones.vgg.winograd import pool5_of
from vggloc.model.heads.regression.training import Regressor
from vggloc.model.heads.voting.layers import VotingLayers
from vggloc.model.layers import set_weights
from vggloc.model.network import NetworkSpec
from vggloc.runtime.runtime import Runtime, run_in_paddle
from vggloc.system.framework import nn, paddle

NARROW = Architecture("D", narrowing=16)


def randomized(layer, seed=0):
    random = np.random.default_rng(seed)
    shapes = {name: tensor.shape for name, tensor in layer.state_dict().items()}
    scale = {name: np.prod(shape[1:]) ** -0.5 if len(shape) > 1 else 0.3 for name, shape in shapes.items()}
    return set_weights(layer, {name: random.normal(0, scale[name], shape) for name, shape in shapes.items()})


def fc6_layer(architecture):
    stored, relu = random_vgg(architecture, 0).networks()["fc6"].build()
    return nn.Sequential(("fc6", stored.loaded), ("relu", relu))


def pixels(height=224, width=224):
    return np.random.default_rng(0).integers(0, 256, (1, height, width, 3), np.uint8)


@pytest.mark.parametrize(
    ("configuration", "bias", "parameters"),
    [
        ("A", True, 132_863_336),
        ("A-LRN", True, 132_863_336),
        ("B", True, 133_047_848),
        ("C", True, 133_638_952),
        ("D", True, 138_357_544),
        ("D", False, 138_353_320),
        ("E", True, 143_667_240),
    ],
)
def test_parameter_counts_are_the_papers(configuration, bias, parameters):
    assert sum(layer.parameters for layer in summarize(Architecture(configuration, bias))) == parameters


def test_vgg16s_receptive_fields_and_arithmetic():
    layers = {layer.name: layer for layer in summarize(Architecture())}
    assert [layers[name].receptive_field for name in ("conv5_3", "pool5", "fc6")] == [196, 212, 404]
    assert layers["conv1_2"].multiply_adds == 64 * 64 * 9 * 224 * 224
    assert (layers["pool5"].shape, layers["conv1_1"].memory) == ((512, 7, 7), 64 * 224 * 224 * 4)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("configuration", KERNELS)
def test_the_layers_that_are_built_are_those_that_are_summarized(configuration, bias):
    architecture = Architecture(configuration, bias, narrowing=16)
    layers = (Convolutions(architecture), fc6_layer(architecture), PretrainedClassifier(architecture, 10))
    built = sum(int(np.prod(each.shape)) for layer in layers for each in layer.parameters())
    assert built == sum(layer.parameters for layer in summarize(architecture, 10))


def test_lrn_is_alexnets():
    values = np.array([100, 200, 0, 0, 300], np.float32)
    normalised = Convolutions(Architecture("A-LRN", narrowing=16)).lrn(
        paddle.to_tensor(values.reshape(1, 5, 1, 1))
    )
    # The first channel sees itself and the next two: 100 / (2 + 1e-4 * (100^2 + 200^2))^0.75
    assert normalised.numpy().ravel()[[0, 4]] == pytest.approx([100 / 7**0.75, 300 / 11**0.75], rel=1e-5)


def test_a_dense_window_equals_the_same_net_on_one_crop():
    """Zero padding differs at a crop's edge, so the crop is surrounded by what the net takes for zero."""
    architecture = Architecture("D", bias=False, narrowing=16, mean=(0, 0, 0))
    trunk = run_in_paddle(set_weights(Convolutions(architecture), random_vgg(architecture, 0).weights))
    head = run_in_paddle(randomized(Regressor(architecture, 12)))
    crop = np.zeros((1, 224, 224, 3), np.uint8)
    crop[:, 96:128, 96:128] = pixels(32, 32)
    whole = np.zeros((1, 288, 320, 3), np.uint8)
    whole[:, 32:256, 64:288] = crop
    (dense,) = head(flat_windows(trunk(whole)[0][0]))
    (single,) = head(flat_windows(trunk(crop)[0][0]))
    assert dense.shape == (3 * 4, 3, 4)
    np.testing.assert_allclose(dense[1 * 4 + 2], single[0], atol=1e-5)
    assert np.abs(dense[1 * 4 + 1] - single[0]).max() > 1e-3


def test_fc6_on_windows_is_a_7x7_convolution():
    fc6, pool5 = randomized(fc6_layer(NARROW)), np.random.default_rng(0).random((32, 8, 10), np.float32)
    kernel = fc6.fc6.weight.reshape([-1, 32, 7, 7])
    convolved = paddle.nn.functional.conv2d(paddle.to_tensor(pool5[None]), kernel, fc6.fc6.bias).numpy()[0]
    (hidden,) = run_in_paddle(fc6)(flat_windows(pool5))
    np.testing.assert_allclose(hidden, np.maximum(convolved, 0).reshape(len(convolved), -1).T, atol=1e-4)


def test_channel_weights_are_the_true_gradient():
    fc6, classifier = randomized(fc6_layer(NARROW)), randomized(PretrainedClassifier(NARROW, 5))
    windows = paddle.rand([1, NARROW.window_size])
    windows.stop_gradient = False
    (gradient,) = paddle.grad(classifier(fc6(windows))[0, 3], windows)
    expected = gradient.numpy().reshape(32, 49).sum(axis=1)

    layer = ChannelWeights(NARROW, classifier, fc6.fc6.weight.numpy)
    (found,) = run_in_paddle(layer)(fc6(windows).numpy(), np.eye(5, dtype=np.float32)[[3]])
    np.testing.assert_allclose(found[0], expected / np.sqrt(np.mean(expected**2)), atol=1e-3)


def floats(*shape):
    return np.random.default_rng(1).random(shape, np.float32)


@pytest.mark.parametrize(
    ("build", "inputs"),
    [
        *[
            (lambda name=name: Convolutions(Architecture(name, narrowing=16)), [pixels(230, 270)])
            for name in KERNELS
        ],
        (lambda: Regressor(NARROW, 12), [floats(4, NARROW.window_size)]),
        (
            lambda: ChannelWeights(
                NARROW, PretrainedClassifier(NARROW, 5), lambda: floats(256, NARROW.window_size)
            ),
            [floats(1, 256) - 0.5, floats(3, 5)],
        ),
        (
            lambda: VotingLayers(random_vgg(NARROW, 0)),
            [floats(1, 64, 14, 14), floats(1, 1, 1, 1), floats(3, 32) - 0.5],
        ),
    ],
)
def test_the_fast_runtime_computes_what_paddle_does(build, inputs, request):
    layer = randomized(build())
    signature = [(each.dtype.name, each.shape) for each in inputs]
    fast = Runtime("cpu", "f32").compile(NetworkSpec(request.node.name, lambda: layer, signature))
    for found, expected in zip(fast(*inputs), run_in_paddle(layer)(*inputs), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize(("configuration", "bias"), [("A", False), ("A-LRN", True), ("C", True), ("E", True)])
def test_winograds_method_gives_paddles_outputs_and_gradients(configuration, bias):
    trunk = randomized(Convolutions(Architecture(configuration, bias, narrowing=8)))
    images = paddle.to_tensor(np.random.default_rng(0).integers(0, 256, (2, 70, 101, 3), np.uint8))

    def values(pool5):
        trunk.clear_gradients(set_to_zero=False)
        (pool5 * pool5).sum().backward()
        return [pool5.numpy(), *(parameter.grad.numpy() for parameter in trunk.parameters())]

    for found, expected in zip(values(pool5_of(trunk, images)), values(trunk(images)[0]), strict=True):
        assert np.linalg.norm(found - expected) < 5e-3 * np.linalg.norm(expected)
