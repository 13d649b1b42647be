#!/usr/bin/env python3
"""Measures `breachpoint check`. `page` prints all of docs/benchmarks.md. Each run has a cache with only the runtime."""

import argparse
import json
import os
import pty
import re
import shutil
import statistics
import subprocess
import tempfile
import textwrap
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass
class Measured:
    seconds: float
    megabytes: float
    output: bytes

    @property
    def report(self) -> Json:
        report: Json = json.loads(self.output)
        return report

    @property
    def places(self) -> set[tuple[str, int, str]]:
        return {(finding["file"], finding["line"], finding["kind"]) for finding in self.report["findings"]}

    @property
    def search_seconds(self) -> float:
        return float(sum(self.report["stats"]["seconds"][stage] for stage in ("run", "solve")))


class Bench:
    def __init__(self, program: str, home: Path) -> None:
        self.program, self.home = program, home
        self.environment = os.environ | {"XDG_CACHE_HOME": str(home / "cache")}
        self.check(self.write("warm", "int main(void) { return 0; }"))

    def write(self, name: str, text: str) -> Path:
        file = self.home / name / f"{name}.c"
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
        return file

    def measure(self, *command: str | Path) -> Measured:
        """The memory is that of the largest process."""
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=self.environment, cwd=self.home) as child:
            assert child.stdout
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            raise SystemExit(f"failed: {command}")
        return Measured(time.perf_counter() - start, usage.ru_maxrss / 1024, output)

    def forget(self) -> None:
        for kind in ("units", "readings", "objects", "sanitized", "programs", "results", "store"):
            shutil.rmtree(self.home / "cache/breachpoint" / kind, ignore_errors=True)

    def until_shown(self, *arguments: str | Path) -> float:
        """The seconds until a terminal gets the first finding."""
        self.forget()
        screen, terminal = pty.openpty()
        command = [self.program, "check", "--out", self.home / "out", *arguments]
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdout=terminal, stderr=subprocess.DEVNULL, env=self.environment, cwd=self.home
        ):
            os.close(terminal)
            first = os.read(screen, 4096)
            seconds = time.perf_counter() - start
        os.close(screen)
        if b"error[" not in first:
            raise SystemExit(f"no finding: {command}")
        return seconds

    def check(self, *arguments: str | Path) -> Measured:
        self.forget()
        return self.measure(self.program, "check", "--format", "json", "--out", self.home / "out", *arguments)


def juliet_cases(bench: Bench, suite: Path) -> dict[str, tuple[list[Path], list[str]]]:
    """The paper's cases by flow variant, each copied to a project of its own, with its flags."""
    variants = defaultdict(list)
    for file in sorted(suite.rglob("CWE121_*__CWE129_fgets_*.c")):
        variants[re.findall(r"\d+", file.stem)[-1]].append(file)
    if not variants:
        raise SystemExit(f"{suite} does not hold the Juliet suite")
    cases = {}
    for variant, files in sorted(variants.items()):
        folder = bench.home / variant
        folder.mkdir(exist_ok=True)
        copies = [Path(shutil.copy(file, folder)) for file in [*files, suite / "testcasesupport/io.c"]]
        cases[variant] = (copies, ["-DINCLUDEMAIN", f"-I{suite / 'testcasesupport'}"])
    return cases


def first_finding(bench: Bench, suite: Path) -> None:
    """The command on each bad half, to its first finding and to its end, beside a plain build."""
    ours, shown, builds = [], [], []
    for variant, (files, flags) in juliet_cases(bench, suite).items():
        ours.append(bench.check(*files, "--", "-DOMITGOOD", *flags))
        shown.append(Measured(bench.until_shown(*files, "--", "-DOMITGOOD", *flags), ours[-1].megabytes, b""))
        builds.append(bench.measure("gcc", "-O0", "-DOMITGOOD", *flags, *files))
        lines = [Path(file).read_text().splitlines()[line - 1].strip() for file, line, _ in ours[-1].places]
        if lines != ["buffer[data] = 1;"] or bench.check(*files, "--", "-DOMITBAD", *flags).places:
            raise SystemExit(f"variant {variant} is wrong")
    print(f"All {len(ours)} bad halves are found on the right line, and no good half has a finding.\n")
    print("| | Median seconds | Ratio | Largest process, MB |\n| --- | --- | --- | --- |")
    plain = statistics.median(run.seconds for run in builds)
    rows = (
        ("Until the finding is shown", shown),
        ("Until sanitizers have confirmed it", ours),
        ("`gcc -O0`", builds),
    )
    for name, runs in rows:
        median = statistics.median(run.seconds for run in runs)
        print(f"| {name} | {median:.3f} | {median / plain:.2f} | {max(run.megabytes for run in runs):.0f} |")


