"""The training loop, its losses and the run folder."""
