"""Running and timing backends in worker processes."""
