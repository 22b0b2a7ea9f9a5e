// Compares two runs byte by byte, and says where they part.
import type { Tensors } from '../../../harness/case_folder.ts';
import { describeShape, valuesOf } from '../../../harness/closeness.ts';
import { bytesOf, type PlainTensor } from '../../../harness/npy.ts';
import {
  describeRun,
  runSamples,
  type Run,
  type SampleResult,
  type Step,
} from './runners/target.ts';

/** The row of the sample "batch" that the sample "row" holds alone. */
const LONE_ROW = 1;

const LISTED_OUTPUTS = 10;

export interface FinishedRun {
  run: Run;
  results: SampleResult[];
}

export async function finish(run: Run): Promise<FinishedRun> {
  return { run, results: await runSamples(run) };
}

function findDifference(left?: PlainTensor, right?: PlainTensor): string | undefined {
  if (!left || !right) return 'is missing from one side';
  if (describeShape(left) !== describeShape(right)) {
    return `is ${describeShape(left)} against ${describeShape(right)}`;
  }
  const [leftBytes, rightBytes] = [bytesOf(left), bytesOf(right)];
  if (leftBytes.equals(rightBytes)) return undefined;

  const width = left.data.BYTES_PER_ELEMENT;
  const index = Math.floor(leftBytes.findIndex((byte, at) => byte !== rightBytes[at]) / width);
  const show = (tensor: PlainTensor) => {
    const bytes = Buffer.from(bytesOf(tensor).subarray(index * width, (index + 1) * width));
    return `${String(valuesOf(tensor)[index])} (0x${bytes.reverse().toString('hex')})`;
  };
  return `has ${show(left)} against ${show(right)} at index ${String(index)}`;
}

function listDifferences(left: Tensors, right: Tensors): string[] {
  const lines = Object.keys({ ...left, ...right }).flatMap((name) => {
    const difference = findDifference(left[name], right[name]);
    return difference ? [`output "${name}" ${difference}`] : [];
  });
  if (lines.length <= LISTED_OUTPUTS) return lines;
  return [...lines.slice(0, LISTED_OUTPUTS), `and ${String(lines.length - LISTED_OUTPUTS)} more`];
}

/** Names the first step at which two traces differ, if they do. */
export function findDivergence(left: Step[], right: Step[]): string | undefined {
  const show = (step?: Step) => (step ? `"${step.node}" (${step.op} ${step.shape})` : 'nothing');
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const [one, other] = [left[index], right[index]];
    if (show(one) !== show(other)) {
      return `the plans differ at step ${String(index)}: ${show(one)} against ${show(other)}`;
    }
    if (one?.fingerprint !== other?.fingerprint)
      return `the first node that differs is ${show(one)}`;
  }
  return undefined;
}

/** Reports the first sample whose bytes differ, after running both sides again with a trace. */
export async function findMismatch(
  left: FinishedRun,
  right: FinishedRun,
): Promise<string | undefined> {
  for (const [index, { sample, outputs }] of left.results.entries()) {
    const differences = listDifferences(outputs, right.results[index]?.outputs ?? {});
    if (differences.length === 0) continue;

    const traceOf = async ({ run }: FinishedRun) =>
      (await runSamples({ ...run, traced: true }))[index]?.steps ?? [];
    const divergence = findDivergence(await traceOf(left), await traceOf(right));
    return [
      `${describeRun(left.run)} and ${describeRun(right.run)} differ on ${sample.folder}:`,
      divergence ?? 'their traces agree, so either tracing or chance changes the bits',
      ...differences,
    ].join('\n  ');
  }
  return undefined;
}

function loneRowOf({ type, data, dims: [rows = 1, ...rest] }: PlainTensor): PlainTensor {
  const length = data.length / rows;
  const row = data.subarray(LONE_ROW * length, (LONE_ROW + 1) * length);
  return { type, data: row, dims: [1, ...rest] };
}

/** Reports a row whose bytes depend on whether it is run alone. */
export function findRowMismatch({ run, results }: FinishedRun): string | undefined {
  const [batch, row] = ['batch', 'row'].map((name) =>
    results.find(({ sample }) => sample.name === name),
  );
  if (!batch || !row) return undefined;
  const sliced = Object.entries(batch.outputs).map(
    ([name, all]) => [name, loneRowOf(all)] as const,
  );
  const differences = listDifferences(Object.fromEntries(sliced), row.outputs);
  if (differences.length === 0) return undefined;
  const heading = `on ${describeRun(run)}, a row of a batch differs from ${row.sample.folder}:`;
  return [heading, ...differences].join('\n  ');
}
