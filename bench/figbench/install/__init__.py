"""Which Python each backend runs in: finding it, building it, and examining its wheels."""
