"""Runs the microbenchmark guest, and reads what it prints."""

import re
from collections.abc import Iterable
from statistics import median_low

from .job import BenchError, Job, Platform
from .rows import Row, jobs_for

Figures = dict[str, int]


def read_rows(output: str, job: Job, rows: Iterable[Row]) -> Figures:
    """With several domains a figure is the median of theirs. A row that the platform cannot run has none."""
    figures = {}
    for row in rows:
        if values := re.findall(rf"bench {row.guest_name} .*?\b{row.statistic}=(\d+) ", output):
            if len(values) != job.domains:
                raise BenchError(f"{len(values)} of {job.domains} domains reported {row.name}:\n{output}")
            figures[row.name] = median_low(map(int, values))
        elif f"bench-skipped {row.guest_name} " not in output:
            raise BenchError(f"the guest did not report {row.name}:\n{output}")
    return figures


def measure(platform: Platform, rows: Iterable[Row]) -> Figures:
    jobs = jobs_for(rows)
    figures: Figures = {}
    for (job, group), output in zip(jobs.items(), platform.run(list(jobs)), strict=True):
        figures |= read_rows(output, job, group)
    return figures
