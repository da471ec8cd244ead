"""Dataset readers. Each converts its own labels to the one convention of `gazezoo.geometry`."""
