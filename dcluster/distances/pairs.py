"""How closely constraints coincide, added up over pairs of constraints with no table of those pairs.

Two points score s(x, y) = max(0, 1 - d(x, y) / max(radius(x), radius(y))), and 1 if they coincide.
"""

from math import fsum
from typing import NamedTuple

import numpy as np

from dcluster.distances.exact import squared_distances, squared_limits
from dcluster.distances.lanes import WIDTH, Lanes, load, lowest_bit, padded, spread, store
from dcluster.distances.rows import map_work
from dcluster.distances.tree import box_gaps, boxes_of, build_tree
from dcluster.jit import inline, kernel
from dcluster.parallel import spans

BLOCK = 64  # constraints
_SORTED_BLOCKS = 16  # With fewer, sorting costs more than skipping saves.
_TASK_BLOCKS = 8


class LinkScores(NamedTuple):
    must: float  # must-links alone, and with each other
    cannot: float  # cannot-links alone, and with must-links
    n_scoring: int  # the constraints that are part of a score above 0


class _Links(NamedTuple):
    heads: np.ndarray  # padded
    tails: np.ndarray
    radii: np.ndarray  # padded: head, tail
    blocks: np.ndarray  # (start, stop), those of must-links first
    boxes: np.ndarray  # (head or tail, block, corner, feature)
    reach: np.ndarray  # (head or tail, block): the largest radius
    squared: bool


def link_scores(
    points: np.ndarray,
    radii: np.ndarray,
    must_link: np.ndarray,
    cannot_link: np.ndarray,
    *,
    squared: bool = False,
) -> LinkScores:
    """The sums that CBO is made of. The constraints are (m, 2) positions in `points` and `radii`.

    With `squared`, scores compare the squares of distances and radii, as cosine distance does on unit rows.
    """
    n_must = len(must_link)
    ends = np.concatenate([_arrange(points, must_link), _arrange(points, cannot_link)])
    if len(ends) == 0:
        return LinkScores(0.0, 0.0, 0)
    must_blocks = spans(n_must, BLOCK)
    blocks = np.array(must_blocks + [(n_must + a, n_must + b) for a, b in spans(len(cannot_link), BLOCK)])
    heads, tails = points[ends[:, 0]], points[ends[:, 1]]
    boxes = np.array([boxes_of(heads, blocks), boxes_of(tails, blocks)])
    reach = np.maximum.reduceat(radii[ends], blocks[:, 0]).T
    links = _Links(padded(heads), padded(tails), padded(radii[ends]), blocks, boxes, reach, squared)

    singles = _score_singles(links, len(ends))
    scoring, must, cannot = singles > 0, [fsum(singles[:n_must])], [fsum(singles[n_must:])]
    tasks, pairs = spans(len(must_blocks), _TASK_BLOCKS), 4 * n_must * len(ends)
    for sums, flags in map_work(_score_blocks, tasks, links, pairs=pairs, label="Scoring pairs"):
        must.append(fsum(sums[: len(must_blocks)]))
        cannot.append(fsum(sums[len(must_blocks) :]))
        scoring |= np.unpackbits(flags, count=len(ends)).view(bool)
    return LinkScores(fsum(must), fsum(cannot), int(scoring.sum()))


