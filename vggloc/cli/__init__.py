"""The command line: one small module per verb, arguments in and text out."""
