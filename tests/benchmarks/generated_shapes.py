"""Random scenes of shapes with generated labels: training and test data for judging without labels."""

import numpy as np
from scipy.spatial import KDTree


def blob(random, n):
    return random.normal(size=(n, 2)) * [0.45, 0.45 * random.choice([1, random.uniform(0.2, 1)])]


def disc(random, n):
    return polar(np.sqrt(random.random(n)), random.uniform(0, 2 * np.pi, n)) * [1, random.uniform(0.4, 1)]


def box(random, n):
    return random.uniform(-1, 1, (n, 2)) * [1, random.choice([1, random.uniform(0.1, 1)])]


def arc(random, n, angle=None):
    angles = along(random, n) * (angle or random.uniform(2, 5))
    return polar(1.5, angles) + random.normal(size=(n, 2)) * random.uniform(0.02, 0.14)


def ring(random, n):
    return arc(random, n, 2 * np.pi)


def wave(random, n):
    x = 4 * along(random, n) - 2
    curve = np.c_[x, random.uniform(0, 0.6) * np.sin(random.uniform(1, 3) * x)]
    return curve + random.normal(size=(n, 2)) * random.uniform(0.02, 0.12)


def along(random, n):
    return random.random(n) if random.random() < 0.6 else np.linspace(0, 1, n)


def polar(radius, angle):
    return np.c_[radius * np.cos(angle), radius * np.sin(angle)]


def turn(random, features=2):
    return np.linalg.qr(random.normal(size=(features, features)))[0]


def spaced(random, k, features, gap):
    """Centres that are at least `gap` apart, and not much more."""
    centres, reach = [np.zeros(features)], 1.0
    while len(centres) < k:
        centre, reach = random.uniform(-reach, reach, features), reach * (1 + 0.05 / (4 + k))
        if np.linalg.norm(centres - centre, axis=1).min() > gap:
            centres.append(centre)
    return np.array(centres)


def mixed(random, n):
    """Shapes of any kind, each dropped near the others but not on them."""
    shapes, k = [blob, blob, disc, box, arc, ring, wave], random.integers(2, 10)
    parts, gap = [], random.uniform(0.08, 0.5)
    for size in sizes(random, n, k):
        part = (
            shapes[random.integers(len(shapes))](random, size)
            * random.uniform(0.6, 1.4)
            * np.sqrt(size * k / n)
        )
        part = part @ turn(random)
        reach, shift = 0.1, np.zeros(2)
        tree = KDTree(np.vstack(parts)) if parts else None
        while tree and np.quantile(tree.query(part + shift)[0], 0.01) < gap:
            reach *= 1.05
            shift = random.normal(size=2) * reach
        parts.append(part + shift)
    return parts


def gaussians(random, n):
    """From touching to far apart, mostly in two dimensions."""
    k, features = int(np.exp(random.uniform(np.log(2), np.log(26)))), random.choice([2, 2, 2, 3, 5, 10])
    centres = spaced(random, k, features, random.uniform(3.3, 7))
    unevenness = random.uniform(0, 0.6)
    return [
        centre + random.normal(size=(size, features)) * (1 - unevenness * random.random(features))
        for centre, size in zip(centres, sizes(random, n, k), strict=True)
    ]


def nested(random, n):
    """Shells around a core or around nothing, in two or three dimensions."""
    features, width, core = random.choice([2, 2, 3]), random.uniform(0.03, 0.14), random.integers(2)
    parts = []
    for at, size in enumerate(np.sort(sizes(random, n, random.integers(2, 5)))):
        directions = random.normal(size=(size, features))
        radii = at + 1 - core + random.normal(size=(size, 1)) * (2 * width if core and at == 0 else width)
        parts.append(radii * directions / np.linalg.norm(directions, axis=1, keepdims=True))
    return parts


