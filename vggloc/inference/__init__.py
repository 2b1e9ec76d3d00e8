"""Running networks: runtimes, the feature cache, merging and the Localizer."""
