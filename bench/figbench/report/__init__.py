"""The JSON report and the statistics in it."""
