"""Typed settings, from a recipe and `key=value` overrides. docs/settings.md explains each."""

import difflib
import re
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from vggloc.core.errors import InputError
from vggloc.data.parsing.yaml_files import parse_yaml, read_yaml

Overrides = Sequence[str] | Mapping[str, object]
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CONFIGURATIONS = ("A", "A-LRN", "B", "C", "D", "E")
_DEPTH_NAMES = {"VGG11": "A", "VGG13": "B", "VGG16": "D", "VGG19": "E"}
MAX_TILES = 8  # along a side
_MAX_EXTENDS = 8


def _listed(value: object) -> object:
    """`352,384` and `384` are lists too."""
    if isinstance(value, str):
        return value.split(",")
    return [value] if isinstance(value, int) else value


def _configuration(value: object) -> str:
    name = _DEPTH_NAMES.get(str(value).upper(), str(value).upper())
    if name not in CONFIGURATIONS:
        raise ValueError(f"should be one of {', '.join([*CONFIGURATIONS, *_DEPTH_NAMES])}")
    return name


def _seconds(value: object) -> object:
    """`90`, `90s`, `10m` or `2h`."""
    match = re.fullmatch(r"([\d.]+) *(s|sec|m|min|h)", str(value).strip().lower())
    return float(match[1]) * {"s": 1, "m": 60, "h": 3600}[match[2][0]] if match else value


def _none_as_text(value: object) -> object:
    return "none" if value is None or value is False else value


