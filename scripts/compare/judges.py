"""Judges inputs with builds that no tool has a hand in."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path

import jail
from workloads import Subject


class Sanitized:
    def __init__(self, subject: Subject, folder: Path) -> None:
        folder.mkdir()
        self.program = folder / "sanitized"
        flags = ["-w", "-fno-builtin", "-fsanitize=address", *subject.flags]
        jail.build(["clang", *flags, *subject.files, "-lm", "-o", self.program], folder)

    def faults(self, data: bytes, leaks: bool) -> bool:
        report = jail.run(self.program, data, 1, ASAN_OPTIONS=f"symbolize=0:detect_leaks={int(leaks)}")
        return b"ERROR: AddressSanitizer" in report or b"ERROR: LeakSanitizer" in report


def branch_coverage(subject: Subject, inputs: Iterable[bytes], folder: Path) -> tuple[int, int]:
    """How many branches gcov counts as taken, and of how many."""
    folder.mkdir()
    jail.build(
        ["gcc", "-O0", "-w", "--coverage", *subject.flags, *subject.files, "-lm", "-o", "covered"], folder
    )
    for number, data in enumerate(set(inputs)):
        (folder / f"input-{number}").write_bytes(data)
    each = 'for file in input-*; do timeout 1 ./covered < "$file"; done > /dev/null 2>&1'
    subprocess.run(jail.confined(["sh", "-c", each], folder), cwd=folder, check=False)
    command: jail.Command = ["gcov", "-b", "--json-format", "--stdout", *folder.glob("*.gcno")]
    reports = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.splitlines()
    files = [file for report in reports for file in json.loads(report)["files"]]
    counts = [branch["count"] for file in files for line in file["lines"] for branch in line["branches"]]
    return sum(count > 0 for count in counts), len(counts)
