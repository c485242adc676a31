"""A training benchmark for deep learning frameworks and GPUs that proves its maths."""

__version__ = "0.1.0.dev0"
