"""Time series: representations, distances, search, classes, clusters and forecasts."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "forms": ["StreamingWindows", "projection_matrix", "representation"],
        "linear_forms": ["DFT", "PAA", "Wavelet"],
        "preparation": ["fill_gaps", "resample", "znormalise"],
        "symbolic": ["SAX", "reduce_numerosity", "sax_breakpoints"],
    },
)
