"""How each tool is configured and run. Each gives its inputs as it finds them."""

import json
import re
import shutil
import struct
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jail
from judges import Sanitized
from workloads import Subject

# The seed of the tools that need one. It says nothing of any program's format.
SEED = b"a" * 32
POLL_SECONDS = 0.01
# A tool may take this much longer than its budget to write what it has.
GRACE_SECONDS = 20


@dataclass(frozen=True)
class Task:
    subject: Subject
    work: Path
    # The time for the search, after the build.
    seconds: float
    wants_coverage: bool = False


@dataclass(frozen=True)
class Output:
    # By the wall clock.
    time: float
    stdin: bytes
    is_alarm: bool


Outputs = Generator[Output, None, None]


def appearing(task: Task, command: jail.Command, pattern: str, **variables: str) -> Iterator[Path]:
    """The files that the command writes, each once it has had a moment to be written whole."""
    seen: set[Path] = set()
    start = time.monotonic()
    with jail.started(command, task.work, **variables) as child:
        while True:
            is_last = child.poll() is not None or time.monotonic() > start + task.seconds + GRACE_SECONDS
            # A hidden file is still being written, and will have another name.
            new = {file for file in task.work.glob(pattern) if not file.name.startswith(".")} - seen
            time.sleep(max(POLL_SECONDS, (time.monotonic() - start) / 20))
            yield from sorted(new, key=lambda file: file.stat().st_mtime)
            seen |= new
            if is_last:
                break
    # Every tool ends with 0 or 1 when it has done its work, and a failure must not count as a miss.
    if not seen and child.returncode not in (0, 1, -9):
        raise jail.BuildError(
            f"{task.subject.name}: {(task.work / 'log').read_text(errors='replace')[-500:]}"
        )


def breachpoint(task: Task) -> Outputs:
    subject, cache = task.subject, str(task.work / "cache")
    entry = "LLVMFuzzerTestOneInput" if subject.is_fuzz_target else "main"
    options = ["--entry", entry, "--format", "json", "--out", "out", "--timeout", str(task.seconds)]
    rest: jail.Command = [*subject.files, *options, "--", *subject.flags]
    if task.wants_coverage:
        command: jail.Command = ["breachpoint", "tests", "--to", "to", *rest]
        for file in appearing(task, command, "to/*/*", XDG_CACHE_HOME=cache):
            yield Output(file.stat().st_mtime, file.read_bytes() if file.is_file() else b"", False)
        return
    command = ["breachpoint", "check", *rest]
    for file in appearing(task, command, "out/*/witness.json", XDG_CACHE_HOME=cache):
        stdin, kind = file.with_name("stdin"), json.loads(file.read_bytes())["finding"]["kind"]
        yield Output(
            file.stat().st_mtime, stdin.read_bytes() if stdin.exists() else b"", kind == "out-of-bounds"
        )


def ktest_stdin(file: Path) -> bytes:
    data = file.read_bytes()
    at = data.find(b"\0\0\0\5stdin") + 9
    return data[at + 4 :][: struct.unpack_from(">I", data, at)[0]] if at >= 9 else b""


def klee(task: Task) -> Outputs:
    subject, prelude = task.subject.as_program(), Path(__file__).with_name("klee_prelude.c").resolve()
    flags = ["-c", "-emit-llvm", "-g", "-w", "-O0", "-Xclang", "-disable-O0-optnone", *subject.flags]
    jail.build(["clang", *flags, *subject.files, prelude], task.work)
    jail.build(["llvm-link", *task.work.glob("*.bc"), "-o", "program"], task.work)
    command = ["klee", "--libc=uclibc", "--posix-runtime", "--solver-backend=z3", "--max-solver-time=2s"]
    command += ["--external-calls=all"]
    command += ["--only-output-states-covering-new", f"--max-time={task.seconds:.0f}s", "--output-dir=out"]
    command += ["program", "--sym-stdin", str(subject.stdin_bytes)]
    command += ["--sym-args", "0", "2", "32", "--sym-files", "1", "64"] if subject.takes_arguments else []
    for file in appearing(task, jail.confined(command, task.work), "out/*.ktest"):
        yield Output(file.stat().st_mtime, ktest_stdin(file), file.with_suffix(".ptr.err").exists())


def afl(task: Task) -> Outputs:
    """With CmpLog, and a fuzz target in persistent mode."""
    subject, program = task.subject, task.work / "program"
    driver = ["-fsanitize=fuzzer"] if subject.is_fuzz_target else []
    build: jail.Command = [
        "afl-clang-fast",
        "-O1",
        "-w",
        "-fno-builtin",
        *driver,
        *subject.flags,
        *subject.files,
        "-lm",
    ]
    jail.build([*build, "-fsanitize=address", "-o", program], task.work)
    jail.build(["env", "AFL_LLVM_CMPLOG=1", *build, "-o", "logging"], task.work)
    # AFL++ refuses a seed that crashes, and its user then has a finding.
    if b"ERROR: AddressSanitizer" in jail.run(program, SEED, 1, ASAN_OPTIONS="symbolize=0:detect_leaks=0"):
        yield Output(time.time(), SEED, True)
        return
    (task.work / "seeds").mkdir()
    (task.work / "seeds/seed").write_bytes(SEED)
    command = f"afl-fuzz -i seeds -o out -c ./logging -V {task.seconds:.0f} ./program".split()
    switches = ("NO_UI", "NO_AFFINITY", "SKIP_CPUFREQ", "FAST_CAL", "I_DONT_CARE_ABOUT_MISSING_CRASHES")
    variables = {f"AFL_{switch}": "1" for switch in switches}
    for file in appearing(task, jail.confined(command, task.work), "out/default/*/id:*", **variables):
        yield Output(file.stat().st_mtime, file.read_bytes(), file.parent.name == "crashes")


