"""`vggloc demo`, after installing whatever is missing."""

from environment import run_vggloc

run_vggloc("demo")
