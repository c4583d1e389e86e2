"""Where landslides go. It follows the start map, whose finished rasters are its sources."""
