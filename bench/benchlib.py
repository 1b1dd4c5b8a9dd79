"""What the benchmarks share: interleaved slices, medians with their spread, and rows of the Markdown table."""

import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Dict, Iterable, List, Mapping, Optional, Sequence

HEADING = "| measure | ours | peers | ratio | target | met? |\n|---|---|---|---|---|---|"


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    size = abs(value)
    return f"{value:,.{0 if size >= 99.95 else 1 if size >= 9.995 else 2}f}"


@dataclass(frozen=True)
class Figure:
    """A median, and the quartiles on each side of it."""

    median: float
    low: float
    high: float

    @staticmethod
    def of(samples: Iterable[float]) -> "Figure":
        values = list(samples)
        if len(values) == 1:
            return Figure(values[0], values[0], values[0])
        low, median, high = statistics.quantiles(values, n=4, method="inclusive")
        return Figure(median, low, high)

    def text(self, unit: str) -> str:
        return f"{number(self.median)} {unit} ({number(self.low)} to {number(self.high)})"


def interleave(slices: Mapping[str, Callable[[], float]], rounds: int) -> Dict[str, List[float]]:
    """Runs each slice once a round, in an order that rotates, so that all meet the same noise."""
    names = list(slices)
    samples: Dict[str, List[float]] = {name: [] for name in names}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(slices[name]())
    return samples


def ratio(numerators: Sequence[float], denominators: Sequence[float]) -> Figure:
    """Round by round, which cancels what the machine was doing at the time."""
    return Figure.of(above / below for above, below in zip(numerators, denominators))


def peers_text(samples: Mapping[str, Sequence[float]], unit: str, missing: Iterable[str] = ()) -> str:
    measured = [f"{name} {Figure.of(values).text(unit)}" for name, values in samples.items()]
    return "; ".join(measured + [f"{name} not installed" for name in missing])


def row(measure: str, ours: str, peers: str, ratio_text: str, target: str, met: Optional[bool]) -> None:
    """Prints a row. `met` is None when there is no target, or no peer to judge it by."""
    verdict = "n/a" if met is None else "yes" if met else "**no**"
    print(f"| {measure} | {ours} | {peers} | {ratio_text} | {target} | {verdict} |", flush=True)


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("gave up waiting")
        time.sleep(0.01)


def cpu_seconds(pid: object) -> float:
    """Of all its threads that are alive."""
    total = 0
    for task in Path(f"/proc/{pid}/task").glob("*/schedstat"):
        try:
            total += int(task.read_text().split()[0])
        except OSError:
            pass
    return total / 1e9


def memory_mb(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6