def merging(bench: Bench, suite: Path, chart: Path) -> None:
    """The experiment of Ibing's paper: both halves in one program, with and without merging."""
    rows = {}
    for variant, (files, flags) in juliet_cases(bench, suite).items():
        runs = [
            bench.check(*files, "--merge", mode, "--timeout", "60", "--", *flags) for mode in ("off", "error")
        ]
        # Each case leaves most of the suite's support file unused.
        gaps = {gap["kind"] for run in runs for gap in run.report["gaps"]} - {"no-entry"}
        if runs[0].places != runs[1].places or gaps:
            raise SystemExit(f"variant {variant} differs, or is not complete")
        rows[variant] = (
            tuple(run.report["stats"]["paths"] for run in runs),
            [run.search_seconds for run in runs],
        )
    print("| Flow variants | Paths, `off` | Paths, `error` | Search ms, `off` | Search ms, `error` |")
    print("| --- | --- | --- | --- | --- |")
    for paths in sorted({paths for paths, _ in rows.values()}):
        alike = {variant: seconds for variant, (own, seconds) in rows.items() if own == paths}
        off, error = (1000 * statistics.median(pair[mode] for pair in alike.values()) for mode in (0, 1))
        print(f"| {', '.join(alike)} | {paths[0]} | {paths[1]} | {off:.0f} | {error:.0f} |")
    chart.write_text(bars({variant: paths for variant, (paths, _) in rows.items()}))


def bars(paths: dict[str, tuple[int, ...]]) -> str:
    most, step, floor = max(map(max, paths.values())), 20, 230
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for mode, (colour, name) in enumerate((("#999", "--merge off"), ("#16b", "--merge error"))):
        parts.append(f'<text x="{600 + 90 * mode}" y="16" fill="{colour}">{name}</text>')
        for position, pair in enumerate(paths.values()):
            x, height = 44 + step * position + 8 * mode, 200 * pair[mode] / most
            parts.append(
                f'<rect x="{x}" y="{floor - height:.1f}" width="8" height="{height:.1f}" fill="{colour}"/>'
            )
    parts += [
        f'<text x="{45 + step * at}" y="{floor + 14}">{variant}</text>' for at, variant in enumerate(paths)
    ]
    parts += [f'<text x="8" y="{floor - 100 * half + 4}">{most * half // 2}</text>' for half in range(3)]
    parts.append('<text x="44" y="16">Paths for each flow variant</text>')
    size = f'width="{50 + step * len(paths)}" height="250" font-family="sans-serif" font-size="11"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def diamonds(count: int) -> str:
    branches = "".join(
        f"    if (in[{at}] > 100) seen[{at}] = 1; else seen[{at}] = 2;\n" for at in range(count)
    )
    return f"""#include <stdio.h>
int main(void) {{
    unsigned char in[{count + 1}], seen[{count}], table[16] = {{0}};
    if (fread(in, sizeof in, 1, stdin) != 1) return 0;
{branches}    return in[{count}] < 16 ? table[in[{count}]] : 0;
}}"""


UNMERGEABLE = {
    "A number built from 11 branches": "n = 2 * n; if (in[i] > 100) n++;",
    "A hash of 11 branches": "n = 31 * n + 7; if (in[i] & 1) n ^= 1u << i << 8;",
    "A table filled by 11 branches": "if (in[i] == 'x') marks[i] = 1; else marks[i] = 2;",
}


def growth(bench: Bench) -> None:
    """Paths against independent branches, and the cost of merging where nothing merges."""
    print("| Branches | Paths | Seconds |\n| --- | --- | --- |")
    for count in (4, 40, 400):
        seeded = bench.check(bench.write("diamonds", diamonds(count)), "--timeout", "60")
        if not seeded.report["complete"]:
            raise SystemExit(f"{count} branches did not complete")
        print(f"| {count} | {seeded.report['stats']['paths']} | {seeded.seconds:.2f} |")
    print("\n| Program | Paths | Merged | Search time of `error` over `off` |\n| --- | --- | --- | --- |")
    for name, body in UNMERGEABLE.items():
        text = f"""#include <stdio.h>
#include <stdlib.h>
static unsigned char *table;
int main(void) {{
    table = calloc(4096, 1);
    static unsigned char in[11], marks[11];
    unsigned n = 0;
    if (fread(in, sizeof in, 1, stdin) != 1) return 0;
    for (int i = 0; i < 11; i++) {{ {body} }}
    for (int i = 0; i < 11; i++) n += marks[i];
    return table[n % 2048 + marks[3]];
}}"""
        file = bench.write("apart", text)
        pairs = [
            [bench.check(file, "--merge", mode, "--timeout", "60") for mode in ("error", "off")]
            for _ in range(3)
        ]
        ratio = statistics.median(error.search_seconds / off.search_seconds for error, off in pairs)
        stats = pairs[0][0].report["stats"]
        print(f"| {name} | {stats['paths']} | {stats['merged']} | {ratio:.2f} |")


