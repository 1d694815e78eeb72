"""How an index says that it has no value."""

NO_SPREAD = "the rows of every cluster are equal"
NEEDS_DENSE = "it would need a dense copy of the sparse rows"


class Undefined(ArithmeticError):
    """The index has no value for this partition. The message is the reason, and is stored."""


def ratio(numerator: float, denominator: float, reason: str) -> float:
    """A quotient that is undefined, for the given reason, where the denominator is 0."""
    if denominator == 0:
        raise Undefined(reason)
    return numerator / denominator
