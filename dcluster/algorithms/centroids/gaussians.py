"""The four families of Gaussians that EM fits.

Each takes the data as features by rows, centred, and does one thing: from the responsibilities (components
by rows), it estimates the components and returns every row's log density under each of them.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import lapack

from dcluster.errors import InputError

NEGLIGIBLE = 1e-30
"""A responsibility that adds nothing to a covariance in float64. With many features, most are."""

_CACHED_VALUES = 1 << 16
_LOG_2PI = np.log(2 * np.pi)


class Gaussians(ABC):
    def __init__(self, columns: np.ndarray, reg_covar: float) -> None:
        self.columns = columns
        self.reg_covar = reg_covar
        self.whiteners = self.peaks = np.empty(0)
        """Of the latest estimate: as `Mixture` takes them, and each component's log density at its mean."""

    @abstractmethod
    def log_densities(self, shares: np.ndarray, sizes: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Components by rows. `sizes` and `means` are those that the responsibilities `shares` imply."""

    def _whitener(self, covariance: np.ndarray) -> tuple[np.ndarray, float]:
        """W with W' W the inverse of the regularised covariance, and the log density at the mean."""
        n_features = len(covariance)
        covariance.flat[:: n_features + 1] += self.reg_covar
        factor, failed = lapack.dpotrf(covariance, lower=True)
        if failed:
            raise self._singular()
        whitener = lapack.dtrtri(factor, lower=True)[0]
        return whitener, np.log(whitener.diagonal()).sum() - n_features * _LOG_2PI / 2

    def _singular(self) -> InputError:
        return InputError(
            f"A covariance is singular despite reg_covar={self.reg_covar:g}: a cluster's rows are repeated "
            "or its columns collinear. Scale the data, raise reg_covar or ask for fewer clusters."
        )


class Full(Gaussians):
    """A covariance matrix for each component."""

    def __init__(self, columns: np.ndarray, reg_covar: float) -> None:
        super().__init__(columns, reg_covar)
        self.rows = np.column_stack([columns.T, np.ones(columns.shape[1])])  # the 1 takes the mean off

    def log_densities(self, shares: np.ndarray, sizes: np.ndarray, means: np.ndarray) -> np.ndarray:
        n_components, n_features = means.shape
        maps = np.empty((n_components, n_features, n_features + 1))
        peaks = np.empty((n_components, 1))
        for c, (share, size, mean) in enumerate(zip(shares, sizes, means, strict=True)):
            whitener, peaks[c] = self._whitener(self._scatter(share, mean) / size)
            maps[c, :, :-1], maps[c, :, -1] = whitener, -whitener @ mean

        self.whiteners, self.peaks = maps[:, :, :-1], peaks[:, 0]
        stacked = maps.reshape(-1, n_features + 1)
        squares = np.empty_like(shares)
        step = max(128, _CACHED_VALUES // len(stacked))
        for start in range(0, len(self.rows), step):
            white = (stacked @ self.rows[start : start + step].T).reshape(n_components, n_features, -1)
            np.einsum("cfr,cfr->cr", white, white, out=squares[:, start : start + step])
        squares *= -0.5
        squares += peaks
        return squares

    def _scatter(self, share: np.ndarray, mean: np.ndarray) -> np.ndarray:
        (members,) = np.nonzero(share > NEGLIGIBLE)
        if 2 * len(members) < len(share):
            deviations = self.rows.take(members, axis=0)[:, :-1].T - mean[:, None]
            deviations *= np.sqrt(share[members])
        else:
            deviations = self.columns - mean[:, None]
            deviations *= np.sqrt(share)
        return deviations @ deviations.T


class Tied(Gaussians):
    """One covariance matrix for all components.

    The quadratic term is then the same for all of them, and cancels in the responsibilities. Its mean over
    the rows stands in for it: that keeps the log-likelihood, and needs no pass over the data.
    """

    def __init__(self, columns: np.ndarray, reg_covar: float) -> None:
        super().__init__(columns, reg_covar)
        self.scatter = columns @ columns.T
        # root root' = scatter, without squaring the error
        self.root = np.transpose(np.linalg.qr(columns.T, mode="r"))

    def log_densities(self, shares: np.ndarray, sizes: np.ndarray, means: np.ndarray) -> np.ndarray:
        whitener, peak = self._whitener((self.scatter - (means.T * sizes) @ means) / sizes.sum())
        self.whiteners, self.peaks = whitener[None], np.array([peak])
        white_means = means @ whitener.T
        quadratic = np.square(whitener @ self.root).sum() / shares.shape[1]
        densities = (white_means @ whitener) @ self.columns
        densities += peak - (quadratic + np.square(white_means).sum(axis=1, keepdims=True)) / 2
        return densities


class Diagonal(Gaussians):
    """A variance for each component and feature."""

    def __init__(self, columns: np.ndarray, reg_covar: float) -> None:
        super().__init__(columns, reg_covar)
        self.powers = np.vstack([columns, self._pool(np.square(columns), axis=0)])

    def _pool(self, values: np.ndarray, axis: int) -> np.ndarray:
        """Average over the features that share a variance."""
        return values

    def log_densities(self, shares: np.ndarray, sizes: np.ndarray, means: np.ndarray) -> np.ndarray:
        n_features = means.shape[1]
        mean_squares = self._pool(np.square(means), axis=1)
        variances = shares @ self.powers[n_features:].T / sizes[:, None] - mean_squares + self.reg_covar
        if (variances <= 0).any():
            raise self._singular()
        half_count = n_features / variances.shape[1] / 2
        self.whiteners = np.broadcast_to(variances**-0.5, means.shape)
        self.peaks = -half_count * (np.log(variances) + _LOG_2PI).sum(axis=1)
        constants = (mean_squares / variances + np.log(variances) + _LOG_2PI).sum(axis=1, keepdims=True)
        densities = np.hstack([means / variances, -half_count / variances]) @ self.powers
        densities -= half_count * constants
        return densities


class Spherical(Diagonal):
    """One variance for each component."""

    def _pool(self, values: np.ndarray, axis: int) -> np.ndarray:
        return values.mean(axis=axis, keepdims=True)


FAMILIES: dict[str, type[Gaussians]] = {"full": Full, "tied": Tied, "diag": Diagonal, "spherical": Spherical}


def e_step(joint: np.ndarray, floor: float) -> tuple[np.ndarray, float]:
    """The responsibilities, made in place from the log joint densities, and the mean log-likelihood.

    A logarithm below `floor` counts as that, since exp is many times slower where it underflows.
    """
    highest = joint.max(axis=0)
    joint -= highest
    np.exp(np.maximum(joint, floor, out=joint), out=joint)
    totals = joint.sum(axis=0)
    joint /= totals
    return joint, float((highest + np.log(totals)).mean())