def build(bench: Bench, folder: Path, flags: list[str]) -> None:
    """Front end, taint pass and build of the C files in a folder, beside a plain build. Both use one core."""
    files = sorted(folder.glob("*.c"))
    how = ("--entry", "main", "--jobs", "1", "--max-paths", "1")
    seconds = bench.check(folder, *how, "--", *flags).report["stats"]["seconds"]
    ours = sum(seconds[stage] for stage in ("frontend", "taint", "build"))
    plain = bench.measure("gcc", "-O0", "-w", *files, *flags, "-lm").seconds
    lines = sum(file.read_bytes().count(b"\n") for file in files)
    print(f"| {folder.name} | {lines:,} | {ours:.2f} | {plain:.2f} | {ours / plain:.2f} |")


def save(bench: Bench, file: Path, line: int, flags: list[str]) -> None:
    """Checks of a file, each with another statement after the line, beside its compile with the flags. It is put back."""
    original = file.read_bytes()
    lines = original.splitlines(keepends=True)
    how = ("--jobs", "1", "--timeout", "2", "--no-sanitizers", "--format", "json", "--out", "out")
    checks, compiles = [], []
    try:
        for number in range(4):
            statement = b"volatile int edited __attribute__((unused)) = %d;\n" % number
            file.write_bytes(b"".join([*lines[:line], statement, *lines[line:]]))
            checks.append(bench.measure(bench.program, "check", file, *how))
            compiles.append(bench.measure("cc", "-O0", "-w", "-c", file, *flags).seconds)
    finally:
        file.write_bytes(original)
    cold, *warm = (check.seconds - check.search_seconds for check in checks)
    ours, plain = statistics.median(warm), statistics.median(compiles)
    size = checks[0].megabytes
    print(f"| {file.name} | {cold:.1f} | {size:.0f} | {ours:.2f} | {plain:.2f} | {ours / plain:.1f} |")


SET_UP = """#include <stdio.h>
static unsigned mix(unsigned n, unsigned i) { return (n << 5 | n >> 27) ^ (i * 2654435761u); }
static unsigned char sieve[1 << 20];
int main(void) {
    unsigned n = 1;
    for (unsigned i = 0; i < 200000000; i++) n = i % 3 ? mix(n, i) : n + 7;
    for (int round = 0; round < 40; round++)
        for (unsigned i = 0; i < sizeof sieve; i++) sieve[i] ^= (unsigned char)(i * n >> 9);
    printf("%u %d\\n", n, sieve[77]);
    return getchar() == 'x';
}"""


def native(bench: Bench) -> None:
    """A long computation that needs no sites, beside a plain build of it."""
    file = bench.write("native", SET_UP)
    bench.measure("gcc", "-O0", file, "-o", "plain")
    plain = min(bench.measure("sh", "-c", "./plain < /dev/null").seconds for _ in range(3))
    ours = min(bench.check(file, "--timeout", "60").search_seconds for _ in range(3))
    print(f"The search takes {ours:.2f} s, the plain program {plain:.2f} s: {ours / plain:.2f} times.")


def jobs(bench: Bench, folders: list[Path]) -> None:
    """The same finite tree with one job on one core, and with one and two jobs on all cores."""
    print("| Program | Paths | One job, one core | One job | Two jobs | Ratios |\n" + "| --- " * 6 + "|")
    cores = os.sched_getaffinity(0)
    for folder in folders:
        runs = []
        for count, allowed in ((1, {min(cores)}), (1, cores), (2, cores)):
            os.sched_setaffinity(0, allowed)
            how = ("--search", "breadth-first", "--merge", "off", "--jobs", str(count), "--timeout", "300")
            runs.append(bench.check(folder, "--entry", "main", *how))
        if any(gap["kind"] == "timeout" for run in runs for gap in run.report["gaps"]):
            raise SystemExit(f"{folder} has too many paths")
        pinned, one, two = (run.search_seconds for run in runs)
        paths = " / ".join(dict.fromkeys(f"{run.report['stats']['paths']:,}" for run in runs))
        times = f"{pinned:.1f} s | {one:.1f} s | {two:.1f} s"
        print(f"| {folder.name} | {paths} | {times} | {pinned / two:.2f}, {one / two:.2f} |")


