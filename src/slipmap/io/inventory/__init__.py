"""Known landslides, as cells of the grid."""
