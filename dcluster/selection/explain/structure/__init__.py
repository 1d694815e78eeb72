"""Whether a chosen clustering shows more than data with no clusters would.

Three tests run in turn, on random rows whose ties from rounding are broken.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from dcluster.data.tables.sampling import sample_rows
from dcluster.errors import InputError
from dcluster.parallel import one_native_thread
from dcluster.preprocess import apply_view
from dcluster.preprocess.columns.blocks import Block, Blocks, located
from dcluster.selection.explain.structure.bottleneck import has_bottleneck
from dcluster.selection.explain.structure.dependence import follows_dependence
from dcluster.selection.explain.structure.valleys import find_valley
from dcluster.selection.views.tails import AsinhScaler
from dcluster.selection.views.views import Views

_ASINH_ROWS = 5000

_LEVEL = 0.05
_FEWEST_ROWS = 200
_MOST_ROWS = 5000
_MOST_FEATURES = 1000
_MOST_VALUES = 1_000_000
_MOST_GRAPH_ROWS = 1000
_MOST_GRAPH_VALUES = 10_000
_MOST_SHUFFLED_ROWS = 1000
_MOST_TIED = 0.1  # A value that more of the rows share is treated like a category.
_FEW = 4  # Ties up to this many, or counts and gaps up to this many times their neighbours', are ordinary.


class Evidence(NamedTuple):
    """What shows that the clusters are real. As a string it is a clause for a summary.

    Attributes:
        kind: The test that found it.
        clusters: For a valley, the labels on its two sides.
    """

    kind: Literal["valley", "bottleneck", "dependence"]
    clusters: tuple[int, int] | None = None

    def __str__(self) -> str:
        if self.kind == "dependence":
            return "the clusters follow categories that go together with other columns more than by chance"
        if self.kind == "bottleneck":
            return "fewer near neighbours are parted than by any split of similar data with no clusters"
        if self.clusters is None or min(self.clusters) < 0:
            return "the rows thin out at the edge of a cluster more than by chance"
        return "the rows thin out between clusters {} and {} more than by chance".format(*self.clusters)


def evidence_in(views: Views, view: str, labels: np.ndarray, seed: int) -> Evidence | None:
    """The evidence that a clustering found in `view` has real clusters, or None. See `find_evidence`.

    The tests use a linear scaling: smoothing, layouts and clipping make clumps, and ranks close valleys.
    """
    geometry = views.geometry
    if geometry.kind.is_table or (geometry.has_categories and not geometry.kind.is_embedding):
        X = views.view(view if view in ("raw", "minmax") else "standard")
        blocks = [each for block in geometry.blocks for each in _as_columns(block)]
    else:
        X = views.main
        is_unit = geometry.metric == "cosine"
        blocks = [Block("", "vector", X.shape[1])] if is_unit else [Block("", "numeric")] * X.shape[1]
    found = find_evidence(X, labels, tuple(blocks), seed)
    if found is None and geometry.kind.is_table and views.is_skewed:
        rows = sample_rows(len(X), _ASINH_ROWS)
        X = views.view("minmax")[rows]
        X = apply_view(AsinhScaler.of(X).transform(X), "standard")
        return find_evidence(X, labels[rows], tuple(blocks), seed)
    return found


def _as_columns(block: Block) -> list[Block]:
    return [Block(block.name, "numeric")] * block.width if block.kind == "vector" else [block]


def find_evidence(X: np.ndarray, labels: np.ndarray, blocks: Blocks, seed: int) -> Evidence | None:
    """Test for a density valley, a graph bottleneck and a dependence. Returns the first found, or None.

    The tests allow for the labels having been picked as the best of many.

    Args:
        X: The rows in a linear view: scaled columns, or principal components of unit vectors.
        labels: Each row's cluster, or -1 for an outlier.
        blocks: The columns that the features of X belong to.
        seed: Seeds the choice of rows, and the shuffles.
    """
    if X.shape != (len(labels), width := sum(block.width for block in blocks)):
        raise InputError(f"X has shape {X.shape}, but there are {len(labels)} labels and {width} features.")
    random = np.random.default_rng(seed)
    rows = random.permutation(len(X))[: min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_VALUES // max(width, 1)))]
    names, labels = np.unique(labels[rows], return_inverse=True)
    if np.sum(names >= 0) < 2:
        return None
    with one_native_thread():
        numbers, categories = _split(np.asarray(X[rows], np.float64), blocks, random)
        if numbers.shape[1] > _MOST_FEATURES:  # There are fewer rows, so fewer components keep all distances.
            numbers -= numbers.mean(axis=0)
            values, vectors = np.linalg.eigh(numbers @ numbers.T)
            numbers = (vectors * np.sqrt(np.maximum(values, 0)))[:, values > 1e-9 * values[-1]]
        if numbers.size:
            valley = find_valley(numbers, labels, random)
            if valley.p_value <= _LEVEL:
                first, second = sorted(names[list(valley.clusters)].tolist())
                return Evidence("valley", (first, second))
            few = slice(min(_MOST_GRAPH_ROWS, max(_FEWEST_ROWS, _MOST_GRAPH_VALUES // numbers.shape[1])))
            if has_bottleneck(numbers[few], labels[few], random):
                return Evidence("bottleneck")
        few = slice(_MOST_SHUFFLED_ROWS)
        if categories and follows_dependence(
            _normal_scores(numbers[few], random), [codes[few] for codes in categories], labels[few], random
        ):
            return Evidence("dependence")
    return None


def _split(X: np.ndarray, blocks: Blocks, random: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
    """The numeric features, without valleys that rounding or normalising made, and each nominal's codes."""
    numbers, categories = [np.empty((len(X), 0))], []
    for block, features in located(blocks):
        own = X[:, features]
        own = own[:, own.min(axis=0) < own.max(axis=0)]
        if not own.size:
            continue
        if block.kind == "vector":
            numbers.append(_with_lengths(own, random))
        elif block.kind == "nominal" or ((own == own.min()) | (own == own.max())).all():
            is_high = own == own.max(axis=0)
            categories.append(np.where(is_high.any(axis=1), is_high.argmax(axis=1) + 1, 0))
        else:
            numbers += [_untied(column, random)[:, None] for column in own.T]
    return np.hstack(numbers), categories


