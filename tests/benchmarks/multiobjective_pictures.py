"""Redraw the pictures of docs/reference/algorithms.md, from generated data.

python -m tests.benchmarks.multiobjective_pictures
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs, make_moons

from dcluster import consensus
from dcluster.algorithms import MOCK, Agglomerative, Collaborative, KMeans, LawTopchyJain
from dcluster.measures.external import ari
from tests.algorithms.multiobjective_data import fitted_members, kmeans_and_single_linkage, spirals_and_blobs

IMAGES = Path(__file__).parents[2] / "docs" / "images"
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]  # Okabe and Ito's
MARKERS = "os^Dv"


def panels(rows, columns, height):
    figure = Figure(figsize=(10, height), layout="constrained")
    return figure, figure.subplots(rows, columns).ravel()


def draw(axes, X, labels, title, truth):
    """Clusters differ in marker as well as in colour."""
    for cluster in np.unique(labels):
        colour, marker = COLOURS[cluster % len(COLOURS)], MARKERS[cluster % len(MARKERS)]
        axes.scatter(*X[labels == cluster].T, s=7, c=colour, marker=marker, linewidths=0)
    axes.set(xlabel="x", ylabel="y", xticks=[], yticks=[])
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_title(f"{title}\n{labels.max() + 1} clusters, ARI {ari(truth, labels):.2f}", fontsize=10)


def four_blobs():
    return make_blobs(400, centers=[[0, 0], [5.5, 0], [0, 5.5], [5.5, 5.5]], random_state=0)


def mock():
    moons, sides = make_moons(300, noise=0.05, random_state=0)
    blobs, which = make_blobs(300, centers=[[3.5, 1.5], [3.5, -1]], cluster_std=0.4, random_state=0)
    X, truth = np.vstack([moons, blobs]), np.append(sides, 2 + which)
    model = MOCK(max_clusters=25).fit(X)
    front = model.front_
    chosen = front[front["rank"] == 0]
    figure, (objectives, scores, clusters) = panels(1, 3, 3.2)
    controls, whole = model.control_fronts_, np.linalg.norm(X - X.mean(axis=0), axis=1).sum()
    relative = controls["deviation"] / controls.groupby("control")["deviation"].transform("max")
    objectives.scatter(controls["connectivity"], relative, s=7, c="#999999", marker="s", label="controls")
    objectives.scatter(front["connectivity"], front["deviation"] / whole, s=7, c=COLOURS[0], label="data")
    objectives.set(xlabel="connectivity", ylabel="deviation / that of one cluster", title="Fronts")
    scores.scatter(front["n_clusters"], front["score"], s=9, c=COLOURS[0], label="members")
    scores.scatter(chosen["n_clusters"], chosen["score"], s=90, c=COLOURS[5], marker="*", label="chosen")
    scores.set(xlabel="number of clusters", ylabel="attainment score", title="Scores")
    for axes in (objectives, scores):
        axes.legend(frameon=False)
        axes.title.set_fontsize(10)
    draw(clusters, X, model.labels_, "Chosen", truth)
    return figure


def ensembles():
    X, truth = four_blobs()
    rng = np.random.default_rng(0)
    inputs = [KMeans(4).fit_predict(X @ rng.normal(size=(2, 1))) for _ in range(20)]
    figure, axes = panels(1, 4, 3)
    best = max(inputs, key=lambda labels: ari(truth, labels))
    draw(axes[0], X, best, "Best of 20 inputs", truth)
    for panel, method in zip(axes[1:], ("cspa", "hgpa", "mcla"), strict=True):
        draw(panel, X, consensus(inputs, method=method), method.upper(), truth)
    return figure


def law_topchy_jain():
    X, truth = spirals_and_blobs()
    members = kmeans_and_single_linkage(X)
    figure, axes = panels(1, 3, 2.7)
    for at, name in enumerate(("Best k-means input", "Best single linkage input")):
        best = max((member.labels for member in members[at::2]), key=lambda labels: ari(truth, labels))
        draw(axes[at], X, best, name, truth)
    draw(axes[2], X, LawTopchyJain().fit(X, members=members).labels_, "Law-Topchy-Jain", truth)
    return figure


def collaborative():
    X, truth = four_blobs()
    estimators = {
        "k-means": KMeans(7),
        "Ward": Agglomerative(3),
        "Complete": Agglomerative(6, linkage="complete"),
    }
    members = fitted_members(X, estimators.values())
    model = Collaborative().fit(X, members=members)
    figure, axes = panels(1, 4, 3)
    for panel, name, member in zip(axes[:3], estimators, members, strict=True):
        draw(panel, X, member.labels, f"Input: {name}", truth)
    draw(axes[3], X, model.labels_, "Vote after collaboration", truth)
    return figure


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    for picture in (mock, ensembles, law_topchy_jain, collaborative):
        picture().savefig(IMAGES / f"{picture.__name__.replace('_', '-')}.png", dpi=90)
