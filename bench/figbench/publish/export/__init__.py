"""Cells in the formats of other tools."""