def _arrange(points: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The constraints pointing one way, and in an order that puts like ones in the same block."""
    if len(ends) < _SORTED_BLOCKS * BLOCK:
        return ends
    along = points[ends, np.ptp(points[ends.ravel()], axis=0).argmax()]
    ends = np.where(along[:, :1] <= along[:, 1:], ends, ends[:, ::-1])
    return ends[build_tree(points[ends].reshape(len(ends), -1)).order]


def _score_blocks(task: tuple[int, int], links: _Links) -> tuple[np.ndarray, np.ndarray]:
    """Each block's sum against some blocks of must-links, and a bit for each constraint that scored."""
    sums, scoring = np.zeros(len(links.blocks)), np.zeros(links.blocks[-1, 1], bool)
    for block in range(*task):
        (head_head, head_tail), (tail_head, tail_tail) = (
            [
                box_gaps(links.boxes[mine, block], links.boxes[theirs, block:])
                <= np.maximum(links.reach[mine, block], links.reach[theirs, block:])
                for theirs in (0, 1)
            ]
            for mine in (0, 1)
        )
        others = block + np.flatnonzero((head_head & tail_tail) | (head_tail & tail_head))
        _score_pairs(links, block, others, sums, scoring)
    return sums, np.packbits(scoring)


@kernel()
def _score_singles(links: _Links, count: int) -> np.ndarray:
    scores, sums, radii, squared = np.empty(count), np.empty(WIDTH), links.radii, links.squared
    for i in range(count):
        store(sums, (0,), squared_distances(links.heads, i, links.tails, i))
        scores[i] = _similarity(_length(sums[0], squared), radii[0, i], radii[1, i], squared)
    return scores


@kernel()
def _score_pairs(
    links: _Links, block: int, others: np.ndarray, sums: np.ndarray, scoring: np.ndarray
) -> None:
    """Score each constraint (a, b) of a block with each later constraint (c, e) of the other blocks."""
    heads, tails, radii, blocks, _, _, squared = links
    squares = np.empty((4, WIDTH))
    for other in others:
        total, stop = 0.0, blocks[other, 1]
        for i in range(blocks[block, 0], blocks[block, 1]):
            ra, rb = spread(radii, (0, i)), spread(radii, (1, i))
            for start in range(max(blocks[other, 0], i + 1), stop, WIDTH):
                rc, re = load(radii, (0, start)), load(radii, (1, start))
                ac, ae = squared_distances(heads, start, heads, i), squared_distances(tails, start, heads, i)
                straight, crossed = _within(ac, max(ra, rc)), _within(ae, max(ra, re))
                if not straight | crossed:
                    continue
                be, bc = squared_distances(tails, start, tails, i), squared_distances(heads, start, tails, i)
                near = (straight & _within(be, max(rb, re))) | (crossed & _within(bc, max(rb, rc)))
                near &= (1 << min(WIDTH, stop - start)) - 1
                store(squares, (0, 0), ac)
                store(squares, (1, 0), be)
                store(squares, (2, 0), ae)
                store(squares, (3, 0), bc)
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    score = _pair_score(squares, lane, radii, i, start + lane, squared)
                    if score > 0:
                        total += score
                        scoring[i] = scoring[start + lane] = True
        sums[other] += total


@inline
def _within(squares: Lanes, radii: Lanes) -> int:
    return squares < squared_limits(radii * radii)


@inline
def _pair_score(squares: np.ndarray, lane: int, radii: np.ndarray, i: int, j: int, squared: bool) -> float:
    """The product of two similarities, with the ends matched the shorter way. A tie takes the larger."""
    ac, be = _length(squares[0, lane], squared), _length(squares[1, lane], squared)
    ae, bc = _length(squares[2, lane], squared), _length(squares[3, lane], squared)
    ra, rb, rc, re, score = radii[0, i], radii[1, i], radii[0, j], radii[1, j], 0.0
    if ac + be <= ae + bc:
        score = _similarity(ac, ra, rc, squared) * _similarity(be, rb, re, squared)
    if ae + bc <= ac + be:
        score = max(score, _similarity(ae, ra, re, squared) * _similarity(bc, rb, rc, squared))
    return score


@inline
def _length(square: float, squared: bool) -> float:
    """The root is squared again, as a radius is, so that a row at the radius scores exactly 0."""
    root = np.sqrt(square)
    return root * root if squared else root


@inline
def _similarity(distance: float, radius: float, other_radius: float, squared: bool) -> float:
    reach = max(radius, other_radius)
    reach = reach * reach if squared else reach
    if distance < reach:
        return 1.0 - distance / reach
    return 1.0 if distance == 0.0 else 0.0
