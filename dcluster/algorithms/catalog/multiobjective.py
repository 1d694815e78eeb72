"""MOCK, and the methods that combine clusterings."""

from dcluster.algorithms.base import Algorithm, Params


def _mock_seconds(rows: int, features: int, params: Params) -> float:
    delta = params["delta"]
    genes = min(rows, 5 * rows**0.5) if delta == "auto" else rows * (1 - delta / 100)
    per_gene = 1e-8 * params["generations"] * (features + 20) + 1e-9 * params["max_clusters"] ** 2 * features
    graph = min(2e-6 * rows * 1.8 ** min(features, 30), 1e-9 * rows**2 * (features + 5))
    return (1 + params["n_controls"]) * (0.03 + graph + genes * per_gene)


def _consensus_seconds(rows: int, features: int, params: Params) -> float:
    return 0.05 + 2e-5 * rows


def _stability_seconds(rows: int, features: int, params: Params) -> float:
    """The members are not known here; this takes them to be a dozen quick ones."""
    return params["n_resamples"] * (0.05 + 1e-5 * rows * features)


def _collaboration_seconds(rows: int, features: int, params: Params) -> float:
    return params["max_iter"] * (1e-3 + 5e-8 * rows * features)


def _ensemble(name: str, method: str, summary: str) -> Algorithm:
    return Algorithm(
        name=name,
        estimator="dcluster.algorithms.multiobjective.ensemble.estimator:Consensus",
        summary=summary,
        fixed={"method": method},
        randomized=True,
        combines=True,
        reads_rows=False,
        seconds=_consensus_seconds,
    )


ALGORITHMS = [
    Algorithm(
        name="mock",
        estimator="dcluster.algorithms.multiobjective.mock.estimator:MOCK",
        summary="MOCK: evolves a front of compact and connected clusterings, and picks one by control runs.",
        cut_parameters=("n_clusters", "rank"),
        randomized=True,
        seconds=_mock_seconds,
    ),
    _ensemble("cspa", "cspa", "Consensus by a cut of the graph of how often rows are clustered together."),
    _ensemble("hgpa", "hgpa", "Consensus by a cut of the hypergraph whose hyperedges are the clusters."),
    _ensemble("mcla", "mcla", "Consensus by grouping similar clusters, which then compete for the rows."),
    _ensemble("consensus", "best", "Whichever of CSPA, HGPA and MCLA has the highest NMI with its inputs."),
    Algorithm(
        name="law-topchy-jain",
        estimator="dcluster.algorithms.multiobjective.law_topchy_jain:LawTopchyJain",
        version=2,
        summary="Selects the single clusters, from any of its inputs, that are stable under resampling.",
        randomized=True,
        combines=True,
        seconds=_stability_seconds,
    ),
    Algorithm(
        name="collaborative",
        estimator="dcluster.algorithms.multiobjective.collaborative.estimator:Collaborative",
        version=2,
        summary="Its inputs split and merge clusters until they agree, guided by constraints, then vote.",
        randomized=True,
        uses_constraints=True,
        combines=True,
        seconds=_collaboration_seconds,
    ),
]
