"""The peer: the same networks in PyTorch, on the same weights.

As a script, it predicts for photos: `peer.py BACKBONE FILE...`.
"""

import json
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional

from vggloc.core import boxes, views
from vggloc.core.candidates import Candidates
from vggloc.inference.merging import consensus, greedy_merge
from vggloc.model.backbones.dinov2 import backbone as dinov2
from vggloc.model.backbones.vgg.backbone import Vgg
from vggloc.model.backbones.vgg.pretrained import HUB

BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
FASTEST = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def decode(path: Path, side: int | None = None) -> tuple[np.ndarray, tuple[int, int]]:
    """At that shorter side, or squeezed into a square."""
    with Image.open(path) as image:
        size = image.size
        view = views.scaled(*size, side) if side else views.squeezed(*size, 224)
        image.draft("RGB", (view.width, view.height))
        return np.array(
            image.convert("RGB").resize((view.width, view.height), Image.Resampling.BILINEAR)
        ), size


class Trunk:
    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype, self.weights = dtype, {name: w.to(dtype) for name, w in load_file(HUB.file()).items()}
        for name, weight in self.weights.items():
            if name.startswith("features") and weight.ndim == 4:
                self.weights[name] = weight.contiguous(memory_format=torch.channels_last)

    def __call__(self, pixels: np.ndarray) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """pool4, conv5_3 and pool5."""
        maps = ((torch.from_numpy(pixels) / 255 - MEAN) / DEVIATION).permute(0, 3, 1, 2).to(self.dtype)
        for block in BLOCKS:
            before = maps
            for name in (f"features.{index}" for index in block):
                maps = functional.conv2d(maps, *self.layer(name), padding=1).relu_()
            unpooled, maps = maps, functional.max_pool2d(maps, 2)
        return before, unpooled, maps

    def layer(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]


class VotingModel:
    """A shipped voting head. Each backbone's subclass has `_batch`, from pixels to classes and boxes."""

    def __init__(self, head: Path, grid: int) -> None:
        self.head = {name.removeprefix("head."): weight for name, weight in load_file(head).items()}
        steps = (torch.arange(grid) + 0.5) / grid
        self.centres = torch.stack(torch.meshgrid(steps, steps, indexing="xy"))

    def predict(self, paths: Sequence[Path], batch: int = 8) -> list[tuple[list[int], list[np.ndarray]]]:
        results = []
        with ThreadPoolExecutor(1) as pool, torch.inference_mode():
            decoded = pool.map(decode, paths)
            for start in range(0, len(paths), batch):
                pixels, sizes = zip(*(next(decoded) for _ in paths[start : start + batch]), strict=True)
                results += self._batch(np.stack(pixels), sizes)
        return results

    def _convolve(self, name: str, maps: torch.Tensor, dilation: int = 1) -> torch.Tensor:
        weight = self.head[f"{name}.weight"]
        padding = weight.shape[-1] // 2 * dilation
        return functional.conv2d(maps, weight, self.head.get(f"{name}.bias"), 1, padding, dilation)

    def _activate(self, name: str, maps: torch.Tensor) -> torch.Tensor:
        return functional.group_norm(maps, 8, self.head[f"{name}.weight"], self.head[f"{name}.bias"]).relu_()

    def _boxes(self, maps: torch.Tensor, sizes: Sequence[tuple[int, int]]) -> list[np.ndarray]:
        maps = self._activate("norm", maps + self._convolve("from_place", self.centres[None] * 2 - 1))
        for index, dilation in enumerate((1, 2, 4, 1)):
            convolved = self._convolve(f"blocks.{index}.conv", maps, dilation)
            maps = maps + self._activate(f"blocks.{index}.norm", convolved)
        outputs, centres = self._convolve("out", maps).flatten(2), self.centres.flatten(1).repeat(2, 1)
        corners = centres + outputs[:, 1:5].exp() * torch.tensor([[-0.25], [-0.25], [0.25], [0.25]])
        corners = corners.clamp(0, 1).mT.numpy() * np.tile(sizes, 2)[:, None]
        weights, sides = outputs[:, 0].sigmoid().numpy() ** 4, (3 * outputs[:, 5:]).exp().mT.numpy()
        return [consensus(Candidates(*each)) for each in zip(corners, weights, sides, strict=True)]


