"""Indices of very many rows. Those of centroids are exact, and those of pairs of rows come from samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from dcluster.data import NOISE, as_matrix
from dcluster.data.large.chunks import Chunks, take_rows
from dcluster.data.tables.arrays import LARGEST_VALUE, is_lazy
from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.metric import Metric
from dcluster.measures.indices.base import Index
from dcluster.measures.indices.chunked import Completion, summed_partitions
from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import ALL_EQUAL, TOO_CLOSE
from dcluster.measures.indices.registry import registered, resolve
from dcluster.measures.indices.scoring import Scores, degeneracy_of, evaluate, score_labelings, worse

SAMPLED_ABOVE, N_SAMPLES, SAMPLE_ROWS = 200_000, 10, 5000


def estimate_scores(
    X: Any, metric: Metric, labelings: Sequence[Any], names: Sequence[str]
) -> tuple[Scores, np.ndarray]:
    """The scores, and half the width of each value's 95% interval, which is NaN if it has none.

    X is a matrix, sparse or dense, or a Dask array. So are the labelings, as codes from 0, and -1.
    """
    rows = np.union1d([0], drawn := sample_rows(X.shape[0], N_SAMPLES * SAMPLE_ROWS))
    sample = Chunks.from_dask(X)[rows] if is_lazy(X) else (X.tocsr() if hasattr(X, "tocsr") else X)[rows]
    codes = np.array([take_rows(each, rows) if is_lazy(each) else each[rows] for each in labelings])
    scores, margins = Scores.blank(len(labelings), len(names)), np.full((len(labelings), len(names)), np.nan)
    indices = [resolve(name) for name in names]
    is_exact = np.array([metric.has_coordinates and _is_linear(index, X) for index in indices])

    if exact := [index for index, flag in zip(indices, is_exact, strict=True) if flag]:
        scores.put(is_exact, _exact(X, metric, labelings, exact, rows, codes))
    if others := [index for index, flag in zip(indices, is_exact, strict=True) if not flag]:
        parts = np.array_split(np.random.default_rng(0).permutation(rows.searchsorted(drawn)), N_SAMPLES)
        own = [index.name for index in others]
        found = [
            score_labelings(metric.space(sample[part]), codes[:, part], own) for part in map(np.sort, parts)
        ]
        averaged, margins[:, ~is_exact] = _averaged(found, np.array([index.is_mean for index in others]))
        scores.put(~is_exact, averaged)
    return scores, margins


def _is_linear(index: Index, X: Any) -> bool:
    is_plain = index.name in registered() and not index.needs_refit and not index.needs & ~Needs.SCATTER
    return is_plain and not (index.reads_rows and is_lazy(X))


def _averaged(found: list[Scores], has_interval: np.ndarray) -> tuple[Scores, np.ndarray]:
    """The samples share no row, so Student's interval applies. A value needs every sample's."""
    values, reasons = np.array([each.values for each in found]), found[0].reasons.copy()
    for each in found[1:]:
        reasons = np.where(reasons.astype(bool), reasons, each.reasons)
    reasons[reasons.astype(bool)] += f", in a sample of {SAMPLE_ROWS:,} rows"
    means, error = values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(found))
    margins = np.where(has_interval, stdtrit(len(found) - 1, 0.975) * error, np.nan)
    return Scores(means, reasons, ~np.isnan(means)), margins


def _exact(
    X: Any,
    metric: Metric,
    labelings: Sequence[Any],
    indices: list[Index],
    rows: np.ndarray,
    codes: np.ndarray,
) -> Scores:
    """In chunks, a noise row follows its nearest clustered one among the sampled `rows` alone."""
    if not is_lazy(X):
        stacked = np.array([*map(np.asarray, labelings)])
        return score_labelings(metric.space(X), stacked, [index.name for index in indices])
    X = metric.coordinates(X.astype(np.float64).rechunk({1: -1}))
    sample, scores = as_matrix(take_rows(X, rows)), Scores.blank(len(labelings), len(indices))
    least = 1 / LARGEST_VALUE
    if abs(sample - sample[0]).max() < least and (reach := float(abs(X - sample[0]).max())) < least:
        scores.reasons[:] = TOO_CLOSE if reach else ALL_EQUAL
        return scores
    completions: list[Completion] = []
    for at, (labels, own) in enumerate(zip(labelings, codes, strict=True)):
        count, has_noise = int(labels.max()) + 1, bool(labels.min() == NOISE)
        n_noise, is_clustered = int((labels == NOISE).sum()) if has_noise else 0, own != NOISE
        if (reason := degeneracy_of(count, n_noise, X.shape[0])) or not is_clustered.any():
            scores.reasons[at] = reason or "nearly every row is noise"
            continue
        centres = np.tile(sample[0], (count + has_noise, 1))
        centres[own] = sample
        completions.append(Completion(at, None, centres))
        completions += [Completion(at, (sample[is_clustered], own[is_clustered]), centres)] * has_noise
    scatter = any(Needs.SCATTER in index.needs for index in indices)
    partitions = summed_partitions(X, labelings, completions, sample[0], scatter=scatter)
    with np.errstate(all="ignore"):
        for at in {each.labeling for each in completions if each.labeling is not None}:
            group = [p for p, each in zip(partitions, completions, strict=True) if each.labeling == at]
            outcomes = (worse(index, *(evaluate(index, p) for p in group)) for index in indices)
            scores.values[at], scores.reasons[at] = zip(*outcomes, strict=True)
            scores.approximate[at] = (len(group) > 1) & ~np.isnan(scores.values[at])
    return scores
