"""Scores a model on a dataset, through an evaluator."""
