"""The names that `method` takes. models/methods.py says what each one is. The command line lists them in its help."""

CLUSTERINGS = ("ocure", "cure", "kmeans", "spectral", "hierarchical", "ca-aqd", "ahc-olid", "oa-hd", "best")
METHOD_NAMES = (
    "ensemble",
    *CLUSTERINGS,
    *("tree", "dtu", "svm", "logistic", "forest", "weights-of-evidence", "frequency-ratio", "slope", "prior", "safety"),
)
