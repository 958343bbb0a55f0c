"""How a job is divided among processes and machines. None of it changes the dataset."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ...core.errors import InputError
from ...core.task import SceneTask

MAX_WORKERS = 256
MAX_SHARDS = 10_000
MAX_PATIENCE_S = 1_000_000


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
        if not match or not int(match[1]) < int(match[2]) <= MAX_SHARDS:
            raise InputError(
                f"The shard must be I/N, with I from 0 to N - 1 and N at most {MAX_SHARDS:,}, not '{text[:80]}'."
            )
        return cls(int(match[1]), int(match[2]))

    def tasks_of(self, tasks: Iterable[SceneTask]) -> list[SceneTask]:
        """Each round starts one shard further on, or procedures that take turns would each land on one shard."""
        return [task for task in tasks if sum(divmod(task.index, self.count)) % self.count == self.index]


@dataclass(frozen=True)
class Parallelism:
    """`workers` is for this machine or for each Dask worker. What is None is chosen to suit the machine and the job."""

    workers: int | None = None
    shard: Shard = Shard()
    scheduler: str | None = None
    patience_s: float | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise InputError(f"The number of workers must be from 1 to {MAX_WORKERS}.")
        if self.patience_s is not None and not 1 <= self.patience_s <= MAX_PATIENCE_S:
            raise InputError(f"The patience must be from 1 to {MAX_PATIENCE_S:,} seconds.")
        if self.scheduler is not None and not self.scheduler.strip():
            raise InputError("The scheduler's address is empty. It looks like tcp://HOST:8786.")
