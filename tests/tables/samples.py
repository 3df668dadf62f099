"""Tables for the tests. The real ones come with scikit-learn, and are made untidy here."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes, load_wine

from tsmon.tables.catalogue import entries, load_class


def estimators():
    """The project's own classes among the catalogue's methods."""
    found = {load_class(entry, task) for entry in entries() for task in entry.classes}
    return {k for k in found if isinstance(k, type) and k.__module__.startswith("tsmon.")}


def wine():
    """Numeric, nominal and binary columns, some with gaps, and then three classes."""
    data = load_wine(as_frame=True)
    table = data.data[["alcohol", "flavanoids", "proline"]].copy()
    table["colour"] = pd.qcut(data.data["color_intensity"], 3, ["pale", "ruby", "deep"]).astype(str)
    table["sour"] = np.where(data.data["malic_acid"] > 2, "yes", "no")
    table.loc[::11, "alcohol"] = np.nan
    table.loc[::13, "colour"] = None
    return table.assign(grower=np.array(["one", "two", "three"])[data.target])


def diabetes():
    data = load_diabetes(as_frame=True, scaled=False)
    table = data.frame[["age", "sex", "bmi", "bp", "s5", "target"]].head(200)
    return table.assign(sex=table["sex"].map({1: "a", 2: "b"}), bp=table["bp"].mask(table.age > 68))


def mixed(rows, seed=0, gaps=0.05, noise=0.05):
    """Made-up columns, and a class that depends on three of them."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": random.normal(size=rows).round(2),
            "count": random.integers(0, 8, rows).astype(float),
            "colour": random.choice(["red", "green", "blue", "grey"], rows),
            "luck": random.normal(size=rows).round(2),
            "side": random.choice(["left", "right"], rows),
        }
    )
    y = np.where(X["colour"].isin(["red", "blue"]), X["size"] > 0, X["count"] > 2)
    y = np.where(y ^ (random.random(rows) < noise), "yes", "no")
    return X.mask(random.random(X.shape) < gaps), pd.Series(y, name="class")
