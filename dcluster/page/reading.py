"""Rows as the page shows them: in a question, in a line of a list, and a page of a cluster or a search."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dcluster.selection.explain.records import Records
from dcluster.session.result import Result

Json = dict[str, Any]

PAGE_ROWS = 30

_GIST, _LISTED_TEXT = 140, 2000  # characters
_LISTED_COLUMNS = 6


class Reader:
    """Rows go by position, and are shown by id."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def shown(self, rows: Sequence[int], result: Result | None) -> Json:
        """One row or two, with their cells whole. A pair's columns are always in the same order."""
        records, positions = self._records, np.array(rows)
        clusters = result.fitted_labels[positions].tolist() if result else []
        names = records.telling(_marked(result, clusters))
        cells = records.cells(positions, records.in_order(names) if len(rows) == 2 else names)
        differing = records.differences(positions, [*cells]) if len(rows) == 2 else []
        columns = [
            {"name": name, "cells": own, "is_text": name in records.texts, "differs": name in differing}
            for name, own in cells.items()
        ]
        return {"rows": rows, "ids": records.ids(positions), "clusters": clusters, "columns": columns}

    def gists(self, rows: np.ndarray) -> list[Json]:
        """Rows by their ids, with the start of any text."""
        records = self._records
        texts = next(iter(records.cells(rows, records.texts[:1]).values()), [""] * len(rows))
        named = zip(rows.tolist(), records.ids(rows), texts, strict=True)
        return [{"row": row, "id": name, "text": text[:_GIST]} for row, name, text in named]

    def members(self, result: Result, cluster: int, page: int, *, is_doubtful_first: bool) -> Json:
        """A page of a cluster's rows, from those nearest its centre or from the least certain."""
        rows = np.flatnonzero(result.fitted_labels == cluster)
        X = self._records.views.main[rows]
        distances = ((X - X.mean(axis=0)) ** 2).sum(axis=1)
        distances[np.isin(rows, self._records.views.blank)] = np.inf
        keys = (-distances, result.fitted_certainty[rows]) if is_doubtful_first else (distances,)
        return self._page(rows[np.lexsort(keys)], page, result)

    def search(self, words: str, page: int, result: Result | None) -> tuple[Json, np.ndarray]:
        """A page of the rows that have the words or whose cluster's name has them, and all such rows."""
        found, columns = self._records.search(words)
        names = result.name_texts if result else {}
        clusters = [cluster for cluster, name in names.items() if words.casefold() in name.casefold()]
        if result and clusters:
            found = np.append(
                found, np.setdiff1d(np.flatnonzero(np.isin(result.fitted_labels, clusters)), found)
            )
        return self._page(found, page, result, columns) | {"clusters": clusters}, found

    def _page(self, rows: np.ndarray, page: int, result: Result | None, first: Sequence[str] = ()) -> Json:
        page = max(0, min(page, (len(rows) - 1) // PAGE_ROWS))
        records, listed = self._records, rows[page * PAGE_ROWS : (page + 1) * PAGE_ROWS]
        clusters = result.fitted_labels[listed].tolist() if result else [None] * len(listed)
        marked = _marked(result, clusters)
        columns = [*dict.fromkeys([*first, *records.telling(marked, _LISTED_COLUMNS)])]
        cells = records.cells(listed, columns)
        lines = [
            {
                "row": row,
                "id": name,
                "cluster": cluster,
                "cells": [cells[each][i][:_LISTED_TEXT] for each in columns],
            }
            for i, (row, name, cluster) in enumerate(
                zip(listed.tolist(), records.ids(listed), clusters, strict=True)
            )
        ]
        headings = [{"name": name, "is_text": name in records.texts} for name in columns]
        return {"count": len(rows), "page": page, "size": PAGE_ROWS, "columns": headings, "lines": lines}


def _marked(result: Result | None, clusters: Sequence[int | None]) -> list[str]:
    """The columns that mark those clusters, and so make their names: each one's first, then the second."""
    cards = [card for card in (result.sample_cards if result else ()) if card.cluster in clusters]
    marks = sorted(
        ((rank, mark.column) for card in cards for rank, mark in enumerate(card.marks)),
        key=lambda each: each[0],
    )
    return [*dict.fromkeys(column for _, column in marks)]
