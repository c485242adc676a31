"""Reading the pictures that users bring."""
