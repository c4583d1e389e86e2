"""What is made from the finished rasters of a map."""
