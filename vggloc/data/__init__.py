"""Annotations, images, views and splits."""
