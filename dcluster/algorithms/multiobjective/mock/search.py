"""The compiled inner loop: decoding, the two objectives, variation, and PESA-II."""

from typing import NamedTuple

import numpy as np

from dcluster.jit import kernel

CHILDREN = 10
CROSSOVER = 0.7
GRID = 10


class Problem(NamedTuple):
    """A dataset as the search sees it: nodes, each with one gene that links it to another node.

    A node is a row, or under the reduced encoding a piece of the spanning tree whose links are fixed.
    A genome holds one allele per node, which is a column of `targets`.
    """

    targets: np.ndarray  # (nodes, alleles): where each allele links to; the last one is the tree's link
    rates: np.ndarray  # (nodes, alleles): the chance that a gene with this allele mutates
    centres: np.ndarray  # (nodes, features)
    sizes: np.ndarray  # (nodes,): rows in each
    pairs: np.ndarray  # (pairs, 2): nodes that hold neighbours of each other
    penalties: np.ndarray  # (pairs,): what parting them adds to the connectivity
    squared: bool  # whether the first objective is the variance rather than the deviation
    inner_error: float  # the squared error inside the nodes, which no genome changes


@kernel()
def decode(targets: np.ndarray, genome: np.ndarray, labels: np.ndarray) -> int:
    """Write the connected components of the links into `labels`, and return their number."""
    unseen, on_path, count = -1, -2, 0
    for node in range(len(genome)):
        labels[node] = unseen
    for start in range(len(genome)):
        node = start
        while labels[node] == unseen:
            labels[node] = on_path
            node = targets[node, genome[node]]
        label = labels[node]
        if label == on_path:  # the walk has met itself, and each component has exactly one cycle
            label = count
            count += 1
        node = start
        while labels[node] == on_path:
            labels[node] = label
            node = targets[node, genome[node]]
    return count


@kernel(fastmath={"reassoc"})
def evaluate(problem: Problem, labels: np.ndarray, count: int) -> tuple[float, float]:
    """The deviation (or variance) and the connectivity of a partition of the nodes into `count` clusters."""
    centres, sizes, pairs = problem.centres, problem.sizes, problem.pairs
    features = centres.shape[1]
    means, rows = np.zeros((count, features)), np.zeros(count)
    for node in range(len(labels)):
        label, size = np.uint32(labels[node]), sizes[node]
        rows[label] += size
        for f in range(features):
            means[label, f] += size * centres[node, f]
    for cluster in range(count):
        for f in range(features):
            means[cluster, f] /= rows[cluster]
    spread = 0.0
    for node in range(len(labels)):
        label, square = np.uint32(labels[node]), 0.0
        for f in range(features):
            square += (centres[node, f] - means[label, f]) ** 2
        spread += sizes[node] * square if problem.squared else np.sqrt(square)
    if problem.squared:
        spread = (problem.inner_error + spread) / rows.sum()
    connectivity = 0.0
    for pair in range(len(pairs)):
        if labels[pairs[pair, 0]] != labels[pairs[pair, 1]]:
            connectivity += problem.penalties[pair]
    return spread, connectivity


