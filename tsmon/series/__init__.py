"""Time series: representations, distances, search, classes, clusters and forecasts."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "autoregression": ["Autoregression"],
        "centre_clusterers": ["KMeans", "KShape"],
        "centres": ["barycentre"],
        "centroid_classifier": ["NearestCentroidClassifier"],
        "clusterer": ["silhouette"],
        "distance_clusterers": ["DBSCAN", "Hierarchical", "KMedoids"],
        "forecasting": ["best_forecaster", "forecast"],
        "forms": ["StreamingWindows", "projection_matrix", "representation"],
        "holt_winters": ["HoltWinters"],
        "linear_forms": ["DFT", "PAA", "Wavelet"],
        "measure": ["edit_distance", "pairwise_distances", "shape_based_distance"],
        "motif_discovery": ["discords", "motifs"],
        "neighbour_classifier": ["NearestNeighborClassifier"],
        "pairs": ["dtw", "dtw_path", "envelope", "euclidean", "lb_keogh", "lb_kim"],
        "periods": ["find_period", "find_periods"],
        "preparation": ["fill_gaps", "resample", "znormalise"],
        "profile": ["MatrixProfile", "matrix_profile"],
        "streaming_profile": ["StreamingProfile"],
        "subsequences": ["distance_profile", "search"],
        "symbolic": ["SAX", "reduce_numerosity", "sax_breakpoints"],
        "word_classifier": ["BagOfWordsClassifier"],
    },
)