def _untied(column: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The column without ties, between which there would be valleys.

    A rating, or an amount that is often 0, is made Gaussian. A rarer pile, as left by clipping or filling,
    is drawn again from the other rows. Rounded values are spread over their step.
    """
    values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    if counts.max() == 1:
        return column
    gaps = np.pad(np.diff(values), 1, mode="edge")
    below, above = np.minimum(gaps[:-1], 2 * gaps[1:]), np.minimum(gaps[1:], 2 * gaps[:-1])
    if counts.max() > max(_MOST_TIED * len(column), _FEW):
        widest = int(gaps[1:-1].argmax())
        is_parted = gaps[widest + 1] > _FEW * max(gaps[widest], gaps[widest + 2])
        if not (is_parted and _MOST_TIED < np.mean(codes <= widest) < 1 - _MOST_TIED):
            return _normal_scores(column[:, None], random)[:, 0] * column.std()
    beside = np.pad(counts, 1) + 2  # A neighbour's small count may be low by chance.
    is_piled = (counts > _FEW * np.maximum(beside[:-2], beside[2:]))[codes]
    codes[is_piled] = random.choice(codes[~is_piled], is_piled.sum())
    return values[codes] + random.uniform(-below[codes], above[codes]) / 2


def _normal_scores(X: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each column's ranks as quantiles of the standard Gaussian, with ties in random order."""
    scores, quantiles = np.empty_like(X), ndtri((np.arange(len(X)) + 0.5) / len(X))
    for feature, column in enumerate(X.T):
        scores[np.lexsort((random.random(len(X)), column)), feature] = quantiles
    return scores


def _with_lengths(X: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Principal components of unit vectors, each row given a length that it would have had in a Gaussian.

    Normalising one long Gaussian cloud pushes its rows to two poles. This undoes that, and keeps directions.
    """
    X = X - X.mean(axis=0)
    squares = X[:, : max(1, len(X) // 2)] ** 2
    lengths = np.maximum((squares / squares.mean(axis=0)).sum(axis=1), 1e-12)
    return X * np.sqrt(random.chisquare(squares.shape[1], len(X)) / lengths)[:, None]
