"""Training to an accuracy, and using the model that comes of it."""
