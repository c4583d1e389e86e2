"""What a finished map says of the user's own lines, points and polygons."""
