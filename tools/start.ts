// Reads one handwritten digit with the CLI and with the npm package, and compares their bits.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { parse } from 'npyjs';
import { fingerprint, InferenceSession, Tensor } from 'twinfer';

const CLI = 'build/native/twinfer';
const MODEL = 'examples/digits/digits.onnx';
const IMAGE = 'examples/digits/digit.npy';
const SIDE = 8;
const RUNS = 2000;

interface Result {
  target: string;
  probabilities: Float32Array;
  bestMs: number;
  fingerprint: string;
}

interface RunReport {
  isa: string;
  outputs: [{ fingerprint: string; file: string }];
}

function readFloats(path: string): Float32Array {
  return parse(new Uint8Array(readFileSync(path)).buffer).data as Float32Array;
}

function callCli(command: string, ...options: string[]): unknown {
  const model = [MODEL, '--input', `image=${IMAGE}`, '--reproducible', '--threads', '1'];
  return JSON.parse(
    execFileSync(CLI, [command, ...model, ...options, '--json'], { encoding: 'utf8' }),
  );
}

function runNatively(): Result {
  const folder = mkdtempSync(join(tmpdir(), 'twinfer-'));
  try {
    const { isa, outputs } = callCli('run', '--output-dir', folder) as RunReport;
    const { best_ms } = callCli('bench', '--runs', String(RUNS)) as { best_ms: number };
    return {
      target: `native (${isa})`,
      probabilities: readFloats(outputs[0].file),
      bestMs: best_ms,
      fingerprint: outputs[0].fingerprint,
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function runInWasm(pixels: Float32Array): Promise<Result> {
  const session = await InferenceSession.create(MODEL, {
    reproducible: true,
    executionProviders: ['wasm'],
  });
  const feeds = { image: new Tensor('float32', pixels, [1, 1, SIDE, SIDE]) };
  const { probabilities } = await session.run(feeds);
  if (!probabilities) throw new Error(`${MODEL} has no output "probabilities"`);

  let bestMs = Infinity;
  for (let run = 0; run < RUNS; run++) {
    const start = performance.now();
    await session.run(feeds);
    bestMs = Math.min(bestMs, performance.now() - start);
  }
  await session.release();
  return {
    target: `wasm (Node ${parseInt(process.versions.node)})`,
    probabilities: probabilities.data as Float32Array,
    bestMs,
    fingerprint: fingerprint(probabilities),
  };
}

function drawing(pixels: Float32Array): string {
  const shades = ' ░▒▓█';
  const darkest = Math.max(...pixels);
  const cells = Array.from(pixels, (ink) =>
    shades.charAt(Math.round((ink / darkest) * (shades.length - 1))).repeat(2),
  );
  const rowAt = (y: number) => `    ${cells.slice(y * SIDE, (y + 1) * SIDE).join('')}`;
  return Array.from({ length: SIDE }, (_, y) => rowAt(y)).join('\n');
}

function tableRow(...cells: string[]): string {
  return cells
    .map((cell) => cell.padEnd(18))
    .join('')
    .trimEnd();
}

function resultRow(result: Result): string {
  const confidence = Math.max(...result.probabilities);
  const answer = `${result.probabilities.indexOf(confidence)} (${(100 * confidence).toFixed(2)}%)`;
  return tableRow(result.target, answer, `${result.bestMs.toFixed(3)} ms`, result.fingerprint);
}

const pixels = readFloats(IMAGE);
const native = runNatively();
const wasm = await runInWasm(pixels);

console.log(`\n${MODEL} reads this digit, in reproducible arithmetic:\n\n${drawing(pixels)}\n`);
console.log(tableRow('target', 'answer', 'best time', 'fingerprint'));
console.log(resultRow(native));
console.log(resultRow(wasm));
if (native.fingerprint === wasm.fingerprint) {
  console.log('\nThe fingerprints match: both gave the same bits.');
} else {
  console.error('\nerror: the fingerprints differ, which is a bug in twinfer.');
  process.exitCode = 1;
}
