"""What the grid runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from dcluster.aliases import TableRows


@dataclass(frozen=True)
class Failure:
    """Why a step gave no result. `status` is failed, crashed, timeout or skipped."""

    status: str
    message: str
    seconds: float | None = None

    def __str__(self) -> str:
        return f"{self.status}: {self.message}"

    @property
    def row(self) -> dict[str, Any]:
        """The columns that stand for it in place of a value."""
        return {"status": self.status, "reason": str(self)}


@dataclass(frozen=True, kw_only=True)
class Unit(ABC):
    """Steps that share their preparation, such as the cuts of one tree.

    `prepare` and `step` run in a process that can be killed. If a step fails, that step alone does.
    If `prepare` fails, every step inherits the failure.

    Attributes:
        data: The name of the shared input that `prepare` receives, if it needs one.
        seconds: A rough cost of the whole unit, by which partitions are balanced.
        memory: The bytes that it surely needs. It is skipped on a worker that has fewer.
        timeout: The seconds allowed for `prepare`, and for each step.
        nbytes: The size of any arrays that the unit itself carries.
    """

    data: str | None = None
    seconds: float = 0.0
    memory: float = 0.0
    timeout: float = float("inf")
    nbytes: int = 0

    @property
    def steps(self) -> int:
        return 1

    def prepare(self, data: Any) -> Any:
        """What the steps share."""
        return data

    @abstractmethod
    def step(self, prepared: Any, index: int) -> TableRows:
        """The results of one step."""

    @abstractmethod
    def failed(self, index: int, failure: Failure) -> TableRows:
        """The rows that account for a step that gave none. It runs on the client."""


def too_large(memory: float, limit: float) -> Failure | None:
    """The reason to skip work that needs `memory` bytes where there are `limit`, if there is one."""
    if memory <= limit:
        return None
    return Failure("skipped", f"needs an estimated {in_gib(memory)} of memory; a worker has {in_gib(limit)}")


def in_gib(size: float) -> str:
    return f"{size / 2**30:,.2f} GiB"