class ShippedVgg(VotingModel):
    """Five classes and a box for each."""

    def __init__(self) -> None:
        super().__init__(Vgg.shipped_head, 14)
        self.trunk = Trunk(FASTEST)
        self.fc6_by_channel = self.trunk.layer("pre_logits.fc1")[0].sum((2, 3))

    def _batch(self, pixels: np.ndarray, sizes: Sequence[tuple[int, int]]) -> list:
        pool4, conv5, pool5 = self.trunk(pixels)
        (w6, b6), (w7, b7), (w8, b8) = map(self.trunk.layer, ("pre_logits.fc1", "pre_logits.fc2", "head.fc"))
        fc6 = functional.linear(pool5.flatten(1), w6.flatten(1), b6).relu_()
        fc7 = functional.linear(fc6, w7.flatten(1), b7).relu_()
        labels = functional.linear(fc7, w8, b8).topk(5).indices
        gradient = (w8[labels] * (fc7 > 0)[:, None]) @ w7.flatten(1) * (fc6 > 0)[:, None]
        guidance = (gradient @ self.fc6_by_channel).float()
        guidance /= guidance.square().mean(2, keepdim=True).sqrt()
        results = []
        for index, size in enumerate(sizes):
            maps = self._guided(pool4[[index]].float(), conv5[[index]].float(), guidance[index])
            results.append((labels[index].tolist(), self._boxes(maps, [size])))
        return results

    def _guided(self, pool4: torch.Tensor, conv5: torch.Tensor, guidance: torch.Tensor) -> torch.Tensor:
        def unit(maps: torch.Tensor) -> torch.Tensor:
            return maps / (maps.abs().amax(1, keepdim=True) + 1e-3)

        signed, parts = (unit(each @ conv5[0].flatten(1)) for each in (guidance, guidance.relu()))
        favour, weights = unit(signed.relu()), guidance[..., None, None]
        class_maps = torch.stack([favour, favour.sqrt(), (-signed).relu(), parts], 1).view(-1, 4, 14, 14) * 2
        return (
            self._convolve("from_cells", torch.cat([pool4, conv5], 1).sqrt())
            + self._convolve("from_class_maps", class_maps)
            + self._convolve("from_weighted_cells", conv5.sqrt() * weights)
            + self._convolve("from_guidance", weights * 0.3)
        )