def libfuzzer(task: Task, uses_values: bool = False) -> Outputs:
    """It stops at its first crash, so it is started again on its corpus until the time is up."""
    flags = ["-O1", "-w", "-fsanitize=fuzzer,address", *task.subject.flags]
    jail.build(["clang", *flags, *task.subject.files, "-lm", "-o", "program"], task.work)
    (task.work / "corpus").mkdir()
    end = time.monotonic() + task.seconds
    while (left := round(end - time.monotonic())) > 0:
        command = [
            "./program",
            f"-max_total_time={left}",
            "-timeout=2",
            "-print_final_stats=1",
            f"-use_value_profile={int(uses_values)}",
            "corpus",
        ]
        with jail.started(
            jail.confined(command, task.work),
            task.work,
            ASAN_OPTIONS="symbolize=0:detect_leaks=0:allocator_may_return_null=1",
        ) as child:
            child.wait()
        for file in task.work.glob("crash-*"):
            yield Output(file.stat().st_mtime, file.read_bytes(), True)
            file.unlink()
    for file in task.work.glob("corpus/*"):
        yield Output(file.stat().st_mtime, file.read_bytes(), False)


def count_runs(work: Path) -> int:
    """How many native runs the tool that has worked here says that it made."""
    said = b"".join(file.read_bytes() for file in [*work.glob("log"), *work.glob("out/default/fuzzer_stats")])
    return sum(
        map(int, re.findall(rb'(?:"native_runs"|number_of_executed_units|execs_done) *: *(\d+)', said))
    )


def symcc(task: Task) -> Outputs:
    """It has no checks and no search of its own. Its inputs are tried in turn, and run under AddressSanitizer."""
    subject, program, out = task.subject.as_program(), task.work / "program", task.work / "out"
    is_judged = task.wants_coverage or subject.fixed
    sanitized = None if is_judged else Sanitized(subject, task.work / "own")
    if sanitized and sanitized.faults(SEED, leaks=False):
        yield Output(time.time(), SEED, True)
        return
    jail.build(["symcc", "-O1", "-w", *subject.flags, *subject.files, "-lm", "-o", program], task.work)
    end, queue, seen = time.monotonic() + task.seconds, deque([SEED]), {SEED}
    yield Output(time.time(), SEED, False)
    variables = {"SYMCC_OUTPUT_DIR": str(out), "SYMCC_AFL_COVERAGE_MAP": str(task.work / "map")}
    while queue and time.monotonic() < end:
        out.mkdir()
        jail.run(
            program, queue.popleft(), end - time.monotonic(), SYMCC_ENABLE_LINEARIZATION="1", **variables
        )
        for file in sorted(out.iterdir()):
            if (data := file.read_bytes()) not in seen:
                seen.add(data)
                queue.append(data)
                yield Output(time.time(), data, bool(sanitized and sanitized.faults(data, leaks=False)))
        shutil.rmtree(out)


def analyzer(task: Task) -> Outputs:
    """It gives no input, so its alarms are not confirmed."""
    checkers = "alpha.security.ArrayBoundV2,alpha.security.taint,alpha.unix.cstring"
    command: jail.Command = ["clang", "--analyze", "-Xanalyzer", f"-analyzer-checker={checkers}"]
    said = jail.build([*command, *task.subject.flags, *task.subject.files], task.work)
    yield Output(time.time(), b"", "[alpha.security.ArrayBoundV2]" in said or "cstring.OutOfBounds]" in said)


def plain_build(task: Task) -> Outputs:
    jail.build(["gcc", "-O0", "-w", *task.subject.flags, *task.subject.files, "-lm"], task.work)
    yield Output(time.time(), b"", True)


@dataclass(frozen=True)
class Tool:
    name: str
    run: Callable[[Task], Outputs]
    programs: tuple[str, ...]
    gives_inputs: bool = True
    # It can use more than one core, or is the measure for one that can.
    runs_alone: bool = False
    needs_fuzz_target: bool = False

    def is_installed(self) -> bool:
        return all(shutil.which(program) for program in self.programs)


TOOLS = [
    Tool("Breachpoint", breachpoint, ("breachpoint",), runs_alone=True),
    Tool("libFuzzer", libfuzzer, ("clang",), needs_fuzz_target=True),
    Tool(
        "libFuzzer, value profile", partial(libfuzzer, uses_values=True), ("clang",), needs_fuzz_target=True
    ),
    Tool("KLEE", klee, ("klee", "clang", "llvm-link")),
    Tool("AFL++", afl, ("afl-fuzz", "afl-clang-fast")),
    Tool("SymCC", symcc, ("symcc", "clang")),
    Tool("Clang analyzer", analyzer, ("clang",), gives_inputs=False),
    Tool("`gcc -O0`", plain_build, ("gcc",), gives_inputs=False, runs_alone=True),
]
