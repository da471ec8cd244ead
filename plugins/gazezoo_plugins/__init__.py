"""The built-in plugins. They use only the public API, and none imports another."""
