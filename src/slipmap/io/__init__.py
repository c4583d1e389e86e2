"""Readers and writers, for files and for objects in memory."""
