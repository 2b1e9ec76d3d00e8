"""Bringing the description in an older model file up to today's format."""

from typing import Any

# What format 1 did, where today's settings offer a choice.
FORMAT_1_TEST: dict[str, object] = {"zoom": 0, "tiles": 1, "novelty": False}
FORMAT_1_TRAIN: dict[str, object] = {
    "augmentation": "basic",
    "ranking_loss": 0,
    "refit": "classifier",
    "box_units": 1,
    "dropout_gain": False,
}
_HEAD_OPTIONS = {"vote": ("guided",), "svm": ("multi_label", "with_box")}


def from_format_1(old: dict[str, Any], extra: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Format 1 kept every head's options side by side, and knew only VGG."""
    if "state" in extra:
        extra["state"]["views"] = extra["state"].pop("shots")
    old = {"base_classes": None, "base_has_hub_trunk": False} | old  # the first shipped head lacks these
    architecture = {"std" if key == "deviation" else key: value for key, value in old["architecture"].items()}
    description = old | {
        "head": {"kind": old["head"]} | {name: old[name] for name in _HEAD_OPTIONS.get(old["head"], ())},
        "backbone": {
            "kind": "vgg16",
            "architecture": architecture,
            "identity": old["base"],
            "classes": old["base_classes"],
            "has_hub_convolutions": old["base_has_hub_trunk"],
        },
        "test": old["test"] | FORMAT_1_TEST,
        "calibrations": {
            "": _calibration(old["calibration"]),
            "second_look": _calibration(old["second_look_calibration"]),
        },
    }
    return description, extra


def _calibration(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 gave the wide views' evidence no weight of its own."""
    return old | {"box": [*old["box"][:3], 0, 0, old["box"][3]]}
