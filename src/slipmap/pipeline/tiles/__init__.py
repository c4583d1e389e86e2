"""Work on the whole area, one tile at a time."""
