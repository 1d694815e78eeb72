"""Made-up tables of the shape that a job leaves, for analyses and report sections to read."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.store.tables import TABLES


class Stored:
    """The grid's tables in DuckDB under their declared schemas, as `Results` offers them."""

    finished = False

    def __init__(self, frames):
        self.connection, self.tables = duckdb.connect(), []
        self.register(TABLES, frames)

    def register(self, schemas, frames):
        for name, schema in schemas.items():
            frame = frames.get(name, pd.DataFrame())
            columns = [
                pa.array(frame[f.name], f.type, from_pandas=True)
                if f.name in frame
                else pa.nulls(len(frame), f.type)
                for f in schema
            ]
            self.connection.from_arrow(pa.table(columns, schema=schema)).create(name)
            self.tables.append(name)

    def analyse(self, analysis):
        made = analysis.compute(self, 0)
        self.made = {name: rows[analysis.schemas[name].names] for name, rows in made.items() if len(rows)}
        self.register(analysis.schemas, self.made)
        self.findings = analysis.summarize(self)
        return self

    def query(self, sql, params=None):
        return pa.table(self.connection.sql(sql, params=params)).to_pandas()

    def table(self, name):
        return self.query(f"from {name}")


def product(**axes):
    return pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)


def study(
    n_datasets=3, plain=("a", "b"), constrained=("c",), settings=2, sizes=(10, 40), wrong=(0.0, 0.2), draws=2
):
    """A job that holds rows out. Later methods are better, and more so with more constraints.

    On all rows every fit with constraints scores 1, so any leak from there shows.
    """
    rng = np.random.default_rng(0)
    names = [f"d{at:02}" for at in range(n_datasets)]
    datasets = pd.DataFrame({"dataset": names, "data_hash": names, "n_classes": 3, "n_noise": 0})
    sets = product(dataset=names, size=sizes, wrong=wrong, draw=range(draws))
    sets = sets.assign(source="random", shared=True, n_constraints=sets["size"])
    sets["constraint_set"] = np.tile(3 * rng.permutation(len(sets) // n_datasets), n_datasets)
    params = [f'{{"x": {at}}}' for at in range(settings)]
    free = product(dataset=names, label=plain, params=params, repeat=range(2))
    aided = pd.DataFrame({"label": list(constrained), "params": "{}", "repeat": 0}).merge(sets, how="cross")
    fits = pd.concat([free, aided], ignore_index=True)
    fits = fits.assign(fit_id=[f"f{at}" for at in fits.index], view="raw", role="algorithm", algorithm="em")
    fits = fits.assign(status="ok", label_free=True, changed=[["x"]] * len(fits))
    skill = {label: at / len((*plain, *constrained)) for at, label in enumerate((*plain, *constrained))}
    ease = dict(zip(names, rng.uniform(0, 0.2, n_datasets), strict=True))
    quality = 0.1 + 0.3 * fits.label.map(skill) + fits.dataset.map(ease) + rng.normal(0, 0.04, len(fits))
    quality += (0.05 * np.log(fits["size"] / 10) - 0.4 * fits.wrong).fillna(0)
    fits["ari"] = fits["nmi"] = quality.where(fits.constraint_set.isna(), 1.0)

    fits["quality"] = quality
    runs = fits[fits.constraint_set.isna()][["fit_id", "dataset", "quality"]].merge(sets)
    runs["quality"] += (
        0.01 * runs.draw + runs["size"] / 1e5
    )  # sets of one size and draw hold out the same rows
    runs = pd.concat([runs, fits.dropna(subset="constraint_set")])[["fit_id", "constraint_set", "quality"]]
    held = pd.concat(
        [runs.assign(name=name, value=runs.quality * scale) for name, scale in (("ari", 1), ("nmi", 0.9))]
    )
    agreement = runs.quality + rng.normal(0, 0.05, len(runs))
    return {
        "datasets": datasets,
        "constraint_sets": sets,
        "fits": fits,
        "held_out": sets.assign(row=0, truth=0),
        "held_out_scores": held.reset_index(drop=True),
        "constraint_scores": runs.assign(agreement=agreement, satisfied=(1e6 * agreement).round()),
    }
