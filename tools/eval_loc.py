"""`vggloc eval`. With just `--protocol pcr`, it scores the newest PCR run on its own data."""

from environment import run_vggloc

run_vggloc("eval")
