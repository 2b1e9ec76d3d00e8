"""The recipes, which are installed as `vggloc.recipes`."""
