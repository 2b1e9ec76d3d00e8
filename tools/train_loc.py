"""`vggloc train`, for PCR on all layers unless told otherwise."""

from environment import run_vggloc

run_vggloc("train", recipe="pcr-all", demo_recipe="pcr-all-quick")
