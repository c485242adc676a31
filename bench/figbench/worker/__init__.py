"""What runs in a worker. Its interpreter may have little but a framework and NumPy."""
