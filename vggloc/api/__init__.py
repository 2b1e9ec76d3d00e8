"""The verbs, for Python and for the command line."""
