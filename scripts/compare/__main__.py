"""Runs Breachpoint and each peer that is on PATH on the same programs, and prints the tables of docs/peers.md."""

import argparse
import contextlib
import math
import os
import queue
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import jail
import tables
import workloads
from judges import Sanitized, branch_coverage
from tools import TOOLS, Output, Task, Tool, count_runs
from workloads import Subject

T = TypeVar("T")
FINDING_SECONDS = 10


def first_finding(tool: Tool, task: Task) -> float:
    """Seconds from source to the first alarm, or to the first input that faults before a fix and not after it."""
    fixed = task.subject.fixed
    judges = fixed and (Sanitized(task.subject, task.work / "before"), Sanitized(fixed, task.work / "after"))
    start = time.time()

    def counts(output: Output) -> bool:
        if not judges:
            return output.is_alarm
        return judges[0].faults(output.stdin, leaks=True) and not judges[1].faults(output.stdin, leaks=True)

    try:
        with contextlib.closing(tool.run(task)) as outputs:
            return next((output.time - start for output in outputs if counts(output)), math.inf)
    except jail.BuildError as error:
        print(f"{tool.name} could not run on {task.subject.name}: {error}", file=sys.stderr)
        return math.nan


def coverage(tool: Tool, task: Task) -> tuple[int, int]:
    """The branches that its inputs take, and its runs."""
    inputs = [output.stdin for output in tool.run(replace(task, wants_coverage=True))]
    return branch_coverage(task.subject, inputs, task.work / "coverage"), count_runs(task.work)


class Bench:
    def __init__(self, home: Path, tools: list[Tool]) -> None:
        self.home, self.tools, self.cores = home, tools, os.sched_getaffinity(0)
        (home / "empty.c").write_text("int main(void) { return 0; }")
        cached = os.environ | {"XDG_CACHE_HOME": str(home / "cache")}
        subprocess.run(
            ["breachpoint", "check", "empty.c"], cwd=home, env=cached, capture_output=True, check=True
        )

    def once(self, measure: Callable[[Tool, Task], T], tool: Tool, subject: Subject, seconds: float) -> T:
        """In a new folder. The cache there holds only Breachpoint's runtime, which a machine compiles once."""
        with tempfile.TemporaryDirectory(dir=self.home) as work:
            runtime = "cache/breachpoint/runtime"
            shutil.copytree(self.home / runtime, Path(work, runtime))
            result = measure(tool, Task(subject, Path(work), seconds))
        print(f"{tool.name} on {subject.name}: {result}", file=sys.stderr, flush=True)
        return result

    def each(
        self, measure: Callable[[Tool, Task], T], subjects: list[Subject], seconds: float, one_core: bool
    ) -> dict[str, dict[str, T]]:
        """Tools with one thread run side by side, each on a core of its own. With `one_core`, all do."""
        free: queue.Queue[int] = queue.Queue()
        for core in self.cores:
            free.put(core)
        tools = [tool for tool in self.tools if tool.gives_inputs or not one_core]
        tools = [tool for tool in tools if subjects[0].is_fuzz_target or not tool.needs_fuzz_target]
        pairs = [(tool, subject) for subject in subjects for tool in tools]
        alone = [pair for pair in pairs if pair[0].runs_alone and not one_core]
        results = {
            (tool.name, subject.name): self.once(measure, tool, subject, seconds) for tool, subject in alone
        }
        with ThreadPoolExecutor(
            len(self.cores), initializer=lambda: os.sched_setaffinity(0, {free.get()})
        ) as pool:
            futures = {
                (tool.name, subject.name): pool.submit(self.once, measure, tool, subject, seconds)
                for tool, subject in pairs
                if (tool.name, subject.name) not in results
            }
        results |= {key: future.result() for key, future in futures.items()}
        return {
            tool.name: {subject.name: results[tool.name, subject.name] for subject in subjects}
            for tool in tools
        }


def show(title: str, table: str) -> None:
    print(f"### {title}\n\n{table}", flush=True)


def show_each(title: str, times: tables.Times) -> None:
    cells = {tool: {name: tables.seconds(time) for name, time in own.items()} for tool, own in times.items()}
    show(title, tables.by_subject(cells))


def compare(bench: Bench, options: argparse.Namespace) -> None:
    def times(subjects: list[Subject]) -> tables.Times:
        return bench.each(first_finding, subjects, FINDING_SECONDS, one_core=False)

    if options.juliet:
        show("The paper's cases", tables.medians(times(workloads.paper(options.juliet))))
        sample = times(workloads.sample(options.juliet, options.sample))
        show("A sample of the other buffer cases", tables.medians(sample))
        if options.chart:
            sample.pop(TOOLS[-1].name, None)
            options.chart.write_text(tables.chart("Cases of the sample found, by time from source", sample))
    if options.programs:
        show("Annotated programs", tables.medians(times(workloads.annotated(options.programs))))
    if options.growth:
        show_each("Growth", times(workloads.growing(bench.home)))
    if options.bugs:
        show_each(
            "Fixed bugs",
            bench.each(first_finding, workloads.bugs(options.bugs), options.seconds, one_core=True),
        )
    if options.parsers:
        parsers = workloads.parsers(options.parsers)
        rounds = [bench.each(coverage, parsers, options.seconds, one_core=True) for _ in range(options.runs)]
        for position, title in enumerate(("Branches", "Runs")):
            counts = {
                tool: {name: statistics.median(each[tool][name][position] for each in rounds) for name in own}
                for tool, own in rounds[0].items()
            }
            show(f"{title} in {options.seconds} s", tables.against_best(counts))


def main() -> None:
    def folder(text: str) -> Path:
        return Path(text).resolve(strict=True)

    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("--juliet", type=folder, help="the folder of the Juliet suite")
    parser.add_argument("--sample", type=int, default=300, help="how many of its other cases (default: 300)")
    parser.add_argument("--chart", type=Path, help="the SVG file to write for that sample")
    parser.add_argument("--programs", type=folder, help=workloads.annotated.__doc__)
    parser.add_argument("--growth", action="store_true", help=workloads.growing.__doc__)
    parser.add_argument("--parsers", type=folder, help=workloads.parsers.__doc__)
    parser.add_argument(
        "--seconds", type=int, default=30, help="for each tool on a parser or a bug (default: 30)"
    )
    parser.add_argument("--runs", type=int, default=5, help="of which the median is taken (default: 5)")
    parser.add_argument("--bugs", type=folder, help=workloads.bugs.__doc__)
    parser.add_argument("--without", action="append", default=[], metavar="PEER", help="leave out this peer")
    options = parser.parse_args()
    for program in ("breachpoint", "bwrap", "clang", "llvm-cov", "llvm-profdata"):
        if not shutil.which(program):
            parser.error(f"{program} is not on PATH")
    for tool in TOOLS:
        if not tool.is_installed():
            print(f"{tool.name} is skipped: it needs {', '.join(tool.programs)} on PATH", file=sys.stderr)
    tools = [tool for tool in TOOLS if tool.is_installed() and tool.name not in options.without]
    with tempfile.TemporaryDirectory() as home:
        compare(Bench(Path(home), tools), options)


if __name__ == "__main__":
    main()
