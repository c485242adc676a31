"""The maths of a spec in float64 NumPy, written for clarity."""
