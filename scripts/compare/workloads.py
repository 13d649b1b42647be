"""The programs that the tools are compared on."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

FROM_STDIN = Path(__file__).with_name("from_stdin.c").resolve()
OVERFLOW_CWES = ("CWE121", "CWE122", "CWE124", "CWE126", "CWE127")
PAPER = "CWE121_Stack_Based_Buffer_Overflow__CWE129_fgets_"
# Peers have no model of a socket, and the last two families cannot fault on x86-64 Linux.
LEFT_OUT = re.compile(r"socket|w32|sizeof_|wchar_t.*snprintf")


@dataclass(frozen=True)
class Subject:
    name: str
    files: list[Path]
    flags: list[str] = field(default_factory=list)
    # How much symbolic input KLEE gets.
    stdin_bytes: int = 32
    takes_arguments: bool = False
    # For a bug that was fixed: the same program after the fix.
    fixed: "Subject | None" = None
    # It has `LLVMFuzzerTestOneInput` in place of `main`.
    is_fuzz_target: bool = False

    def as_program(self) -> "Subject":
        if not self.is_fuzz_target:
            return self
        return replace(self, files=[*self.files, FROM_STDIN], is_fuzz_target=False)


def juliet(suite: Path) -> list[Subject]:
    """The bad halves of the buffer cases."""
    cases = defaultdict(list)
    for file in sorted(suite.glob("testcases/**/CWE12*.c")):
        if file.name.startswith(OVERFLOW_CWES) and not LEFT_OUT.search(file.name):
            cases[re.sub(r"(?<=\d)[a-e]$", "", file.stem)].append(file)
    support = suite / "testcasesupport"
    flags = ["-DINCLUDEMAIN", "-DOMITGOOD", f"-I{support}"]
    return [Subject(name, [*files, support / "io.c"], flags, 14) for name, files in cases.items()]


def paper(suite: Path) -> list[Subject]:
    return [case for case in juliet(suite) if case.name.startswith(PAPER)]


def sample(suite: Path, size: int) -> list[Subject]:
    others = [case for case in juliet(suite) if not case.name.startswith(PAPER)]
    return random.Random(1).sample(others, min(size, len(others)))


def annotated(folder: Path) -> list[Subject]:
    """The programs with a `main` and a `// bug: out-of-bounds`."""
    texts = {file: file.read_text() for file in sorted(folder.rglob("*.c"))}
    return [
        Subject(file.stem, [file], stdin_bytes=64, takes_arguments="argv[" in text or "fopen(" in text)
        for file, text in texts.items()
        if "// bug: out-of-bounds" in text and " main(" in text
    ]


def project(folder: Path, name: str, fixed: Subject | None = None) -> Subject:
    return Subject(
        name, sorted(folder.glob("*.c")), [f"-I{folder}"], fixed=fixed, stdin_bytes=64, is_fuzz_target=True
    )


def parsers(folder: Path) -> list[Subject]:
    """Each folder holds the C files of a fuzz target and of its library."""
    return [project(each, each.name) for each in sorted(folder.iterdir())]


def bugs(folder: Path) -> list[Subject]:
    """Each folder holds a fuzz target and its library twice, in `before` and `after` a fix."""
    return [
        project(each / "before", each.name, project(each / "after", each.name))
        for each in sorted(folder.iterdir())
    ]


def guarded(size: int, tests: str, helpers: str = "") -> str:
    return f"""#include <stdio.h>
{helpers}
int main(void) {{
    unsigned char in[{size + 1}], table[16] = {{0}};
    if (fread(in, sizeof in, 1, stdin) != 1) return 0;
{tests}
    return table[in[{size}] % 17];
}}
"""


def growing(folder: Path) -> list[Subject]:
    """A bug behind a test of every byte: in a loop, in a row of branches, and after more and more code."""
    subjects = []
    for factor in (1, 10, 100):
        size = 8 * factor
        loop = f"for (int i = 0; i < {size}; i++) if (in[i] != 'A' + i % 26) return 0;"
        branches = "\n".join(f"if (in[{at}] != {65 + at % 26}) return 0;" for at in range(size))
        step = "static unsigned step{0}(unsigned n) {{ return n & 1 ? 3 * n + {0} : n / 2; }}"
        helpers = "\n".join(step.format(at) for at in range(4 * size))
        calls = "unsigned n = 1;\n" + "\n".join(f"n = step{at}(n);" for at in range(4 * size))
        for name, text, stdin_bytes in (
            ("Input length", guarded(size, loop), size + 1),
            ("Branches", guarded(size, branches), size + 1),
            ("Source size", guarded(1, calls + "\nif (in[0] != n % 251) return 0;", helpers), 2),
        ):
            file = folder / f"{name.split()[0]}{factor}.c"
            file.write_text(text)
            subjects.append(Subject(f"{name}, {factor}x", [file], stdin_bytes=stdin_bytes))
    return sorted(subjects, key=lambda subject: subject.name.split(",")[0])
