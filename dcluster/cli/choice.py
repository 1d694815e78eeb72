"""What `dcluster select` chose, and why."""

import json
import math
import shlex
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dcluster.analysis.selection.strategies import CBO_THRESHOLD
from dcluster.cli.clusters import print_clusters, print_edits, print_levels
from dcluster.cli.options import Style
from dcluster.cli.output import print_frame, print_text
from dcluster.measures.external import ari, counted_scores
from dcluster.selection.choice.choose import ENOUGH_CONSTRAINTS, confidence_word
from dcluster.selection.large.sample import MOST_HELD
from dcluster.selection.model import FILE_NAME
from dcluster.selection.pool.candidates import GIVEN
from dcluster.selection.views.catalog import VIEW_RECIPES
from dcluster.session.folder.files import ASSIGNMENTS, LABELS
from dcluster.session.result import Result
from dcluster.session.selection import Selection
from dcluster.session.session import Session

_RUNNERS_UP, _SIZES, _VIOLATIONS = 5, 12, 5
_FIELDS = (
    "n_clusters",
    "method",
    "algorithm",
    "params",
    "view",
    "agreement",
    "confidence",
    "cbo",
    "mistakes",
    "satisfied",
)
_LATER_FIELDS = ("n_reassigned", "rank", "metric", "has_structure", "restates")


def print_selection(session: Session, suggestions: str | None, style: Style) -> None:
    """In words and a table; as CSV or JSON, one row that describes the choice."""
    selection, result, folder = session.result(), session.keep(), session.stored.folder
    if style is not Style.TABLE:
        row = {name: getattr(selection, name) for name in _FIELDS} | {"violated": len(selection.violated)}
        row |= {name: getattr(selection, name) for name in _LATER_FIELDS}
        print_frame(pd.DataFrame([row]), style)
        return
    print(file=sys.stderr)
    headline, *origin = _chosen(selection, result)
    print_text(headline)
    print_clusters(result)
    print_levels(result)
    print_edits(session)
    for sentence in (
        *origin,
        *_caveats(selection, result),
        *_fit(selection, result),
        *_doubts(result),
        _sureness(selection),
    ):
        print_text(sentence)
    print("\nThe leader and the runners-up:\n")
    print_frame(_runners_up(selection.ranking), digits=2)
    print()
    _print_alternatives(result)
    for line in _own_candidates(selection.ranking, result):
        print_text(line)
    if selection.n_pending:
        print_text(
            f"The time budget left out {selection.n_pending:,} fits. Running again continues with them."
        )
    if selection.n_failed:
        print_text(f"Fits that did not succeed: {selection.n_failed:,}. `dcluster status` says why.")
    is_csv = len(result.task.whole.X) <= MOST_HELD
    print_text(f"Labels: {folder.shown}/{LABELS if is_csv else f'{ASSIGNMENTS}/, as Parquet'}")
    print_text(
        f"Model: {folder.shown}/{FILE_NAME}, for: dcluster assign {shlex.quote(folder.shown)} NEW_DATA"
    )
    print_text(f"Report: {folder.shown}/report.html")
    if suggestions:
        print_text(f"Pairs to answer: {suggestions}")
        print_text("Write must-link or cannot-link under link, then run the same command again.")


def _chosen(selection: Selection, result: Result) -> Iterator[str]:
    sizes = [f"{size:,}" for size in result.totals.sizes[:-1] if size]
    more = ", ..." if len(sizes) > _SIZES else ""
    yield f"Chose {selection.n_clusters} clusters, of {', '.join(sizes[:_SIZES])}{more} rows."
    leader = f"{selection.algorithm} ({_parameters(selection.params)}) on the {selection.view} view"
    if selection.method == "consensus":
        how = f"a consensus, led by {leader}, of the best"
    else:
        how = f"{leader}, {'the best' if selection.rank == 1 else f'number {selection.rank:,}'}"
    subject = "Before the edits, it" if result.edits else "It"
    yield f"{subject} is {how} of {len(selection.ranking):,} candidates."
    if sample := result.task.sample:
        yield f"It was chosen on a sample of {len(sample.rows):,} rows, and applied to all {sample.n_rows:,}."
    if result.task.limits.outliers:
        yield f"Outliers, with the label -1: {result.totals.sizes[-1]:,}."
    if treatment := result.task.views.geometry.summary():
        meaning = VIEW_RECIPES.get(selection.view)
        yield treatment + (f" The {selection.view} view has {meaning.summary}." if meaning else "")
    if selection.n_reassigned is not None:
        about = "about " * bool(result.task.sample and selection.n_reassigned)
        moved = f"{about}{selection.n_reassigned:,} row{'s' * (selection.n_reassigned != 1)}"
        yield f"Since the last choice here, {moved} moved to another cluster. Clusters keep their numbers."


def _caveats(selection: Selection, result: Result) -> Iterator[str]:
    if selection.has_structure:
        yield f"The data has structure: {result.evidence}."
    else:
        yield (
            "No structure was found: data with no clusters would look the same. These groups may still be "
            "useful, as slices of a continuum."
        )
    if (column := selection.restates) is not None:
        yield f"The clusters merely restate the column {column!r}. To ignore it, --drop it."
        if result.comparison.has_free:
            yield f"The best clustering that does not is --pick {result.comparison.alternatives[0].rank}."


