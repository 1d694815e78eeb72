"""One comparison of all of a job's methods, each with what it was told: the tables of a paper."""

from dcluster.analysis import Analysis
from dcluster.analysis.methods.summary import summarize
from dcluster.analysis.methods.tables import SCHEMAS, compute

ANALYSIS = Analysis(SCHEMAS, compute, summarize)
