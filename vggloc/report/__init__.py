"""Things to look at: drawn boxes, crops, plots and pages."""
