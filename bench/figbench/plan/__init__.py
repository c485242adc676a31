"""Everything random in a run, derived from the seed and owned by no framework."""
