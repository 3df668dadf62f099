import re
from pathlib import Path

import pandas as pd
import pytest

from tests.tables.mining import samples
from tsmon.tables import build, entries

TASKS = ("cluster", "outliers", "recommend")
MINERS = [entry for entry in entries() if entry.family == "patterns"]


@pytest.fixture
def table(cli, tmp_path, monkeypatch):
    """Run `tsmon table COMMAND` on some content. Gives the output file, and what was printed."""
    monkeypatch.chdir(tmp_path)

    def run(command, content, *options, name="in.csv", status=0):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        Path(name).write_text(text, encoding="utf-8")
        result = cli("table", command, name, "-o", "out.jsonl", *options)
        assert result.returncode == status, result.stderr
        if status:
            return result.stderr
        return pd.read_json("out.jsonl", lines=True, dtype=False), result.stdout

    return run


def counts(found):
    return {frozenset(row.iloc[0].split(", ")): row["count"] for _, row in found.iterrows()}


LONG = "".join(
    f"{n},{item}\n" for n, line in enumerate(samples.BASKETS.split()) for item in line.split(",")
)
ONE_HOT = "id,tea,milk,jam,bread\n1,1,1,0,0\n2,1,1,1,0\n3,1,0,0,0\n4,0,0,1,1\n5,1,1,0,1\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (samples.BASKETS, ["-m", "apriori"]),
        (samples.BASKETS.replace(",", " "), ["-m", "fpgrowth", "--separator", "space"]),
        ("tea;milk;\r\ntea;milk;jam\r\ntea;;\r\njam;bread;\r\ntea;milk;bread\r\n", []),
        (f"OrderID,Product\n{LONG}", []),
        (f"Sales report,\n,\nOrderID,Product\n{LONG}", []),
        (f"sep=,\n# Exported today\n{samples.BASKETS}", []),
        (f"who,what\n{LONG}", []),
        (LONG, ["--header-line", 0]),
        ("a,b,c\n" + LONG.replace("\n", ",1\n"), ["--basket", "a", "--item", "b"]),
        (ONE_HOT, []),
        (ONE_HOT.replace("id,", ","), ["--layout", "table"]),
    ],
)
def test_every_layout_gives_the_same_itemsets(table, content, options):
    found, _ = table("itemsets", content, "--support", 0.6, *options)
    assert counts(found) == {
        frozenset(["tea"]): 4,
        frozenset(["milk"]): 3,
        frozenset(["tea", "milk"]): 3,
    }


def test_itemset_options(table):
    Path("groups.csv").write_text("jam,food\nbread,food\n")
    options = "--hierarchy", "groups.csv", "--containing", "food", "--kind", "maximal"
    found, _ = table("itemsets", samples.BASKETS, "--min-count", 2, *options)
    assert counts(found) == {frozenset(["food", "tea", "milk"]): 2}
    found, _ = table("itemsets", samples.BASKETS, "--support", 0.9, "--item-support", "jam=0.4")
    assert counts(found) == {frozenset(["jam"]): 2}
    found, printed = table("itemsets", samples.BASKETS * 2000, "--support", 0.7, "--error", 0.05)
    assert found["items"].tolist() == ["tea"]
    assert "within 0.05" in printed


def test_rules_and_formulas(table):
    found, printed = table("rules", samples.BASKETS, "--confidence", 0.9, "--report", "r.html")
    assert found[["antecedent", "consequent", "lift"]].to_numpy().tolist() == [
        ["milk", "tea", 1.25]
    ]
    assert "Minimum support (chosen)" in printed
    assert "Chance could explain 1 of these" in Path("r.html").read_text("utf-8")
    found, _ = table(
        "formulas", samples.BASKETS, "--support", 1, "--no-negations", "--max-length", 2
    )
    assert set(found["formula"]) == {"tea or jam", "tea or bread"}


