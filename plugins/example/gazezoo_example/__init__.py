"""An example of a third-party gazezoo plugin."""
