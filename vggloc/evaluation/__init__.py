"""Metrics and protocols over results. Nothing here runs a network."""
