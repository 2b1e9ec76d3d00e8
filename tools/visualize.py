"""`vggloc visualize`: predicted and true boxes, by default of the newest run."""

from environment import run_vggloc

run_vggloc("visualize")
