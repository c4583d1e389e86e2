"""Supervised classifiers and fixed rules, to compare the other models with."""
