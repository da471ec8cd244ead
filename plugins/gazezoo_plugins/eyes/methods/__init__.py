"""One YAML file for each of the methods."""
