"""The algorithms and parameters of the pool for vectors, which have clusters at many scales."""

from dcluster.selection.kinds.grids import DENSE_ROWS, GRAPH_ROWS, HUNDREDS, TABLE_ROWS, Grid, Problem

SCALES = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50, *HUNDREDS)
_FINER_SCALES = (9, 11, 13, 15, 16, 18, 19, 21, 22, 25, 27, 32, 38, 46, 55)  # for trees, whose cuts are free
RESOLUTIONS = (0.1, 0.2, 0.35, 0.5, 0.75, 1.1, 1.6, 2.5, 4.0, 6.5, 10.0, 16.0, 25.0, 40.0)

_TREES = ("ward", "average")
_MOST_SMALL = 30  # clusters that average linkage may leave beside the wanted ones


def for_vectors(problem: Problem) -> Grid:
    """Average linkage leaves large classes whole beside rare ones, where the others even out the sizes."""
    starts, graph = 5 if problem.has_count else 1, {"n_neighbors": 25}
    cuts = {"n_clusters": (*SCALES, *_FINER_SCALES)}
    return {
        "principal": [
            ("leiden", GRAPH_ROWS, graph | {"resolution": RESOLUTIONS, "n_init": 3}),
            *[("leiden", GRAPH_ROWS, graph | {"n_clusters": SCALES})] * problem.has_count,
            ("kmeans", TABLE_ROWS, {"n_clusters": SCALES[:-9], "n_init": starts}),
        ],
        "smoothed": [
            ("kmeans", TABLE_ROWS, {"n_clusters": SCALES[:-9], "n_init": starts}),
            ("ward", 2 * DENSE_ROWS, cuts),
            ("average", 2 * DENSE_ROWS, cuts),
        ],
        "embedded": [
            ("kmeans", GRAPH_ROWS, {"n_clusters": SCALES, "n_init": 2 * starts}),
            ("ward", 2 * DENSE_ROWS, cuts),
        ],
    }


def further_cuts(name: str, unlimited: list[int], exact: int | None, n_distinct: int) -> list[int]:
    """The numbers of clusters that an algorithm tries on vectors besides those within the user's limits.

    Trees keep their `unlimited` cuts, to show which clusters should stay whole. Average linkage leaves small
    clusters, which do not count, so it is also cut a little past an `exact` number.
    """
    if name == "average" and exact:
        return [*unlimited, *range(exact, min(exact + min(exact // 2, _MOST_SMALL), n_distinct) + 1)]
    return unlimited if name in _TREES else []
