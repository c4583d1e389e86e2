"""Mapping units: slope units, or the user's polygons."""
