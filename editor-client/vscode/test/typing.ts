// Measures the time from a key to the next paint, with the extension at work and without it.
// Usage: npm run bench -- FOLDER FILE, with the variables that scripts/test-editors sets.

import * as path from "node:path";
import { goTo } from "./actions";
import { Workbench } from "./workbench";

const KEYS = 150;
const ROUNDS = 3;

function median(numbers: number[]): number {
  return [...numbers].sort((a, b) => a - b)[numbers.length >> 1] ?? NaN;
}

async function measure(folder: string, file: string, isBare: boolean): Promise<number[]> {
  const bench = new Workbench();
  await bench.start({ files: {}, isBare });
  const page = await bench.open({
    folder,
    payload: bench.opening(file),
  });
  await (isBare ? page.waitForTimeout(10_000) : page.getByText("still searching").waitFor());
  await goTo(page, 200, 1);
  const times = await page.evaluateHandle(() => {
    const all: number[] = [];
    const note = ({ timeStamp }: Event) =>
      // A task that is queued in a frame runs after its paint.
      requestAnimationFrame(() => setTimeout(() => all.push(performance.now() - timeStamp)));
    addEventListener("keydown", note, true);
    return all;
  });
  await page.keyboard.type("// some words\n".repeat(KEYS).slice(0, KEYS), { delay: 100 });
  const all = await times.jsonValue();
  await bench.quit();
  bench.remove();
  return all;
}

async function main([folder = ".", file = ""]: string[]): Promise<void> {
  const [bare, working]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    bare.push(...(await measure(path.resolve(folder), path.resolve(folder, file), true)));
    working.push(...(await measure(path.resolve(folder), path.resolve(folder, file), false)));
  }
  const [without, including] = [median(bare), median(working)];
  console.log(
    `median ${including.toFixed(1)} ms, and ${without.toFixed(1)} ms without: ${(including / without).toFixed(2)}`,
  );
}

void main(process.argv.slice(2));
