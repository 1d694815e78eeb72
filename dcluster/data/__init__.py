"""Reading tables, labels and constraints: the one way in for everything that users hand over."""

from dcluster.data.files.locations import redact
from dcluster.data.labels.constraint_files import read_constraints
from dcluster.data.labels.constraints import ConstraintSet, as_constraints, sample_constraints
from dcluster.data.labels.ids import DataRows
from dcluster.data.labels.label_files import read_labelings
from dcluster.data.labels.labels import NOISE, as_labels
from dcluster.data.sources.spec import DatasetSpec, expand
from dcluster.data.tables.arrays import as_matrix

__all__ = [
    "NOISE",
    "ConstraintSet",
    "DataRows",
    "DatasetSpec",
    "as_constraints",
    "as_labels",
    "as_matrix",
    "expand",
    "read_constraints",
    "read_labelings",
    "redact",
    "sample_constraints",
]
