#!/usr/bin/env python3
"""Writes a program of many files for `benchmark.py save`. Each function reads the input, and calls one of a later file."""

import argparse
import random
from pathlib import Path

FUNCTIONS_PER_FILE = 24
LINES_PER_FUNCTION = 13

HEADER = """#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
struct state { const uint8_t *data; size_t size, at; uint32_t sum; uint8_t seen[32]; };
"""

MAIN = """#include <stdio.h>
#include "state.h"
uint32_t step_0_0(struct state *);
int main(void) {
    static uint8_t data[256];
    struct state state = {data, fread(data, 1, sizeof data, stdin)};
    return step_0_0(&state) & 1;
}
"""


def function(name: str, callees: list[str], chance: random.Random) -> str:
    calls = "".join(
        f"    if (byte == {97 + at}) return {callee}(state);\n" for at, callee in enumerate(callees)
    )
    return f"""uint32_t {name}(struct state *state) {{
    if (state->at >= state->size) return state->sum;
    uint8_t byte = state->data[state->at++], copy[{chance.choice((8, 16, 24))}] = {{0}};
    for (size_t i = 0; i < sizeof copy && state->at + i < state->size; i++) {{
        if (state->data[state->at + i] == {chance.randrange(256)}) break;
        copy[i] = state->data[state->at + i];
    }}
    state->seen[byte % 32] ^= copy[byte % sizeof copy];
    state->sum = state->sum * {chance.randrange(3, 999)}u + byte;
{calls}    return state->sum;
}}

"""


def source(number: int, files: int, chance: random.Random) -> str:
    """The first function of a file leads to its others, and those to two more files, so all can be reached."""
    later = [f"step_{other}_0" for other in (2 * number + 1, 2 * number + 2) if other < files]
    text = ""
    for at in reversed(range(FUNCTIONS_PER_FILE)):
        own = [f"step_{number}_{other}" for other in (2 * at + 1, 2 * at + 2) if other < FUNCTIONS_PER_FILE]
        text += function(f"step_{number}_{at}", own + later[at % 2 :][:1], chance)
    return '#include "state.h"\n' + "".join(f"uint32_t {name}(struct state *);\n" for name in later) + text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="which must not exist")
    parser.add_argument("lines", type=int, help="about how many")
    options = parser.parse_args()
    files, chance = max(1, options.lines // (FUNCTIONS_PER_FILE * LINES_PER_FUNCTION)), random.Random(1)
    options.folder.mkdir()
    (options.folder / "state.h").write_text(HEADER)
    (options.folder / "main.c").write_text(MAIN)
    for number in range(files):
        (options.folder / f"part_{number}.c").write_text(source(number, files, chance))


if __name__ == "__main__":
    main()
