"""Time series: representations, distances, search, classes, clusters and forecasts."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "forms": ["StreamingWindows", "projection_matrix", "representation"],
        "linear_forms": ["DFT", "PAA", "Wavelet"],
        "measure": ["edit_distance", "pairwise_distances", "shape_based_distance"],
        "motif_discovery": ["discords", "motifs"],
        "neighbour_classifier": ["NearestNeighborClassifier"],
        "pairs": ["dtw", "dtw_path", "envelope", "euclidean", "lb_keogh", "lb_kim"],
        "preparation": ["fill_gaps", "resample", "znormalise"],
        "profile": ["MatrixProfile", "matrix_profile"],
        "streaming_profile": ["StreamingProfile"],
        "subsequences": ["distance_profile", "search"],
        "symbolic": ["SAX", "reduce_numerosity", "sax_breakpoints"],
    },
)
