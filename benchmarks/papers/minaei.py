"""Minaei-Bidgoli, Topchy and Punch, "Ensembles of Partitions via Data Resampling".

Their LON data is private, so its rows are left out.
"""

from scipy.cluster.hierarchy import fcluster, linkage

from benchmarks.papers.lab import SCALED, committee, misplaced

LINKS = ("single", "complete", "average")
TABLE_3 = {
    "Halfrings": (25, 24.3, 14, 5.3),
    "2-Spirals": (43.5, 0, 48, 48),
    "Iris": (15.1, 32, 16, 9.3),
    "Star/Galaxy": (21, 49.7, 44.1, 49.7),
}
# The data, the method, the lowest error (%), and the least k and B that it is claimed for.
TABLE_4 = [
    ("Halfrings", "single", 0, 10, 100),
    ("Halfrings", "average", 0, 15, 100),
    ("2-Spirals", "single", 0, 15, 250),  # The first of our sweep past their k > 10, B > 100.
    ("Iris", "hgpa", 2.7, 10, 20),
    ("Star/Galaxy", "mcla", 9.5, 20, 10),
    ("Star/Galaxy", "mcla balance=clusters", 9.5, 20, 10),
    ("Star/Galaxy", "average", 10, 10, 100),
    ("Star/Galaxy" + SCALED, "average", 10, 10, 100),
    ("Star/Galaxy", "qmi", 11, 3, 20),
]
SWEEP_K = (2, 3, 5, 10, 15, 20)
SWEEP_B = (5, 10, 20, 100, 250)
METHODS = ("single", "average", "complete", "hgpa", "cspa", "mcla", "qmi", "voting", "auto")
REPEATS = 3

_committees = {}
_errors = {}


def error(lab, name, method, k, members):
    """Mean error (%) with the first `members` of each bootstrap committee."""
    if (name, method, k, members) not in _errors:
        X, truth = lab.data(name)
        if (name, k) not in _committees:
            _committees[name, k] = [
                committee(X, "kmeans", seed, k=k, members=max(SWEEP_B)).codes
                for seed in lab.seeds(REPEATS)
            ]
        committees = [codes[:, :members] for codes in _committees[name, k]]
        _errors[name, method, k, members] = 100 * lab.errors(committees, truth, method) / len(X)
    return _errors[name, method, k, members]


def classical(lab):
    """Table 3: error (%) of single algorithms on the features, as paper / ours."""
    yield ["data", "k-means", *(f"{link} link" for link in LINKS)]
    for name, published in TABLE_3.items():
        X, truth = lab.data(name)
        cuts = [fcluster(linkage(X, link), len(set(truth)), "maxclust") for link in LINKS]
        ours = [lab.kmeans_errors(X, truth, 100), *(misplaced(cut, truth) for cut in cuts)]
        yield [
            name,
            *(f"{p} / {100 * n / len(X):.1f}" for p, n in zip(published, ours, strict=True)),
        ]


def best_settings(lab):
    """Table 4: error (%) of bootstrap committees, at the paper's least settings and at best."""
    yield ["data", "method", "paper", "from k, B", "ours there", "our best from there", "at k, B"]
    for name, method, published, k, members in TABLE_4:
        allowed = [(a, b) for a in SWEEP_K if a >= k for b in SWEEP_B if b >= members]
        best = min(allowed, key=lambda setting: error(lab, name, method, *setting))
        there, lowest = (error(lab, name, method, *setting) for setting in ((k, members), best))
        yield [
            name,
            f"`{method}`",
            published,
            f"{k}, {members}",
            f"{there:.1f}",
            f"{lowest:.1f}",
            "{}, {}".format(*best),
        ]


def sweep_k(lab):
    """The sweep over k: error (%) with B = 100."""
    yield ["data", "method", *(f"k = {k}" for k in SWEEP_K)]
    for name, method, *_ in TABLE_4:
        yield [name, f"`{method}`", *(f"{error(lab, name, method, k, 100):.1f}" for k in SWEEP_K)]


def sweep_members(lab):
    """The sweep over B: error (%) with the least k of Table 4."""
    yield ["data", "method", "k", *(f"B = {members}" for members in SWEEP_B)]
    for name, method, _, k, _ in TABLE_4:
        yield [name, f"`{method}`", k, *(f"{error(lab, name, method, k, b):.1f}" for b in SWEEP_B)]


def all_methods(lab):
    """Their eight consensus functions, and our default: error (%) with k = 10 and B = 100."""
    yield ["data", *(f"`{method}`" for method in METHODS)]
    for name in TABLE_3:
        yield [name, *(f"{error(lab, name, method, 10, 100):.1f}" for method in METHODS)]


EXPERIMENTS = [classical, best_settings, sweep_k, sweep_members, all_methods]
