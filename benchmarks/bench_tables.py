"""C4.5 beside Weka's J48 (Debian's `weka`, and a JDK), and the catalogue beside scikit-learn."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from benchmarks.timing import Figure, best_time
from tsmon.io import read_table, write_table
from tsmon.tables import C45Classifier, build

WEKA = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
NEIGHBOURS = ("knn", "knn_mixed(metric=euclidean)")

# Only the fit is timed, on the thread's own clock, after a small table has warmed Java up.
DRIVER = """
import java.lang.management.ManagementFactory;

class Driver {
    public static void main(String[] words) throws Exception {
        var clock = ManagementFactory.getThreadMXBean();
        for (String path : words) {
            var reader = new java.io.BufferedReader(new java.io.FileReader(path));
            var rows = new weka.core.Instances(reader);
            rows.setClassIndex(rows.numAttributes() - 1);
            var tree = new weka.classifiers.trees.J48();
            long started = clock.getCurrentThreadCpuTime();
            tree.buildClassifier(rows);
            double seconds = (clock.getCurrentThreadCpuTime() - started) / 1e9;
            double leaves = tree.measureNumLeaves(), size = tree.measureTreeSize();
            System.out.println(seconds + " " + leaves + " " + size);
        }
    }
}
"""


def j48(paths, folder):
    """Seconds, leaves and size for each file."""
    (folder / "Driver.java").write_text(DRIVER)
    command = ["java", "-Xss64m", "-cp", WEKA, folder / "Driver.java", *paths]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return [tuple(map(float, line.split())) for line in lines]


def mixed_table(rows, columns=20, classes=3, gaps=0.0, noise=0.1, seed=0):
    """Half numbers and half categories. The class is a noisy function of six columns."""
    random = np.random.default_rng(seed)
    table, signal = {}, np.zeros(rows)
    for at in range(columns):
        if at % 2:
            codes = random.integers(size := random.integers(2, 9), size=rows)
            table[f"c{at}"] = pd.Categorical.from_codes(codes, [f"v{code}" for code in range(size)])
            signal += random.normal(size=size)[codes] * (at < 6)
        else:
            table[f"n{at}"] = values = random.normal(size=rows).round(random.integers(1, 5))
            signal += np.sin(2 * values + at) * (at < 6)
    labels = pd.qcut(signal + random.normal(0, 1e-9, rows), classes, labels=False)
    labels = np.where(random.random(rows) < noise, random.integers(classes, size=rows), labels)
    frame = pd.DataFrame(table).mask(random.random((rows, columns)) < gaps)
    return frame.assign(label=pd.Categorical.from_codes(labels, [f"k{k}" for k in range(classes)]))


def c45(table):
    return C45Classifier().fit(table.iloc[:, :-1], table.iloc[:, -1])


def agreement(job, paths, folder):
    trees = [c45(read_table(path)) for path in paths]
    pairs = zip(trees, j48(paths, folder), strict=True)
    same = sum((tree.get_n_leaves(), tree.get_n_nodes()) == theirs[1:] for tree, theirs in pairs)
    return Figure(f"C4.5 trees with J48's leaves and size, on {job}", f"{same} of {len(paths)}")


def random_tables(folder, count=60):
    for seed in range(count):
        random = np.random.default_rng(seed)
        shape = random.integers(30, 1500), random.integers(2, 14), random.integers(2, 7)
        table = mixed_table(*shape, random.choice([0, 0.02, 0.2]), random.uniform(0, 0.4), seed)
        write_table(table, folder / f"{seed}.arff")
        yield folder / f"{seed}.arff"


def speed(gaps, folder):
    write_table(table := mixed_table(100_000, gaps=gaps), path := folder / "large.arff")
    ours, tree = best_time(lambda: c45(table), 1, time.process_time)
    theirs, leaves, _ = j48([folder / "0.arff", path], folder)[1]
    return Figure(
        f"C4.5 fit, 100,000 rows of 20 mixed columns, {gaps:.0%} missing",
        f"{ours:.2f} s, {tree.get_n_leaves():,} leaves",
        f"J48 {theirs:.2f} s, {leaves:,.0f} leaves",
        theirs / ours,
    )


def on_numbers(method, direct, rows, columns=20):
    """Fit and predict on numbers alone, which is all that the library takes directly."""
    table = mixed_table(rows, columns=2 * columns)
    X, y = table.select_dtypes("number"), table["label"]
    times = {}
    for _ in range(4):  # in turns, so that a busy moment counts against both
        for side, model in {"ours": build(method), "theirs": direct}.items():
            started = time.process_time()
            model.fit(X, y).predict(X)
            times[side] = min(times.get(side, np.inf), time.process_time() - started)
    ours, theirs = times.values()
    job = f"`{method}` on {rows:,} rows of {columns} numbers"
    return Figure(job, f"{ours:.3g} s", f"scikit-learn {theirs:.3g} s", theirs / ours)


def with_categories(many):
    """Fit on 48,000 rows and predict 10,000, beside peers that get the categories coded."""
    table, random = mixed_table(58_000, 14, 2), np.random.default_rng(0)
    X, y = table.drop(columns="label"), table["label"].astype(str)
    if many:
        codes = random.integers(many, size=len(X))
        X["town"] = pd.Categorical.from_codes(codes, [f"t{code}" for code in range(many)])
        y = y.where(random.random(many)[codes] < 0.7, "k0")
    nominal = list(X.select_dtypes("category"))
    coded = X.assign(**{name: X[name].cat.codes for name in nominal})
    native = X.assign(town=coded["town"]) if many else X  # it takes at most 255 categories
    texts = X.astype(dict.fromkeys(nominal, str))
    indicators = OneHotEncoder(drop="if_binary", sparse_output=False)
    encoder = make_column_transformer((indicators, nominal), remainder=MinMaxScaler())

    def run(model, rows):
        seconds, right = best_time(
            lambda: model.fit(rows[:48_000], y[:48_000]).score(rows[48_000:], y[48_000:]),
            2,
            time.process_time,
        )
        return seconds, f"{seconds:.2f} s, accuracy {right:.3f}"

    def beside(method, own, peer, other):
        job = f"`{method}` on 48,000 mixed rows" + f", with a {many}-value column" * bool(many)
        return Figure(job, own[1], f"{peer} {other[1]}", other[0] / own[0])

    boosting = run(build("gradient_boosting"), texts)
    peer = run(HistGradientBoostingClassifier(random_state=0), native)
    yield beside("gradient_boosting", boosting, "scikit-learn", peer)
    peer = run(LGBMClassifier(n_jobs=1, verbose=-1, random_state=0), X)
    yield beside("gradient_boosting", boosting, "LightGBM", peer)
    forest = "random_forest(n_estimators=20)"
    peer = run(RandomForestClassifier(20, random_state=0), coded)
    yield beside(forest, run(build(forest), texts), "scikit-learn", peer)
    if not many:
        peer = run(make_pipeline(encoder, KNeighborsClassifier()), X)
        for method in NEIGHBOURS:
            yield beside(method, run(build(method), texts), "scikit-learn", peer)


def figures(data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        references = sorted((data / "weka" / "reference").glob("*.trees.J48.txt"))
        paths = [data / "weka" / p.name.replace("trees.J48.txt", "arff") for p in references]
        yield agreement("the reference tables", paths, folder)
        others = ("iris.2D", "segment-test", "unbalanced", "supermarket")
        yield agreement(
            "Weka's other tables", [data / "weka" / f"{n}.arff" for n in others], folder
        )
        yield agreement("random tables", list(random_tables(folder)), folder)
        yield speed(0.0, folder)
        yield speed(0.05, folder)
    yield from with_categories(0)
    yield from with_categories(610)
    for rows in (1_000, 100_000):
        yield on_numbers("logistic", make_pipeline(StandardScaler(), LogisticRegression()), rows)
    for rows, columns in ((500, 20), (20_000, 3), (10_000, 20), (5_000, 200)):
        for method in NEIGHBOURS:
            direct = make_pipeline(MinMaxScaler(), KNeighborsClassifier())
            yield on_numbers(method, direct, rows, columns)
    yield on_numbers("svm", make_pipeline(StandardScaler(), SVC()), 2_000)
    yield on_numbers(
        "random_forest(n_estimators=20)", RandomForestClassifier(20, random_state=0), 5_000
    )
    boosting = HistGradientBoostingClassifier(max_iter=20, random_state=0)
    yield on_numbers("gradient_boosting(max_iter=20)", boosting, 20_000)
