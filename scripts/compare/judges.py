"""Judges inputs with builds that no tool has a hand in."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path

import jail
from workloads import FROM_STDIN, Subject


class Sanitized:
    def __init__(self, subject: Subject, folder: Path) -> None:
        folder.mkdir()
        self.program = folder / "sanitized"
        flags = ["-w", "-fno-builtin", "-fsanitize=address", *subject.flags]
        jail.build(["clang", *flags, *subject.as_program().files, "-lm", "-o", self.program], folder)

    def faults(self, data: bytes, leaks: bool) -> bool:
        report = jail.run(
            self.program, data, 1, ASAN_OPTIONS=f"symbolize=0:handle_abort=1:detect_leaks={int(leaks)}"
        )
        return b"ERROR: AddressSanitizer" in report or b"ERROR: LeakSanitizer" in report


def branch_coverage(subject: Subject, inputs: Iterable[bytes], folder: Path) -> int:
    """How many branches llvm-cov counts as taken. A run that crashes or takes two seconds adds none."""
    folder.mkdir()
    flags = ["-O1", "-w", "-fprofile-instr-generate", "-fcoverage-mapping", *subject.flags]
    jail.build(["clang", *flags, *subject.as_program().files, "-lm", "-o", "covered"], folder)
    for number, data in enumerate({b"", *inputs}):
        (folder / f"input-{number}").write_bytes(data)
    each = 'for file in input-*; do LLVM_PROFILE_FILE=%1m.profraw timeout 2 ./covered < "$file"; done > /dev/null 2>&1'
    subprocess.run(jail.confined(["sh", "-c", each], folder), cwd=folder, check=False)
    jail.build(["llvm-profdata", "merge", *folder.glob("*.profraw"), "-o", "profile"], folder)
    command = ["llvm-cov", "export", "--summary-only", "--instr-profile=profile", "covered"]
    report = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
    files = [file for file in report["data"][0]["files"] if Path(file["filename"]) != FROM_STDIN]
    return sum(file["summary"]["branches"]["covered"] for file in files)
