"""Results from many reports: pooling them, choosing among them, and judging one by another."""
