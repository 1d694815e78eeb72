"""Balanced cuts of graphs and hypergraphs, by METIS and Mt-KaHyPar."""

import threading
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from dcluster.algorithms import partitioners

IMBALANCE = 0.05
_TRIES = 4
_RESOLUTION = 2**20  # METIS takes whole weights
_NATIVE = threading.Lock()  # both libraries keep their random state in globals


def cut_graph(similarity: Any, weights: np.ndarray, n_parts: int, rng: np.random.Generator) -> np.ndarray:
    """`n_parts` non-empty parts of about equal weight, with little `similarity` (a matrix) between them.

    It recurses here rather than in METIS, which on coarse weights leaves parts empty and prints about it.
    """
    upper = sparse.triu(sparse.coo_array(similarity), k=1, format="csr")
    upper.data = np.ceil(upper.data * (_RESOLUTION / upper.data.max(initial=1.0)))
    labels = np.zeros(len(weights), dtype=np.int64)
    pending = [((upper + upper.T).astype(np.int64), np.arange(len(weights)), 0, n_parts)]
    while pending:
        graph, vertices, first, parts = pending.pop()
        if parts == 1 or parts >= len(vertices):
            labels[vertices] = first + np.arange(len(vertices)) % parts
            continue
        load = _within_quota(weights[vertices], parts)
        left = _bisect(graph, load, parts // 2 / parts, rng)
        fair = round(parts * load[left].sum() / load.sum())
        share = int(np.clip(fair, max(1, parts - (~left).sum()), min(parts - 1, left.sum())))
        for side, start, count in ((left, first, share), (~left, first + share, parts - share)):
            pending.append((graph[side][:, side], vertices[side], start, count))
    return labels


def _within_quota(weights: np.ndarray, n_parts: int) -> np.ndarray:
    """The weights, lowered where one vertex is more than a part can hold, so that it fills just one."""
    falling = np.sort(weights)[::-1]
    rest = weights.sum() - np.cumsum(falling[:n_parts]) + falling[:n_parts]
    return np.minimum(weights, np.ceil((rest / np.arange(n_parts, 0, -1)).min())).astype(np.int64)


def _bisect(graph: Any, weights: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Which vertices are on the side that holds `share` of the weight. Neither side is empty."""
    pymetis = partitioners.load("pymetis", "Consensus by any method but 'hgpa'")
    options = pymetis.Options(seed=int(rng.integers(2**31)), ufactor=round(1000 * IMBALANCE), ncuts=_TRIES)
    with _NATIVE:
        cut = pymetis.part_graph(
            2,
            pymetis.CSRAdjacency(graph.indptr.astype(np.int64), graph.indices.astype(np.int64)),
            vweights=weights,
            eweights=graph.data if graph.nnz else None,
            tpwgts=[share, 1 - share],
            recursive=True,
            options=options,
        )
    left = np.asarray(cut.vertex_part) == 0
    return left if 0 < left.sum() < len(left) else np.arange(len(left)) == weights.argmax()


@cache
def _session(mtkahypar: Any) -> Any:
    return mtkahypar.initialize(1, False)


def cut_hypergraph(incidence: Any, weights: np.ndarray, n_parts: int, rng: np.random.Generator) -> np.ndarray:
    """Parts of about equal weight that cut few hyperedges, the columns of `incidence`."""
    order = rng.permutation(len(weights))  # the deterministic preset takes no seed
    pins = sparse.csc_array(incidence[order])
    edges = [edge.tolist() for edge in np.split(pins.indices, pins.indptr[1:-1]) if len(edge) > 1]
    load = _within_quota(weights, n_parts)[order].tolist()
    library = partitioners.load("mtkahypar", "Consensus by the method 'hgpa' or 'best'")
    with _NATIVE:
        session = _session(library)
        context = session.context_from_preset(library.PresetType.DETERMINISTIC)
        context.set_partitioning_parameters(n_parts, IMBALANCE, library.Objective.CUT)
        context.logging = False
        hypergraph = session.create_hypergraph(context, len(load), len(edges), edges, load, [1] * len(edges))
        return np.array(hypergraph.partition(context).get_partition())[np.argsort(order)]
