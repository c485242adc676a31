"""The proof that a backend's timed step does the spec's maths."""