def spirals(random, n):
    k, turns, blur = random.integers(2, 5), random.uniform(0.5, 1.6), random.uniform(0.01, 0.09)
    places = [np.sqrt(0.04 + along(random, n // k)) for _ in range(k)]
    arms = [polar(t, 2 * np.pi * (turns * t + arm / k)) for arm, t in enumerate(places)]
    return [arm + random.normal(size=arm.shape) * blur / (k * turns) for arm in arms]


def crowd(random, n):
    """Many Gaussians, which may overlap a good deal."""
    k = random.integers(10, max(11, min(50, n // 35)))
    flatness = random.choice([0, 0.6])
    return [
        centre + random.normal(size=(size, 2)) * [1, 1 - flatness * random.random()] @ turn(random)
        for centre, size in zip(
            spaced(random, k, 2, random.uniform(2.6, 5)), random.multinomial(n, [1 / k] * k), strict=True
        )
    ]


def few(random, n):
    """Two to five Gaussians of any form, which may touch or cross."""
    k, features = random.integers(2, 6), random.choice([2, 2, 3])
    centres = spaced(random, k, features, random.uniform(2.8, 6))
    spreads = [np.exp(random.normal(size=features) * random.choice([0.1, 0.5])) for _ in range(k)]
    return [
        centre + random.normal(size=(size, features)) * spread / spread.mean() @ turn(random, features)
        for centre, spread, size in zip(centres, spreads, sizes(random, n, k), strict=True)
    ]


def groups(random, n):
    """Groups of clusters, far from each other, each with a density of its own."""
    parts, count = [], random.integers(2, 4)
    for place, size in zip(spaced(random, count, 2, 24), sizes(random, n, count), strict=True):
        k, scale = random.integers(1, 6), random.uniform(0.3, 1.3)
        centres = spaced(random, k, 2, random.uniform(4.5, 8))
        parts += [place + scale * (c + random.normal(size=(max(size // k, 10), 2))) for c in centres]
    return parts


def stripes(random, n):
    """Long clusters side by side, straight or bent."""
    k, length, width = random.integers(2, 7), random.uniform(2, 12), random.uniform(0.03, 0.2)
    bend, pace, is_even = (
        random.choice([0, random.uniform(0.3, 1.5)]),
        random.uniform(2, 9),
        random.integers(2),
    )
    parts = []
    for at, size in enumerate(sizes(random, n, k)):
        t = along(random, size) if is_even else random.normal(0.5, 0.2, size)
        across = random.uniform(-1.9, 1.9, size) if is_even else random.normal(size=size)
        parts.append(np.c_[length * t, at + bend * np.sin(pace * t) + width * across])
    return parts


def tiles(random, n):
    """Flat or peaked clusters on a grid, nearly touching."""
    rows, columns, fill = random.integers(1, 5), random.integers(2, 5), random.uniform(0.7, 0.95)
    size, kind = max(n // (rows * columns), 25), random.integers(3)

    def tile():
        square = random.uniform(-1, 1, (size, 2))
        if kind == 0:
            return square * min(fill, 1 - 2.5 / np.sqrt(size))
        if kind == 1:
            return square @ [[0.5, 0.5], [-0.5, 0.5]] * (fill + 0.1)
        return random.normal(size=(size, 2)) * fill**2 * 0.6

    return [2 * np.array(place) + tile() for place in np.ndindex(rows, columns)]


def hooked(random, n):
    """A chain of half moons in the plane, or of rings in space."""
    k, blur, in_space = random.integers(2, 5), random.uniform(0.03, 0.13), random.random() < 0.3
    parts = []
    for at, size in enumerate(sizes(random, n, k)):
        x, y = polar(1, along(random, size) * np.pi * (1 + in_space)).T
        if in_space:
            part = np.c_[x + 1.4 * at, y * (at % 2), y * (1 - at % 2)]
        else:
            part = np.c_[x + 1.25 * at, (y - 0.25) * (-1) ** at]
        parts.append(part + random.normal(size=part.shape) * blur)
    return parts


def enclosed(random, n):
    """Compact clusters inside an outline, or inside a thin cloud."""
    k = random.integers(1, 5)
    outer, *inner = sizes(random, n, k + 1)
    centres = spaced(random, k, 2, random.uniform(2.4, 4))
    parts = [
        centre + (blob, disc)[random.integers(2)](random, size) @ turn(random)
        for centre, size in zip(centres - centres.mean(axis=0), inner, strict=True)
    ]
    radius = np.linalg.norm(np.vstack(parts), axis=1).max() * random.uniform(1.2, 2)
    if random.random() < 0.7:
        return [*parts, arc(random, outer, random.choice([2 * np.pi, random.uniform(3, 6)])) * radius / 1.5]
    cloud = polar(1.5 * radius * np.sqrt(random.random(outer)), random.uniform(0, 2 * np.pi, outer))
    return [*parts, cloud[KDTree(np.vstack(parts)).query(cloud)[0] > 0.25]]


def table(random, n):
    """Clusters in a few hidden factors, seen through many skewed columns of any scale, some irrelevant."""
    k, factors, features = random.integers(2, 9), random.integers(2, 7), random.integers(4, 25)
    centres = spaced(random, k, factors, random.uniform(3, 7))
    loadings = random.normal(size=(factors, features)) * (random.random(features) < 0.85) / np.sqrt(factors)
    blur, skew = random.uniform(0.2, 1), random.choice([0.01, 0.01, 0.25], features)
    scale = np.exp(random.normal(size=features) * random.choice([0, 2]))
    parts = []
    for centre, size in zip(centres, sizes(random, n, k), strict=True):
        hidden = centre + random.normal(size=(size, factors)) * random.uniform(0.5, 1.2, factors)
        seen = hidden @ loadings + blur * random.normal(size=(size, features))
        parts.append(scale * np.expm1(skew * seen) / skew)
    return parts


def sizes(random, n, k):
    shares = np.exp(random.normal(size=k) * random.choice([0, 0.3, 0.7]))
    return np.maximum(n * shares / shares.sum(), 15).astype(int)


KINDS = [
    *(mixed, gaussians, nested, crowd, mixed, few, stripes, groups, table),
    *(mixed, gaussians, spirals, tiles, mixed, few, hooked, enclosed, table),
]


def scene(seed):
    """Rows and their classes. A quarter of the scenes have background noise or outliers, labelled -1."""
    random, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    fewest = {crowd: 1000, gaussians: 200, few: 60, groups: 100, table: 100}.get(kind, 300)
    parts = kind(random, int(np.exp(random.uniform(np.log(fewest), np.log(2000)))))
    X, y = np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    if random.random() < 0.3 and kind is not table:
        X = X @ turn(random, X.shape[1])
    n_noise = int(len(X) * random.uniform(0.005, 0.12)) if random.random() < 0.25 else 0
    margin = np.ptp(X, axis=0) * random.choice([0, 0, 0.3])
    noise = random.uniform(X.min(axis=0) - margin, X.max(axis=0) + margin, (n_noise, X.shape[1]))
    order = random.permutation(len(X) + n_noise)
    return np.vstack([X, noise])[order], np.r_[y, np.full(n_noise, -1)][order]
