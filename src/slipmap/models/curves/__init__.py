"""A response curve for each factor, on which the ensemble and the single clusterings both build."""