@kernel()
def cross(child: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> None:
    """Uniform crossover: each gene of `child` is replaced by that of `other` with probability 1/2."""
    bits = left = 0
    for gene in range(len(child)):
        if child[gene] != other[gene]:
            if left == 0:
                bits, left = int(rng.random() * 2.0**52), 52
            child[gene] = other[gene] if bits & 1 else child[gene]
            bits, left = bits >> 1, left - 1


def mutation_hazard(rates: np.ndarray) -> np.ndarray:
    """The running sum of -ln(1 - p), with p the highest rate of each gene."""
    return np.cumsum(-np.log1p(-rates.max(axis=1)))


@kernel()
def mutate(child: np.ndarray, rates: np.ndarray, hazard: np.ndarray, rng: np.random.Generator) -> None:
    """Give each gene, with the probability in `rates`, a random allele other than the tree's link.

    A child has about one mutation, so instead of drawing a number per gene this jumps along `hazard` to
    the genes that would mutate at their highest rate, and thins those out.
    """
    reached = 0.0
    while True:
        gene = np.searchsorted(hazard, reached - np.log1p(-rng.random()), side="right")
        if gene == len(child):
            return
        reached = hazard[gene]
        if rng.random() * rates[gene].max() < rates[gene, child[gene]]:
            child[gene] = int(rng.random() * (rates.shape[1] - 1))


@kernel()
def _grid_cells(objectives: np.ndarray, size: int, cells: np.ndarray, crowd: np.ndarray) -> None:
    """Lay the grid over the first `size` solutions: the cell of each, and the number in each cell."""
    for member in range(size):
        cells[member] = 0
    for axis in range(2):
        low, high = objectives[:size, axis].min(), objectives[:size, axis].max()
        for member in range(size):
            step = int((objectives[member, axis] - low) / (high - low) * GRID) if high > low else 0
            cells[member] = cells[member] * GRID + min(step, GRID - 1)
    for cell in range(len(crowd)):
        crowd[cell] = 0
    for member in range(size):
        crowd[cells[member]] += 1


@kernel()
def _draw_member(cell: int, cells: np.ndarray, crowd: np.ndarray, rng: np.random.Generator) -> int:
    """A random member of a cell."""
    member, skip = -1, int(rng.random() * crowd[cell])
    while skip >= 0:
        member += 1
        skip -= cells[member] == cell
    return member


@kernel()
def _draw_parent(cells: np.ndarray, crowd: np.ndarray, rng: np.random.Generator) -> int:
    """A random member of a random occupied cell."""
    while True:
        cell = int(rng.random() * len(crowd))
        if crowd[cell]:
            return _draw_member(cell, cells, crowd, rng)


@kernel()
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):  # Numba's slice assignment is far slower, to run and to compile
        target[i] = source[i]


@kernel()
def pesa2(
    problem: Problem,
    hazard: np.ndarray,
    initial: np.ndarray,
    generations: int,
    capacity: int,
    max_clusters: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Evolve an archive of non-dominated genomes. Returns them and (spread, connectivity, clusters) of each.

    At least one of the `initial` genomes must have no more than `max_clusters` clusters.
    """
    nodes = initial.shape[1]
    genomes, values = np.zeros((capacity + 1, nodes), np.uint8), np.zeros((capacity + 1, 3))
    cells, crowd = np.zeros(capacity + 1, np.int64), np.zeros(GRID * GRID, np.int64)
    children, labels = np.zeros((CHILDREN, nodes), np.uint8), np.zeros(nodes, np.int32)
    size = np.int64(0)
    for generation in range(generations + 1):
        if generation:
            _grid_cells(values, size, cells, crowd)
            for c in range(CHILDREN):
                _copy(genomes[_draw_parent(cells, crowd, rng)], children[c])
                if rng.random() < CROSSOVER:
                    cross(children[c], genomes[_draw_parent(cells, crowd, rng)], rng)
                mutate(children[c], problem.rates, hazard, rng)
        brood = children if generation else initial
        for c in range(len(brood)):
            count = decode(problem.targets, brood[c], labels)
            if count > max_clusters:
                continue
            spread, connectivity = evaluate(problem, labels, count)
            member = 0
            while member < size and (values[member, 0] > spread or values[member, 1] > connectivity):
                member += 1
            if member < size:  # that member dominates or equals the child
                continue
            for member in range(size - 1, -1, -1):
                if values[member, 0] >= spread and values[member, 1] >= connectivity:
                    size -= 1
                    _copy(genomes[size], genomes[member])
                    _copy(values[size], values[member])
            slot = size
            values[slot, 0], values[slot, 1], values[slot, 2] = spread, connectivity, count
            if size < capacity:
                size += 1
            else:
                _grid_cells(values, size + 1, cells, crowd)
                crowd[cells[size]] -= 1
                if crowd[cells[size]] == crowd.max():
                    continue
                slot = _draw_member(crowd.argmax(), cells, crowd, rng)
                _copy(values[size], values[slot])
            _copy(brood[c], genomes[slot])
    return genomes[:size], values[:size]
