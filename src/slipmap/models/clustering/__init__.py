"""The models of the two papers, which give each cluster of one clustering a score."""
