"""From a sample to a model that scores any cell."""