Side = Annotated[int, Field(ge=224, le=1024)]
Sides = Annotated[tuple[Side, ...], BeforeValidator(_listed)]
Count = Annotated[int, Field(gt=0)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
TextOrNone = Annotated[str, BeforeValidator(_none_as_text)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class NetworkSettings(Section):
    backbone: Annotated[str, BeforeValidator(lambda name: str(name).lower())] = "vgg16"
    configuration: Annotated[str, BeforeValidator(_configuration)] = "D"
    weights: TextOrNone = "hub"
    initialisation: Literal["he", "normal", "glorot"] = "he"
    from_a: str | None = None
    bias: bool = True
    narrowing: Literal[1, 2, 4, 8, 16, 32] = 1
    mean: tuple[float, float, float] = IMAGENET_MEAN
    mean_from_data: bool = False
    deviation: tuple[Positive, Positive, Positive] = IMAGENET_STD


class HeadSettings(Section):
    kind: str = "vote"
    dropout: Share = 0.1
    with_box: bool = False


class DataSettings(Section):
    holdout: Share = 0.15
    validation_split: str | None = None
    label: Annotated[str | None, Field(min_length=1)] = None
    max_images: Count | None = None
    cache_gb: Annotated[float, Field(ge=0)] = 20


class TrainSettings(Section):
    start: TextOrNone = "auto"
    layers: Literal["fc", "all"] = "fc"
    scale: Annotated[Sides, Field(min_length=1, max_length=2)] = (256,)
    augmentation: Literal["full", "basic"] = "full"
    ranking_loss: Annotated[float, Field(ge=0)] = 0.3
    refit: Annotated[Literal["all", "classifier", "none"], BeforeValidator(_none_as_text)] = "all"
    shared_start: Share = 0.0
    box_units: Positive | None = None
    dropout_gain: bool = True
    colour_shift: Share = 0.0
    svm_c: Positive = 10.0
    optimizer: Literal["adamw", "sgd"] = "adamw"
    lr: Positive = 2e-3
    momentum: Share = 0.9
    weight_decay: Annotated[float, Field(ge=0)] = 0.05
    batch_size: Count = 16
    schedule: Literal["linear", "plateau"] = "linear"
    effort: Annotated[float, Field(gt=0, le=1000)] = 1.0
    epochs: Positive | None = None
    steps: Count | None = None
    views: Count | None = None
    validations: Count = 4
    time_limit: Annotated[Positive | None, BeforeValidator(_seconds)] = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0


class TestSettings(Section):
    __test__ = False  # not for pytest

    scales: Sides = ()
    mirror: bool = False
    method: Literal["central", "dense", "multi-crop", "both", "whole"] | None = None
    stack: bool = False
    zoom: Annotated[float, Field(ge=0, le=1)] = 0.6
    tiles: Annotated[int, Field(ge=1, le=MAX_TILES)] | None = None
    novelty: bool = True
    second_look: bool = False
    merge: Literal["consensus", "greedy"] = "consensus"
    merge_threshold: Annotated[float, Field(gt=0, le=1000)] | None = None


class Settings(Section):
    network: NetworkSettings = NetworkSettings()
    head: HeadSettings = HeadSettings()
    data: DataSettings = DataSettings()
    train: TrainSettings = TrainSettings()
    test: TestSettings = TestSettings()

    @model_validator(mode="after")
    def _consistent(self) -> "Settings":
        network = self.network
        if network.weights != "none" and (network.from_a or network.mean_from_data):
            raise ValueError("network.from_a and network.mean_from_data need network.weights=none")
        return self


KEYS = tuple(f"{section}.{name}" for section, part in Settings() for name in type(part).model_fields)
_OTHER_KEYS = {"head": "head.kind", "learning_rate": "train.lr", "train.learning_rate": "train.lr"}


def recipe_names() -> list[str]:
    files = resources.files("vggloc.recipes").iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def load_settings(recipe: str | Path | None = None, overrides: Overrides = ()) -> Settings:
    return changed(Settings(), read_changes(recipe, overrides))


def read_changes(recipe: str | Path | None, overrides: Overrides = ()) -> dict[str, object]:
    """What a recipe, then the overrides, set: by full key."""
    changes = _recipe_changes(str(recipe), Path(), 0) if recipe else {}
    if isinstance(overrides, Mapping):
        return _merged(changes, _flattened(overrides, "the overrides"))
    for text in overrides:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"-o {text}: a setting is written key=value")
        changes = _merged(changes, _flattened({key: parse_yaml(value, f"-o {key}")}, f"-o {text}"))
    return changes


def changed(settings: Settings, changes: Mapping[str, object]) -> Settings:
    current = _flattened(settings.model_dump(), "the settings")
    nested: dict[str, dict[str, object]] = {}
    for key, value in _merged(current, changes).items():
        section, name = key.split(".")
        nested.setdefault(section, {})[name] = value
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        first = error.errors()[0]
        key, cause = ".".join(map(str, first["loc"][:2])), first["msg"].removeprefix("Value error, ")
        raise InputError(f"bad setting {key}={first['input']!r:.60}: {cause}" if key else cause) from None


def _merged(earlier: Mapping[str, object], later: Mapping[str, object]) -> dict[str, object]:
    # A length in epochs replaces one in steps, and the other way round.
    lengths = ("train.epochs", "train.steps")
    cleared = dict.fromkeys(lengths) if any(key in later for key in lengths) else {}
    return {**earlier, **cleared, **later}


def _recipe_changes(recipe: str, folder: Path, depth: int) -> dict[str, object]:
    name = recipe.lower().removesuffix(".yaml")
    if (folder / recipe).is_file():
        origin, content = str(folder / recipe), read_yaml(folder / recipe)
    elif name in recipe_names():
        text = resources.files("vggloc.recipes").joinpath(f"{name}.yaml").read_text(encoding="utf-8")
        origin, content = name, parse_yaml(text, name)
    else:
        raise InputError(f"{recipe}: no such recipe or file; the recipes are {', '.join(recipe_names())}")
    if not isinstance(content, dict | None):
        raise InputError(f"{origin}: a recipe must be a YAML mapping of settings")
    content = dict(content or {})
    parent = content.pop("extends", None)
    if parent and depth == _MAX_EXTENDS:
        raise InputError(f"{origin}: `extends` goes in a circle, or more than {_MAX_EXTENDS} deep")
    inherited = _recipe_changes(str(parent), Path(origin).parent, depth + 1) if parent else {}
    return _merged(inherited, _flattened(content, origin))


def _flattened(content: Mapping[Any, object], origin: str, prefix: str = "") -> dict[str, object]:
    changes: dict[str, object] = {}
    for key, value in content.items():
        if isinstance(value, Mapping):
            changes |= _flattened(value, origin, f"{prefix}{key}.")
        elif prefix or value is not None or key not in Settings.model_fields:  # a section may be empty
            changes[_full_key(f"{prefix}{key}", origin)] = value
    return changes


def _full_key(written: str, origin: str) -> str:
    """The section may be left out, since no two have a key in common."""
    spellings = {key: key for key in KEYS} | {key.split(".")[1]: key for key in KEYS} | _OTHER_KEYS
    key = written.strip().lower().replace("-", "_")
    if key not in spellings:
        name = key.rpartition(".")[2]
        nearest = name if name in spellings else difflib.get_close_matches(key, spellings, 1, 0)[0]
        raise InputError(f"{origin}: unknown setting {written!r}; the nearest is {spellings[nearest]!r}")
    return spellings[key]