def memory(bench: Bench, folder: Path, seconds: str) -> None:
    """The largest process of a long search."""
    run = bench.check(folder, "--entry", "main", "--timeout", seconds)
    stats = run.report["stats"]
    print(f"{run.megabytes:.0f} MB after {stats['paths']:,} paths and {stats['native_runs']:,} native runs.")


def page(bench: Bench, suite: Path, chart: Path) -> None:
    """Every benchmark that needs no project, as docs/benchmarks.md."""

    def first_line(*command: str) -> str:
        return subprocess.check_output(command, text=True, cwd=Path(__file__).parent).splitlines()[0]

    def section(title: str, text: str) -> None:
        print(f"\n## {title}\n\n{textwrap.fill(text, 120)}\n")

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    tools = ", ".join(first_line(tool, "--version") for tool in ("gcc", "gdb"))
    opening = (
        f"`scripts/benchmark.py page juliet docs/merging.svg` wrote this page, with a release build of commit "
        f"`{first_line('git', 'rev-parse', '--short', 'HEAD')}` on {len(os.sched_getaffinity(0))} cores of an "
        f"{processor}, and {tools}. `juliet` stands for the folder of [the suite](juliet.md). Results on outside "
        "code are in [Evaluation](evaluation.md) and [Against other tools](peers.md)."
    )
    print(f"# Benchmarks\n\n{textwrap.fill(opening, 120)}")
    section(
        "From source to a confirmed finding",
        "The whole command on the CWE121 `CWE129_fgets` cases, with only the runtime in the cache.",
    )
    first_finding(bench, suite)
    section(
        "Merging",
        "Ibing's experiment on the same cases, with both halves in one program. Both modes have the same findings.",
    )
    print(f"![Paths for each flow variant, with and without merging]({chart.name})\n")
    merging(bench, suite, chart)
    section(
        "Growth",
        "Independent branches before a safe access, and then programs in which every path ends in another state.",
    )
    growth(bench)
    section("Native speed", "A long computation that needs no sites, beside a `gcc -O0` build of it.")
    native(bench)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="breachpoint", help="the binary to measure")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("first-finding", help=first_finding.__doc__).add_argument("juliet", type=Path)
    for charted in (merging, page):
        experiment = commands.add_parser(charted.__name__, help=charted.__doc__)
        experiment.add_argument("juliet", type=Path)
        experiment.add_argument("chart", type=Path, help="the SVG file to write")
    commands.add_parser("growth", help=growth.__doc__)
    project = commands.add_parser("build", help=build.__doc__)
    project.add_argument("folder", type=Path)
    project.add_argument("flags", nargs=argparse.REMAINDER)
    edit = commands.add_parser("save", help=save.__doc__)
    edit.add_argument("file", type=Path)
    edit.add_argument("line", type=int)
    edit.add_argument("flags", nargs=argparse.REMAINDER)
    commands.add_parser("native", help=native.__doc__)
    commands.add_parser("jobs", help=jobs.__doc__).add_argument("folders", type=Path, nargs="+")
    long = commands.add_parser("memory", help=memory.__doc__)
    long.add_argument("folder", type=Path)
    long.add_argument("--seconds", default="600")
    options = parser.parse_args()
    program = shutil.which(options.program) or parser.error(f"there is no program {options.program}")
    with tempfile.TemporaryDirectory() as home:
        bench = Bench(os.path.abspath(program), Path(home))
        match options.command:
            case "first-finding":
                first_finding(bench, options.juliet.resolve())
            case "merging":
                merging(bench, options.juliet.resolve(), options.chart)
            case "page":
                page(bench, options.juliet.resolve(), options.chart)
            case "growth":
                growth(bench)
            case "save":
                save(bench, options.file.resolve(), options.line, options.flags)
            case "native":
                native(bench)
            case "jobs":
                jobs(bench, [folder.resolve() for folder in options.folders])
            case "memory":
                memory(bench, options.folder.resolve(), options.seconds)
            case _:
                build(bench, options.folder.resolve(), options.flags)


if __name__ == "__main__":
    main()
