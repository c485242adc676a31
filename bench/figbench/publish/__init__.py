"""Cells as tables, plots, a web page and other tools' formats."""
