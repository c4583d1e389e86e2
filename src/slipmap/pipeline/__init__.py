"""The steps from a study to its findings: resolve, read, prepare, fit, and score by tiles."""
