"""What a model consists of: applying it to rows of any kind, and reading and writing its file."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dcluster.aliases import Location
from dcluster.data import redact
from dcluster.data.files.locations import filesystem, reading
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.layout import Layout
from dcluster.errors import InputError
from dcluster.preprocess import Encoder
from dcluster.preprocess.columns.texts import SentenceText, TfidfText
from dcluster.selection.model import archive
from dcluster.selection.model.batches import Remarks, Work
from dcluster.selection.model.files import label_file
from dcluster.selection.model.following import Levels
from dcluster.selection.model.gaps import GapLabeller
from dcluster.selection.model.labeller import Labeller
from dcluster.warn import warn

FILE_NAME = "model.dcluster"


class ModelParts(NamedTuple):
    """The inside of a `Model`. `id_column` and `layout` say how its data's file was read.

    A model of format 3 or earlier has no `levels`, and names its clusters by their numbers.
    """

    encoder: Encoder
    labeller: Labeller
    id_column: str | None
    layout: Layout
    names: Mapping[int, str]
    levels: Levels | None

    def assigning(self, *, with_levels: bool) -> Callable[[GapLabeller, np.ndarray], dict[str, np.ndarray]]:
        """A method for `apply` that gives the columns of `Model.assign`."""
        return partial(_assigned, self.names, self.checked_levels() if with_levels else None)

    def checked_levels(self) -> Levels:
        if self.levels is None:
            raise InputError("This model was saved without levels. To get them, choose the clustering again.")
        return self.levels

    def apply(self, method: Callable[[GapLabeller, np.ndarray], Any], X: Any) -> list[Any]:
        """Call `method` on each batch of encoded rows. Warns of gaps that were filled, and of far rows."""
        work, remarks, values = Work(self.encoder, self.labeller, method), Remarks(), []
        takes_text = any(isinstance(column, SentenceText | TfidfText) for column in self.encoder.columns)
        if isinstance(X, os.PathLike) or (isinstance(X, str) and not takes_text):
            batches = label_file(work, os.fspath(X), self.layout, usual_id=self.id_column).batches
        else:
            batches = work.of_collection(X) if is_lazy(X) else iter([work.of_rows(X)])
        for batch in batches:
            remarks.add(batch)
            values.append(batch.values)
        if remarks.treatment:
            warn(f"X: {'; '.join(remarks.treatment)}.")
        if remarks.warning:
            warn(remarks.warning)
        return values

    def by_number(self, memberships: np.ndarray) -> np.ndarray:
        """The memberships with cluster j in column j, and zeros for a number that no cluster has."""
        probabilities = np.zeros((len(memberships), self.labeller.clusters[-1] + 1))
        probabilities[:, self.labeller.clusters] = memberships
        return probabilities

    def to_bytes(self) -> bytes:
        """The content of the model's file."""
        parts = {"encoder": self.encoder, "labeller": self.labeller, "id": self.id_column}
        return archive.write(
            parts | {"layout": dict(self.layout), "names": self.names, "levels": self.levels}
        )


def named(labels: np.ndarray, names: Mapping[int, str]) -> np.ndarray:
    """The name of each row's cluster, or None for an outlier."""
    return np.array([*map(names.get, range(max(names) + 1)), None], object)[labels]


def assigned(labels: np.ndarray, certainty: np.ndarray, names: Mapping[int, str]) -> dict[str, np.ndarray]:
    """The columns of `Model.assign`."""
    return {"cluster": labels, "certainty": certainty, "cluster_name": named(labels, names)}


def _assigned(
    names: Mapping[int, str], levels: Levels | None, labeller: GapLabeller, X: np.ndarray
) -> dict[str, np.ndarray]:
    columns = assigned(*labeller.labels_and_certainty(X), names)
    if levels:
        for i, own in enumerate(labeller.at_levels(levels, X, columns["cluster"]).T):
            columns |= {f"level_{i}": own, f"level_{i}_name": named(own, levels.names[i])}
    return columns


def read_model(path: Location) -> ModelParts:
    """The model in a file, or in the `out` folder of a session."""
    location = os.path.expanduser(path)
    shown = redact(location)
    with reading(location):
        fs, source = filesystem(location)
        if fs.isdir(folder := source):
            if not fs.exists(source := f"{folder}/{FILE_NAME}"):
                raise InputError(f"{shown} has no {FILE_NAME}. `dcluster select` with this --out writes it.")
            if _is_unfinished(fs, folder):
                warn(
                    f"The last run in {shown} was interrupted or is under way, so its tables may not match "
                    "its model. To finish it, run `dcluster select` again."
                )
        content = fs.cat_file(source)
    try:
        parts = archive.read(content, shown)
        encoder, labeller, layout = parts["encoder"], parts["labeller"], Layout.of(parts.get("layout", {}))
        names = parts.get("names") or {
            cluster: f"cluster {cluster}" for cluster in labeller.clusters.tolist()
        }
        _try_out(encoder, labeller)
        return ModelParts(encoder, labeller, parts["id"], layout, names, parts.get("levels"))
    except InputError:
        raise
    except Exception as error:  # zip, JSON, NumPy and each part fail in their own way
        raise InputError(f"{shown} is damaged, or is not a dcluster model ({error}).") from error


def _is_unfinished(fs: Any, folder: str) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return not json.loads(fs.cat_file(f"{folder}/dcluster.json"))["finished"]
    return False


def _try_out(encoder: Encoder, labeller: Labeller) -> None:
    """Raise unless the encoder and the labeller fit together."""
    rows = labeller.candidates.rows[:1]
    widths = {
        len(encoder.feature_names),
        len(encoder.usual),
        len(encoder.donors.units if encoder.donors else rows.T),
    }
    if widths != {rows.shape[1]}:
        raise ValueError("its columns do not make the features that it was fitted on")
    labeller.memberships(rows)