def test_sequences_from_lines_and_from_a_timed_table(table):
    found, _ = table("sequences", "a b c\na c\nc a\n", "--min-length", 2, name="in.txt")
    assert found[["pattern", "count"]].to_numpy().tolist() == [["a → c", 2]]
    log = pd.DataFrame({"page": list("babac"), "session": [1, 1, 2, 2, 2]})
    log["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta([1, 0, 9, 0, 0], "h")
    assert "a → b" in table("sequences", log)[0]["pattern"].tolist()
    found, _ = table("sequences", log, "--max-gap", "2h", "--min-count", 1, "--min-length", 2)
    assert dict(found[["pattern", "count"]].to_numpy()) == {"a → b": 1, "a + c": 1}


def test_episodes_in_exported_alerts(table):
    found, printed = table("episodes", samples.alerts())
    assert found.to_numpy().tolist() == [["pressure drop → heat rise", 2, 9]]
    assert "pressure drop is followed by heat rise within 10 minutes, 9 times in 10" in printed
    assert "Nothing was found" in table("episodes", samples.alerts(), "--window", "3min")[1]


def test_graphs_and_subtrees(table):
    found, _ = table("graphs", samples.GRAPHS, "--min-edges", 1, "--report", "r.html", name="g")
    assert found[["subgraph", "count"]].to_numpy().tolist() == [["C#0 -d- O#1", 2]]
    assert "in 2 graphs" in Path("r.html").read_text("utf-8")
    assert table("subtrees", samples.TREES, "--embedded")[0]["subtree"].tolist() == [
        "a",
        "b",
        "a(b)",
    ]


@pytest.mark.parametrize("method", [entry.name for entry in entries("cluster")])
def test_every_clusterer(table, method):
    count = [] if method == "dbscan" else ["-k", 2]
    found, printed = table("cluster", samples.plant().drop(5), "-m", method, *count)
    clustered = found[found["cluster"] >= 0]
    assert len(clustered) > 110
    assert (clustered["cluster"] == (clustered["class"] == "pump")).all()
    assert "Left out as identifiers or times: id." in printed
    assert "Against class" in printed


def test_cluster_report_and_saved_model(table, cli):
    options = "--stability", "--useful-for", "class", "--report", "r.html", "--save", "m.tsmon"
    found, _ = table("cluster", samples.plant(), "-m", "ward", *options)
    report = Path("r.html").read_text("utf-8")
    for part in ("Dendrogram", "Map", "Choosing k", "stability", "in predicting class"):
        assert f"{part}<" in report
    assert cli("table", "predict", "m.tsmon", "in.csv", "-o", "p.csv").returncode == 0
    assert pd.read_csv("p.csv")["predicted"].equals(found["cluster"])


@pytest.mark.parametrize("method", [entry.name for entry in entries("outliers")])
def test_every_outlier_method(table, method):
    found, _ = table("outliers", samples.plant(), "-m", method, "--contamination", 0.1)
    assert found["reason"].notna().equals(found["outlier"])
    assert "heat is 80 (similar rows: " in found["reason"][5]


def test_labels_only_measure(table):
    plant = samples.plant().drop(columns="class")
    plain, _ = table("outliers", plant)
    found, printed = table("outliers", plant.assign(is_anomaly=plant.index == 5))
    assert found["score"].tolist() == pytest.approx(plain["score"].tolist())
    assert found.index[found["outlier"]].tolist() == [5]
    assert re.search(r"Known outliers flagged +1 of 1", printed)
    assert "No row stands clear" in table("outliers", plant.drop(5).drop(columns="id"))[1]


@pytest.mark.parametrize("method", [entry.name for entry in entries("recommend")])
def test_every_recommender(table, method):
    options = "-m", method, "--for", 0, "--for", "zed", "-n", 2, "--evaluate"
    found, printed = table("recommend", samples.ratings(), *options)
    assert found["user"].tolist() == ["0", "0", "zed", "zed"]
    assert set(found["item"][:2]) == {"film 8", "film 9"}
    assert method == "popular" or found["item"][0] == "film 8"
    assert "No history for zed" in printed
    assert "rmse" in printed


def test_ratings_with_no_header_and_purchases(table):
    ratings = samples.ratings()
    found, _ = table("recommend", ratings.to_csv(index=False, header=False), "-n", 1)
    assert found[["user", "item"]].to_numpy().tolist() == [[0, "film 8"]]
    liked = ratings[ratings["rating"] == 5].drop(columns="rating")
    found, printed = table("recommend", liked, "-n", 1, "--for", 0)
    assert found["item"].tolist() == ["film 8"]
    assert "each row as a purchase" in printed


@pytest.mark.parametrize(
    ("command", "content", "options", "message"),
    [
        ("itemsets", " ".join(map(str, range(99))), ["--support", 1], "limit of 5,000,000"),
        ("itemsets", samples.BASKETS, ["--support", 5], "write 0.05"),
        ("itemsets", samples.BASKETS, ["--item-support", "jam"], "caviar=0.001"),
        ("itemsets", samples.BASKETS, ["--error", 0.1], "needs a minimum support"),
        ("itemsets", "", [], "in.csv"),
        ("rules", samples.BASKETS, ["--consequent", "mlik"], "Did you mean 'milk'"),
        ("sequences", "a,b,c\n1,2,3\n", [], "--sequence"),
        ("episodes", "t,what\n1,a\n", ["--time", "t"], "plain numbers"),
        ("graphs", samples.BASKETS, [], "line 1"),
        ("cluster", samples.plant(), ["-m", "c45"], "cannot cluster"),
        ("cluster", samples.plant(), ["--column", "laod"], "Did you mean 'load'"),
        ("cluster", samples.plant(), ["--report", "in.csv"], "would replace"),
        ("cluster", samples.plant(), ["--set", "random_state=abc"], "random_state"),
        ("outliers", "a\n1\n2\n", [], "three rows"),
        ("recommend", samples.plant(), [], "--user"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_bad_input(table, command, content, options, message):
    assert message in table(command, content, *options, status=2)
    assert not Path("out.jsonl").exists()


def test_miners_are_in_the_catalogue(cli):
    assert len(build("apriori(min_support=0.5)")([["a", "b"], ["a"], ["c"]])) == 1
    for entry in MINERS:
        assert callable(build(entry.name))
        assert cli("table", *entry.classes, "--help").returncode == 0


def test_the_manual_lists_every_method():
    manual = (Path(__file__).parents[3] / "docs" / "mining.md").read_text("utf-8")
    for entry in [*MINERS, *(entry for task in TASKS for entry in entries(task))]:
        assert f"`{entry.name}`" in manual
