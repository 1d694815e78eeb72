"""How far the rating and the constraints are trusted, for each kind of data."""

from typing import NamedTuple

from dcluster.selection.views.geometry import Kind


class Temper(NamedTuple):
    """The constants of the posterior.

    Attributes:
        prior_scale: So much more rating makes a candidate e times as likely beforehand.
        temperature: Divides the log evidence, so that several good candidates share the vote.
        conviction: The log odds that a learned candidate loses for each unit of rating that it gives up.
        minds_scale: Whether the number of must-links counts as evidence of how finely to cut.
    """

    prior_scale: float = 0.25
    temperature: float = 3.0
    conviction: float = 10.0
    minds_scale: bool = False


TEMPERS: dict[Kind, Temper] = {
    "numbers": Temper(),
    "distances": Temper(),
    # Learners have many indicators to overfit, and averaging more of them pays.
    "mixed": Temper(temperature=5.0),
    # Candidates are good at many scales and their ratings lie close together. The scale is what is in doubt.
    "vectors": Temper(prior_scale=0.08, conviction=3.0, minds_scale=True),
}
