"""What a backend is given and must offer."""
