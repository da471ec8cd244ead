"""Supervised gaze: the task, general losses, the linear and bins heads, recipes and the default suites."""
