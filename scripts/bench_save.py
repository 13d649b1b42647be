#!/usr/bin/env python3
"""Measures the language server: time from save to diagnostic, memory over many saves, and CPU at rest."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SAMPLE = Path(__file__).resolve().parent.parent / "examples/scores.c"


class Editor:
    """Has one file open, in a project and with a cache of its own."""

    def __init__(self, program: str, home: Path, text: str) -> None:
        self.file = home / "project/bench.c"
        self.file.parent.mkdir(parents=True)
        self.file.write_text(text)
        self.document = {"uri": self.file.as_uri()}
        self.version = 0
        folders = {"XDG_CACHE_HOME": str(home / "cache"), "XDG_STATE_HOME": str(home / "state")}
        self.server = subprocess.Popen(
            [program, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | folders
        )
        self.send("initialize", {"capabilities": {"experimental": {"breachpointStatus": True}}}, id=1)
        self.receive()
        self.send("initialized", {})
        item = {**self.document, "languageId": "c", "version": 0, "text": text}
        self.send("textDocument/didOpen", {"textDocument": item})
        self.await_finding()

    def send(self, method: str, params: Json, **more: int) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self) -> Json:
        assert self.server.stdout
        length = int(self.server.stdout.readline().split()[1])
        params: Json = json.loads(self.server.stdout.read(length + 2)).get("params", {})
        return params

    def await_finding(self) -> float:
        """Waits for the analysis to end, and gives the time when it confirmed a finding."""
        confirmed = None
        while True:
            params = self.receive()
            if any(found.get("data", {}).get("stale") is False for found in params.get("diagnostics", [])):
                confirmed = confirmed or time.perf_counter()
            if params.get("state", "running") != "running":
                if confirmed is None:
                    raise SystemExit(f"no finding was confirmed: {params['message']}")
                return confirmed

    def save(self, text: str) -> float:
        """Gives the seconds until a finding is confirmed in the new text."""
        self.version += 1
        self.file.write_text(text)
        start = time.perf_counter()
        document = {**self.document, "version": self.version}
        self.send("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})
        self.send("textDocument/didSave", {"textDocument": self.document})
        while self.receive().get("state") != "running":
            pass
        return self.await_finding() - start

    def processes(self) -> list[Path]:
        """The /proc folders of the server and all below it."""
        found = [Path(f"/proc/{self.server.pid}")]
        for process in found:
            for children in process.glob("task/*/children"):
                found.extend(Path("/proc", pid) for pid in children.read_text().split())
        return found

    def megabytes(self) -> str:
        time.sleep(1)
        pages = [int((process / "statm").read_text().split()[1]) for process in self.processes()]
        server, worker, *rest = (count * os.sysconf("SC_PAGESIZE") / 2**20 for count in pages)
        return f"server {server:.1f} MB, worker {worker:.1f} MB, GDB {sum(rest):.1f} MB"

    def ticks(self) -> int:
        stats = [(process / "stat").read_text().rpartition(") ")[2].split() for process in self.processes()]
        return sum(int(fields[11]) + int(fields[12]) for fields in stats)

    def close(self) -> None:
        self.server.communicate()


def edited(text: str) -> Callable[[int], str]:
    """Each version changes the code of `main`, so no cache holds it."""
    head, brace, body = text.partition("int main(void) {")
    if not brace:
        raise SystemExit("the sample must have `int main(void) {`")
    return lambda version: f"{head}{brace} volatile int version = {version};{body}"


def long_program(sample: str) -> str:
    """The sample and 3,000 lines of functions, all of which run."""
    functions = ["static unsigned step0(unsigned x) { return x; }\n"]
    for i in range(1, 301):
        functions.append(
            f"static unsigned step{i}(unsigned x) {{\n"
            f"    unsigned table[8];\n"
            f"    for (int k = 0; k < 8; k++)\n"
            f"        table[k] = x * {i}u + k;\n"
            f"    if (x % 3 == 1)\n"
            f"        x += table[x & 7];\n"
            f"    else\n"
            f"        x ^= table[{i % 8}];\n"
            f"    return step{i - 1}(x);\n"
            f"}}\n"
        )
    return "".join(functions) + sample.replace("int main(void) {", "int main(void) { step300(1);")


def report(what: str, seconds: list[float]) -> None:
    median, p95 = statistics.median(seconds), statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    print(f"{what}: median {median * 1000:.0f} ms, 95th percentile {p95 * 1000:.0f} ms, {len(seconds)} saves")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="a release build of breachpoint")
    parser.add_argument("--sample", type=Path, default=SAMPLE, help="a small C program with a bug")
    parser.add_argument("--saves", type=int, default=500, help="of the small program (default: 500)")
    arguments = parser.parse_args()
    sample = arguments.sample.read_text()

    with tempfile.TemporaryDirectory() as home:
        version = edited(sample)
        editor = Editor(arguments.program, Path(home, "small"), version(0))
        seconds = []
        for save in range(1, arguments.saves + 1):
            seconds.append(editor.save(version(save)))
            if save in (20, arguments.saves // 2, arguments.saves):
                print(f"after {save} saves: {editor.megabytes()}")
        report(f"{arguments.sample.name}, edited", seconds)
        before = editor.ticks()
        time.sleep(5)
        print(f"at rest for 5 s: {editor.ticks() - before} ticks of CPU")
        editor.close()

        version = edited(long_program(sample))
        editor = Editor(arguments.program, Path(home, "long"), version(0))
        report("3,000 lines, edited", [editor.save(version(save)) for save in range(1, 21)])
        report("3,000 lines, unchanged", [editor.save(version(20)) for _ in range(20)])
        editor.close()


if __name__ == "__main__":
    main()
