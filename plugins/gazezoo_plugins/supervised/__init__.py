"""Supervised gaze: the task, the parts that any method may use, plain scoring, recipes and the default suites."""
