"""Models that ship with gazezoo."""
