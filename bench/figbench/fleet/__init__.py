"""A history of nightly runs, and what it says of each card."""
