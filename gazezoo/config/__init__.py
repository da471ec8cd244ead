"""Settings: the documents that hold them, the order in which they apply, and the parts that they name."""
