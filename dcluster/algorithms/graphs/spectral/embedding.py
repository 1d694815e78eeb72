"""The leading eigenvectors of a graph's random walk, in bounded time on any graph."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh, lobpcg, splu
from sklearn.exceptions import ConvergenceWarning

from dcluster.algorithms.graphs.spectral.graphs import Graph

Eigenpairs = tuple[np.ndarray, np.ndarray]

_TOLERANCE = 1e-9
_NOISE = 1e-8
_MAX_LOG_RATIO = np.log(1e3)
_SHIFT = 1e-8
_DIRECT_NODES = 300
_THIN, _THICK = 2.5, 10.0  # squared band widths for each edge; points in a plane give about 1
_MAX_FACTOR_VALUES = 3e7


def embed(graph: Graph, n_vectors: int) -> Eigenpairs:
    """The largest eigenvalues of D^-1 W, descending, and their eigenvectors u as columns.

    Each component is solved alone, since iterative solvers miss the copies of a repeated eigenvalue. The
    components' indicators, with eigenvalue 1, come first. There must be fewer of them than `n_vectors`.

    All u' D u are equal, except that no column's peak is over 1,000 times another's: two outliers with
    only each other for company would otherwise get coordinates that leave no digits for the rest.
    """
    n_components = graph.components.max() + 1
    found = []
    for component in range(n_components):
        (members,) = np.nonzero(graph.components == component)
        matrix = graph.normalized if n_components == 1 else graph.normalized[members][:, members]
        pairs = _walk(matrix, graph.log_degrees[members], min(n_vectors - n_components, len(members) - 1))
        found += [(*pair, members) for pair in zip(*pairs, strict=True)]
    found = sorted(found, key=lambda pair: -pair[0])[:n_vectors]

    lowest_peak = min(log_peak for _, _, log_peak, _ in found)
    vectors = np.zeros((len(graph.nodes), len(found)))
    for column, (_, vector, log_peak, members) in zip(vectors.T, found, strict=True):
        column[members] = vector * np.exp(min(log_peak - lowest_peak, _MAX_LOG_RATIO))
    return np.minimum([value for value, *_ in found], 1), vectors


def _walk(matrix: Any, log_degrees: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A component's eigenvalues, eigenvectors as rows with a peak of 1, and the logarithms of their peaks."""
    highest = log_degrees.max()
    roots = np.exp(np.maximum(log_degrees - highest, -600) / 2)
    constant = roots / linalg.norm(roots)
    values, vectors = _solve(matrix, constant, count)
    vectors[np.abs(vectors) < _NOISE] = 0  # dividing by a tiny degree would blow it up
    vectors = np.vstack([constant, vectors.T]) / roots
    peaks = np.abs(vectors).max(axis=1)
    return np.append(np.inf, values), vectors / peaks[:, None], np.log(peaks) - highest / 2


def _solve(matrix: Any, constant: np.ndarray, count: int) -> Eigenpairs:
    """The `count` largest eigenpairs of a connected graph's matrix after the first, which is `constant`."""
    n_nodes = len(constant)
    if n_nodes <= max(_DIRECT_NODES, 6 * count):
        return _direct(matrix, constant, count)
    if not sparse.issparse(matrix):
        try:
            return _inverted(_dense_inverse(matrix), constant, count)
        except (ArpackError, linalg.LinAlgError):
            return _direct(matrix, constant, count)

    # A long, thin graph has crowded eigenvalues but a small factorisation; a compact one, the reverse.
    widths = _band_widths(matrix)
    thickness = np.mean(widths**2) / matrix.nnz
    solvers = [lambda: _lanczos(matrix.__matmul__, constant, count, restarts=300, offset=2)]
    if thickness < _THICK or widths.sum() < _MAX_FACTOR_VALUES:
        place = 0 if thickness < _THIN else 1
        solvers.insert(place, lambda: _inverted(_sparse_inverse(matrix), constant, count))
    for solver in solvers:
        with suppress(ArpackError):
            return solver()
    return _approximate(matrix, constant, count)


def _direct(matrix: Any, constant: np.ndarray, count: int) -> Eigenpairs:
    deflated = matrix - 3 * np.outer(constant, constant)
    wanted = (len(constant) - count, len(constant) - 1)
    with suppress(linalg.LinAlgError):
        values, vectors = linalg.eigh(deflated, subset_by_index=wanted, check_finite=False)
        if len(values) == count:
            return values, vectors
    # Among nearly equal eigenvalues, LAPACK's faster subset routine can fail or come out short.
    values, vectors = linalg.eigh(deflated, driver="evd")
    return values[-count:], vectors[:, -count:]


def _lanczos(
    apply: Callable[[np.ndarray], np.ndarray], constant: np.ndarray, count: int, restarts: int, offset: float
) -> Eigenpairs:
    """The largest eigenpairs of `apply`, orthogonal to `constant`. `offset` makes its spectrum positive."""

    def deflated(vector: np.ndarray) -> np.ndarray:
        vector = vector - constant * (constant @ vector)
        image = apply(vector) + offset * vector
        return image - constant * (constant @ image)

    n_nodes = len(constant)
    operator = LinearOperator((n_nodes, n_nodes), deflated, dtype=np.float64)
    start = np.random.default_rng(0).normal(size=n_nodes)
    values, vectors = eigsh(
        operator, count, which="LA", v0=start, ncv=2 * count + 14, maxiter=restarts, tol=_TOLERANCE
    )
    return values - offset, vectors


def _inverted(inverse: Callable[[np.ndarray], np.ndarray], constant: np.ndarray, count: int) -> Eigenpairs:
    """Shift and invert: the eigenvalues nearest to 1 become the largest, and far apart."""
    values, vectors = _lanczos(inverse, constant, count, restarts=20, offset=0)
    return 1 + _SHIFT - 1 / values, vectors


def _dense_inverse(matrix: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    laplacian = np.negative(matrix).T  # symmetric, so this is LAPACK's order for free
    np.fill_diagonal(laplacian, 1 + _SHIFT)
    factor = linalg.cho_factor(laplacian, lower=True, overwrite_a=True, check_finite=False)[0]
    solve = linalg.blas.dtrsv
    return lambda vector: solve(factor, solve(factor, vector, lower=1), lower=1, trans=1)


def _sparse_inverse(matrix: Any) -> Callable[[np.ndarray], np.ndarray]:
    laplacian = sparse.csc_array((1 + _SHIFT) * sparse.eye_array(matrix.shape[0]) - matrix)
    return splu(laplacian, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve


def _band_widths(matrix: Any) -> np.ndarray:
    """How far each row reaches left of the diagonal in a good order. A factorisation fits in that band."""
    position = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    first = np.minimum.reduceat(position[matrix.indices], matrix.indptr[:-1])
    return np.maximum(position - first, 0.0)


def _approximate(matrix: Any, constant: np.ndarray, count: int) -> Eigenpairs:
    start = np.random.default_rng(0).normal(size=(len(constant), count))
    with warnings.catch_warnings(action="ignore"):
        values, vectors = lobpcg(matrix, start, Y=constant[:, None], maxiter=500)
    warnings.warn("The eigenvectors did not converge, and are approximate.", ConvergenceWarning, stacklevel=2)
    return values, vectors
