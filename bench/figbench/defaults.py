"""What the command line and the Python interface assume alike."""

DEFAULT_TIMEOUT = 1800
