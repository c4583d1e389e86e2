"""Rasters: reading, resampling and writing."""
