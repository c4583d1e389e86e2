"""Reads a resolved study's layers, checks them and draws the sample."""
