"""Drawing on the workers."""

from collections.abc import Iterable
from typing import Any

from tasks.reporting.chart import Chart, Drawn
from tasks.reporting.drawing import draw
from tasks.runtime.pool import Job, Pool


class Renderer:
    """Runs studies and drawings on the workers. One that fails is left out of the report, and named in it."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._drawn, self._asked = pool, dict[int, Drawn](), set[int]()
        self.omitted: list[str] = []

    def jobs(self, charts: Iterable[Chart], off_page: Iterable[Chart] = ()) -> list[Job]:
        new, hidden = [chart for chart in charts if id(chart) not in self._asked], set(map(id, off_page))
        self._asked.update(map(id, new))
        return [Job(draw, (chart, id(chart) not in hidden), 60, chart.title) for chart in new]

    def run(self, jobs: list[Job], deadline: float = float("inf")) -> dict[Job, Any]:
        results = {}
        for job, outcome in self._pool.run(jobs, deadline):
            if outcome.status != "done":
                self.omitted.append(f"{job.tag} ({outcome.value})")
            elif job.function is draw:
                self._drawn[id(job.arguments[0])] = outcome.value
            else:
                results[job] = outcome.value
        return results

    def drawn(self, charts: Iterable[Chart]) -> list[Drawn]:
        return [self._drawn[id(chart)] for chart in charts if id(chart) in self._drawn]
