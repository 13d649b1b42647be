#!/usr/bin/env python3
"""Checks Test-Comp's tasks as they are, with `-m32`, and counts those in which `reach_error` is reached.

    test_comp.py BINARY FOLDER [--safe] [--sample N] [--seconds N] [--patience N]

FOLDER is `original` of github.com/formalsec/Test-Comp. A search is interrupted once it has reached the error.
"""

import argparse
import json
import random
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

INPUTS = Path(__file__).resolve().with_name("test_comp_inputs.c")
SAFE = re.compile(r"unreach-call\.prp\s+expected_verdict: true")


def tasks(folder: Path, safe: bool) -> list[Path]:
    found = []
    for description in sorted(folder.glob("*/*.yml")):
        text = description.read_text()
        named = re.search(r"input_files: *['\"]?([^'\"\s]+)", text)
        is_wanted = SAFE.search(text) if safe else "coverage-error-call" in text
        if named and is_wanted and "ILP32" in text:
            found.append((description.parent / named[1]).with_suffix(".c"))
    return [task for task in found if task.is_file()]


def outcome(binary: str, task: Path, seconds: float, patience: float) -> str:
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        out, end = Path(scratch, "out"), time.monotonic() + patience
        # Its neighbours are other programs, and no library for it.
        if b'#include "' not in task.read_bytes():
            task = Path(shutil.copy(task, scratch))
        command: list[str | Path] = [
            binary,
            "check",
            task,
            INPUTS,
            "--checks",
            "assertion-failure",
            "--timeout",
            f"{seconds:g}",
        ]
        command += [
            "--build",
            "off",
            "--no-store",
            "--jobs",
            "1",
            "--format",
            "json",
            "--out",
            out,
            "--",
            "-m32",
        ]
        run = subprocess.Popen(command, cwd=scratch, stdout=output, stderr=subprocess.DEVNULL)
        while run.poll() is None and time.monotonic() < end and not any(out.glob("*-assertion-failure-*")):
            time.sleep(0.02)
        is_reached = any(out.glob("*-assertion-failure-*"))
        run.send_signal(signal.SIGINT)
        run.wait()
        if is_reached:
            return "reached"
        output.seek(0)
        try:
            report = json.load(output)
        except ValueError:
            return "refused"
        return "complete" if report["complete"] else ",".join(sorted({gap["kind"] for gap in report["gaps"]}))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--safe", action="store_true", help="take the tasks whose error is unreachable")
    parser.add_argument("--sample", type=int, help="take so many, the same in every run")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument(
        "--patience", type=float, help="interrupt each search this early, to bound a result quickly"
    )
    options = parser.parse_args()
    chosen = tasks(options.folder.resolve(), options.safe)
    if options.sample:
        chosen = random.Random(0).sample(chosen, options.sample)
    reached, patience = 0, options.patience or options.seconds
    for task in chosen:
        start, result = time.monotonic(), outcome(options.binary, task, options.seconds, patience)
        reached += result == "reached"
        print(f"{task.parent.name}/{task.name} {result} {time.monotonic() - start:.1f}", flush=True)
    print(f"the error was reached in {reached} of {len(chosen)} tasks")


if __name__ == "__main__":
    main()