class ShippedDinov2(VotingModel):
    """One box, of no class."""

    def __init__(self) -> None:
        super().__init__(dinov2.Dinov2.shipped_head, 16)
        weights = load_file(dinov2.HUB.file())
        positions = weights["embeddings.position_embeddings"]
        grid = functional.interpolate(positions[:, 1:].mT.reshape(1, -1, 37, 37), 16, mode="bicubic")
        self.positions = torch.cat([positions[:, :1], grid.flatten(2).mT], 1).to(FASTEST)
        self.weights = {name: weight.to(FASTEST) for name, weight in weights.items()}

    def _layer(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _norm(self, name: str, tokens: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(tokens, (384,), *self._layer(name), 1e-6)

    def _block(self, block: str, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The new tokens, and the queries and keys."""

        def linear(name: str, rows: torch.Tensor) -> torch.Tensor:
            return functional.linear(rows, *self._layer(f"{block}.{name}"))

        normed = self._norm(f"{block}.norm1", tokens)
        query, key, value = (
            linear(f"attention.attention.{name}", normed).unflatten(2, (6, 64)).transpose(1, 2)
            for name in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        scales = [self.weights[f"{block}.layer_scale{number}.lambda1"] for number in (1, 2)]
        tokens = tokens.addcmul(linear("attention.output.dense", attended), scales[0])
        hidden = functional.gelu(linear("mlp.fc1", self._norm(f"{block}.norm2", tokens)))
        return tokens.addcmul(linear("mlp.fc2", hidden), scales[1]), query, key

    def _batch(self, pixels: np.ndarray, sizes: Sequence[tuple[int, int]]) -> list:
        maps = ((torch.from_numpy(pixels) / 255 - MEAN) / DEVIATION).permute(0, 3, 1, 2).to(FASTEST)
        patches = functional.conv2d(maps, *self._layer("embeddings.patch_embeddings.projection"), 14)
        class_token = self.weights["embeddings.cls_token"].expand(len(sizes), -1, -1)
        tokens = torch.cat([class_token, patches.flatten(2).mT], 1) + self.positions
        for number in range(12):
            tokens, query, key = self._block(f"encoder.layer.{number}", tokens)
            if number == 8:
                early = self._norm("layernorm", tokens).float()
        tokens = self._norm("layernorm", tokens).float()
        cosines = functional.cosine_similarity(tokens, tokens[:, :1], dim=2)[:, None]
        attention = (query[:, :, :1] @ key.mT / 8).float().softmax(3).mean(1)
        cells = torch.cat([early.mT / 2, tokens.mT / 2, cosines * 6, attention.sqrt() * 48], 1)
        maps = self._convolve("from_cells", cells[:, :, 1:].unflatten(2, (16, 16)))
        return [([0], [box]) for box in self._boxes(maps, sizes)]


SHIPPED = {"vgg16": ShippedVgg, "dinov2": ShippedDinov2}


class DenseNetwork:
    """At Q = 256. The trunk takes photos one by one, as their shapes differ; the FC layers take several."""

    def __init__(self, pcr: Path | None = None) -> None:
        self.trunk = Trunk(FASTEST)
        self.classifier = [self.trunk.layer(name) for name in ("pre_logits.fc1", "pre_logits.fc2", "head.fc")]
        if pcr:
            head = {name: weight.to(FASTEST) for name, weight in load_file(pcr).items()}
            self.regressor = [
                (head[f"head.{name}.weight"], head[f"head.{name}.bias"]) for name in ("fc6", "fc7", "box")
            ]

    def classify(self, paths: Sequence[Path], central: bool = False) -> list[tuple[list[int], None]]:
        outputs = self._outputs(paths, [self.classifier], central=central)
        return [(logits.mean(0).topk(5).indices.tolist(), None) for _, logits in outputs]

    def embed(self, paths: Sequence[Path]) -> np.ndarray:
        outputs = self._outputs(paths, [self.classifier[:2]], mirror=True)
        return np.array([functional.normalize(fc7.relu().mean(0), dim=0) for _, fc7 in outputs])

    def localize(self, paths: Sequence[Path], threshold: float) -> list[tuple[list[int], list[np.ndarray]]]:
        results = []
        for size, logits, codes in self._outputs(paths, [self.classifier, self.regressor]):
            view, labels, found = views.scaled(*size, 256), logits.mean(0).topk(5).indices.tolist(), []
            codes, ratings = codes.view(len(codes), -1, 4).numpy(), logits.softmax(1).numpy()
            for label in labels:
                corners = view.to_image(boxes.decode_from_window(codes[:, label], view.windows(224, 32)))
                found.append(greedy_merge(boxes.clip(corners, *size), ratings[:, label], threshold)[0][0])
            results.append((labels, found))
        return results

    def _outputs(
        self, paths: Sequence[Path], heads: list, mirror: bool = False, central: bool = False
    ) -> list:
        results = []
        with ThreadPoolExecutor(1) as pool, torch.inference_mode():
            decoded = pool.map(lambda path: decode(path, 256), paths)
            for start in range(0, len(paths), 8):
                photos, sizes = zip(*(next(decoded) for _ in paths[start : start + 8]), strict=True)
                windows = [self._windows(pixels, mirror, central) for pixels in photos]
                outputs = [
                    self._dense(torch.cat(windows), head).split(list(map(len, windows))) for head in heads
                ]
                results += zip(sizes, *outputs, strict=True)
        return results

    def _windows(self, pixels: np.ndarray, mirror: bool, central: bool) -> torch.Tensor:
        if central:
            top, left = ((side - 224) // 2 for side in pixels.shape[:2])
            pixels = pixels[top : top + 224, left : left + 224]
        pool5 = self.trunk(np.stack([pixels, pixels[:, ::-1]][: 1 + mirror]))[2]
        return pool5.unfold(2, 7, 1).unfold(3, 7, 1).permute(0, 2, 3, 1, 4, 5).reshape(-1, 512 * 49)

    def _dense(self, rows: torch.Tensor, layers: list) -> torch.Tensor:
        for weight, bias in layers:
            outputs = functional.linear(rows, weight.flatten(1), bias)
            rows = outputs.relu()
        return outputs.float()


class PcrTraining:
    """All layers, in float32, with the paper's optimizer and dropout."""

    def __init__(self, classes: int) -> None:
        self.trunk = Trunk(torch.float32)
        self.box = torch.nn.Linear(4096, 4 * classes)
        weights = [each.requires_grad_() for name, each in self.trunk.weights.items() if "head" not in name]
        self.optimizer = torch.optim.SGD(
            [*weights, *self.box.parameters()], 1e-5, 0.9, weight_decay=5e-4, fused=True
        )

    def step(self, paths: Sequence[Path]) -> None:
        rows = self.trunk(np.stack([decode(path, 256)[0][:224, :224] for path in paths]))[2].flatten(1)
        for weight, bias in map(self.trunk.layer, ("pre_logits.fc1", "pre_logits.fc2")):
            rows = functional.dropout(functional.linear(rows, weight.flatten(1), bias).relu())
        self.box(rows)[:, :4].square().sum(1).mean().backward()
        self.optimizer.step()
        self.optimizer.zero_grad()


if __name__ == "__main__":
    for labels, found in SHIPPED[sys.argv[1]]().predict([Path(name) for name in sys.argv[2:]]):
        print(json.dumps([labels, np.array(found).tolist()]))
