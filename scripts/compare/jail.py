"""Runs the peers, and the programs that they check, with no network and only one folder to write to."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

Command = Sequence[str | Path]
QUIET = subprocess.DEVNULL


class BuildError(Exception):
    pass


def build(command: Command, work: Path) -> str:
    """Returns what the compiler printed."""
    done = subprocess.run(command, cwd=work, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise BuildError(f"{command[0]} failed: {done.stderr[-500:]}")
    return done.stderr


def confined(command: Command, work: Path) -> Command:
    jail: Command = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", work, work]
    return [*jail, "--unshare-all", "--die-with-parent", *command]


@contextlib.contextmanager
def started(command: Command, work: Path, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
    with (work / "log").open("ab") as log:
        child = subprocess.Popen(
            command,
            cwd=work,
            env=os.environ | variables,
            stdin=QUIET,
            stdout=log,
            stderr=log,
            process_group=0,
        )
    try:
        yield child
    finally:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def run(program: Path, data: bytes, seconds: float, **variables: str) -> bytes:
    """Runs the program in its own folder, and returns what it printed as errors."""
    limited: Command = ["timeout", "--kill-after=1", f"{max(seconds, 0.01):.2f}", program]
    return subprocess.run(
        confined(limited, program.parent),
        cwd=program.parent,
        env=os.environ | variables,
        input=data,
        stdout=QUIET,
        stderr=subprocess.PIPE,
        check=False,
    ).stderr
