"""The parent's side of a run: workers, repeats and results."""
