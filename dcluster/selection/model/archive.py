"""A model's file: a zip archive of one JSON document and NumPy arrays. Reading it runs no code of the file's.

`model.json` is {"format": "dcluster model", "version": ..., "model": ...}. Within the model, an object is
{"type": a name from `TYPES`, "fields": ...}, an array is {"array": its file}, a mapping is {"items": pairs},
and all else is plain JSON. The names and the fields of `TYPES` are thus the format: to change one, raise
`VERSION`, migrate in `read`, and add a stored model to the tests.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields
from typing import IO, Any

import numpy as np

from dcluster.algorithms import spaces
from dcluster.algorithms.common import rules
from dcluster.algorithms.constrained import forest, models
from dcluster.data.cells import missing
from dcluster.errors import InputError
from dcluster.preprocess.columns import amounts, columns, donors, encoder, svd, texts, vectors
from dcluster.preprocess.scaling import scalers
from dcluster.selection.choice import blend, clustering, ensemble, outliers
from dcluster.selection.choice.local import correction
from dcluster.selection.model import candidates, certainty, following, labeller
from dcluster.selection.pool import placing
from dcluster.selection.views import coordinates, islands, neighbourhoods, principal, tables, tails
from dcluster.version import __version__

FORMAT, VERSION = "dcluster model", 4

TYPES: dict[str, Any] = {
    "encoder": encoder.Encoder,
    "numeric column": columns.Numeric,
    "nominal column": columns.Nominal,
    "date column": amounts.Date,
    "amount column": amounts.Amount,
    "ordinal column": amounts.Ordinal,
    "donors": donors.Donors,
    "missing values": missing.Missing,
    "vector column": vectors.Vector,
    "sparse vector column": vectors.SparseVector,
    "sentence text column": texts.SentenceText,
    "tfidf text column": texts.TfidfText,
    "svd": svd.Svd,
    "affine scaler": scalers.Affine,
    "rank scaler": scalers.Ranks,
    "taming": tails.AsinhScaler,
    "subset": tables.Subset,
    "unit rows": principal.UnitRows,
    "log shares": principal.LogShares,
    "side by side": principal.SideBySide,
    "by neighbours": neighbourhoods.ByNeighbours,
    "manhattan to": coordinates.ManhattanTo,
    "squares": coordinates.Squares,
    "labeller": labeller.Labeller,
    "candidates": candidates.SavedCandidates,
    "by rule": placing.ByRule,
    "by nearest": placing.ByNearest,
    "centres": rules.Centres,
    "mixture": rules.Mixture,
    "prototypes": rules.Prototypes,
    "clustering": clustering.Clustering,
    "absorption": clustering.Absorption,
    "regrouping": clustering.Regrouping,
    "isolation": clustering.Isolation,
    "islands": islands.Islands,
    "fence": outliers.OutlierRule,
    "split": clustering.Split,
    "correction": correction.Correction,
    "blend": blend.Blend,
    "ensemble": ensemble.Ensemble,
    "pooled": ensemble.Pooled,
    "learned": ensemble.Learned,
    "features": ensemble.Features,
    "linear": models.Linear,
    "quadratic": models.Quadratic,
    "forest": forest.Forest,
    "space": spaces.Space,
    "clip": spaces.Clip,
    "thresholds": spaces.Thresholds,
    "indicators": spaces.Indicators,
    "projection": spaces.Projection,
    "kernel": spaces.Kernel,
    "centring": spaces.Centring,
    "probabilities": certainty.Probabilities,
    "smoothing": certainty.Smoothing,
    "amendment": following.Amendment,
    "division": following.Division,
    "levels": following.Levels,
    "vote transfer": ensemble.VoteTransfer,
}

_NAMES = {kind: name for name, kind in TYPES.items()}
_DOCUMENT = "model.json"


def write(model: Mapping[str, Any]) -> bytes:
    """The archive of a model's parts. Equal parts give equal bytes."""
    names: dict[bytes, str] = {}  # views share arrays, which are stored once

    def plain(value: Any) -> Any:
        if type(value) in _NAMES:
            own = {field.name: plain(getattr(value, field.name)) for field in fields(value)}
            return {"type": _NAMES[type(value)], "fields": own}
        if isinstance(value, np.ndarray):
            np.save(stream := io.BytesIO(), value, allow_pickle=False)
            return {"array": names.setdefault(stream.getvalue(), f"arrays/{len(names)}.npy")}
        if isinstance(value, Mapping):
            return {"items": plain(tuple(value.items()))}
        return [*map(plain, value)] if isinstance(value, tuple) else value

    parts = {name: plain(part) for name, part in model.items()}
    document = {"format": FORMAT, "version": VERSION, "written_by": __version__, "model": parts}
    files = {name: data for data, name in names.items()}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in {_DOCUMENT: json.dumps(document).encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return content.getvalue()


def is_model(file: IO[bytes]) -> bool:
    """Whether the file is such an archive, of any version."""
    try:
        return json.loads(zipfile.ZipFile(file).read(_DOCUMENT))["format"] == FORMAT
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError):
        return False


def read(content: bytes, source: str) -> dict[str, Any]:
    """The parts in an archive. A damaged one may raise anything."""
    archive = zipfile.ZipFile(io.BytesIO(content))

    def restored(value: Any) -> Any:
        match value:
            case {"type": name, "fields": own}:
                return TYPES[name](**{field: restored(each) for field, each in own.items()})
            case {"array": name}:
                return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
            case {"items": items}:
                return dict(restored(items))
            case list():
                return tuple(map(restored, value))
        return value

    document = json.loads(archive.read(_DOCUMENT))
    if document["format"] != FORMAT:
        raise ValueError(f"its format is {document['format']!r}")
    if document["version"] > VERSION:
        raise InputError(
            f"{source} is a model of format version {document['version']}, and this dcluster reads up to "
            f"{VERSION}. Upgrade dcluster."
        )
    return {name: restored(part) for name, part in document["model"].items()}
