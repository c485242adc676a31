"""The host and its cards: choosing one, keeping it to ourselves, and watching it work."""