def _own_candidates(ranking: pd.DataFrame, result: Result) -> Iterator[str]:
    """The rank of each of the user's labelings, and of the best fit of each of their algorithms."""
    own = {fit.key for fit in result.task.planned if fit.method.is_own}
    is_own = np.array([row["member"] in own for row in result.ranking])
    rows = pd.concat([ranking[ranking.algorithm == GIVEN], ranking[is_own].drop_duplicates("algorithm")])
    for _, row in rows.iterrows():
        agreement = "" if pd.isna(row.agreement) else f", and {row.agreement:z.2f} with the constraints"
        name = json.loads(row.params)["name"] if row.algorithm == GIVEN else row.algorithm
        similarity = f"Its ARI is {row.similarity:z.2f} with the result{agreement}"
        yield f"Your {name!r} has rank {row['rank']:,}. {similarity}."


def _print_alternatives(result: Result) -> None:
    if others := result.comparison.alternatives:
        how = "Edit with --take RANK" if result.edits else "Run again with --pick RANK"
        print(f"Other clusterings that really differ. {how} to take one:\n")
        for rank, count, difference, _ in others:
            print_text(f"Rank {rank}, {count:,} clusters. {difference}", "  ")
        print()


def _fit(selection: Selection, result: Result) -> Iterator[str]:
    if selection.satisfied or len(selection.violated):
        shown = selection.violated[:_VIOLATIONS]
        pairs = [
            f"{link} {' - '.join(result.task.records.ids(rows))}"
            for link, rows in zip(shown.link, result.violated[0], strict=False)
        ]
        named = f" ({'; '.join(pairs)}{'; ...' * (len(shown) < len(selection.violated))})" if pairs else ""
        yield f"Constraints: {selection.satisfied:,} satisfied, {len(selection.violated):,} violated{named}."
        if len(selection.violated) and not math.isnan(selection.mistakes):
            yield f"Estimated share of the constraints that are wrong: {selection.mistakes:.0%}."
        if selection.n_moved:
            yield f"Rows that their own constraints moved to another cluster: {selection.n_moved:,}."
        if not math.isnan(selection.agreement):
            yield f"The leader's held-out agreement: {selection.agreement:.2f} (chance is 0)."
        if math.isnan(selection.cbo):
            yield "CBO: undefined for these constraints."
        else:
            verdict = "hardly overlap" if selection.cbo < CBO_THRESHOLD else "overlap"
            yield f"CBO: {selection.cbo:.2f}, so the clusters that the constraints describe {verdict}."
    if (dataset := result.task.whole).y is not None:
        is_sampled = result.task.sample
        score = (
            counted_scores(result.counts().matches)["ari"] if is_sampled else ari(dataset.y, selection.labels)
        )
        yield f"ARI against the target, which had no part in the choice: {score:.2f}."
        if dataset.n_noise > len(dataset.X) / 2:
            yield "Most rows have no class. With --labels, the others would guide the choice."


def _doubts(result: Result) -> Iterator[str]:
    fitted, words = result.fitted, {True: "must-link", False: "cannot-link"}
    if len(result.answers.constraints) and (doubtful := fitted.questions.doubtful(result.answers)):
        ids = [fitted.task.records.ids(np.array(rows)) for rows, _ in doubtful[:_VIOLATIONS]]
        named = [
            f"{words[value]} {' - '.join(own)}" if len(own) == 2 else f"{own[0]} in {value!r}"
            for own, (_, value) in zip(ids, doubtful, strict=False)
        ]
        more = f"; and {len(doubtful) - len(named):,} more" * (len(doubtful) > len(named))
        yield f"Answers that the others make unlikely: {'; '.join(named)}{more}."


def _sureness(selection: Selection) -> str:
    count = selection.satisfied + len(selection.violated)
    word = confidence_word(selection.confidence, selection.agreement, count)
    subject = "the unedited result" if selection.edits else "the result"
    text = f"{subject}'s mean ARI with the plausible clusterings is {selection.confidence:.2f}"
    if count < ENOUGH_CONSTRAINTS or math.isnan(selection.agreement):
        text += f", and there are {'too few' if count else 'no'} constraints to check it against"
    elif selection.agreement < 0.5:
        text += ", and none of them explains the constraints well"
    advice = " To be surer, answer some questions: `dcluster ask`, --ask or --suggest 25." * (word != "high")
    return f"Confidence: {word}; {text}.{advice}"


def _runners_up(ranking: pd.DataFrame) -> pd.DataFrame:
    best = ranking[: 1 + _RUNNERS_UP]
    params = [_parameters(json.loads(text), without="n_clusters") for text in best.params]
    table = best[["rank", "algorithm", "view", "n_clusters", "weight", "agreement", "similarity"]].assign(
        parameters=params
    )
    return table.rename(columns={"n_clusters": "clusters"}).dropna(axis="columns", how="all")


def _parameters(params: dict[str, object], without: str = "") -> str:
    return ", ".join(f"{name}={value}" for name, value in params.items() if name != without)
