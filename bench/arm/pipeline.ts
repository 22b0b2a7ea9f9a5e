// Runs a loop through llvm-mca's model of a core.
import { execFileSync } from 'node:child_process';

const ITERATIONS = 100;

export const DOT_CORES = ['cortex-a55', 'cortex-a76', 'neoverse-n1', 'neoverse-v2'];
export const MODELLED_CORES = ['cortex-a53', 'cortex-a55', 'cortex-a72', ...DOT_CORES.slice(1)];

interface Report {
  CodeRegions: [{ SummaryView: { TotalCycles: number } }];
  TargetInfo: { Resources: [string] };
}

export interface Timing {
  cycles: number;
  /** LLVM lends one core's scheduling model to others. The names of its units tell which. */
  model: string;
}

/**
 * The issue cycles of a loop on Cortex-A55, by its optimisation guide. An instruction on 128 bits
 * issues only as the first of a pair, and a load or store moves 64 or 128 bits in a cycle. It sees
 * no latencies, so it suits only a loop whose instructions need not wait for each other.
 */
export function timeByGuide(lines: string[]): Timing {
  let [cycles, hasFreeSlot] = [0, false];
  for (const line of lines) {
    const registers = line.match(/\bq\d+|\bv\d+\.(16b|8h|4s|2d)/g)?.length ?? 0;
    const fitsSecondSlot = registers === 0 && !/^(ldp|stp)/.test(line);
    if (hasFreeSlot && fitsSecondSlot) {
      hasFreeSlot = false;
      continue;
    }
    const isLoad = line.startsWith('ld');
    const taken = Math.max(1, isLoad ? 2 * registers : line.startsWith('st') ? registers : 1);
    cycles += taken;
    hasFreeSlot = taken === 1 && !isLoad;
  }
  return { cycles, model: 'its guide' };
}

export function timeLoop(core: string, lines: string[]): Timing {
  const output = execFileSync(
    'llvm-mca',
    ['-mtriple=aarch64', `-mcpu=${core}`, `-iterations=${String(ITERATIONS)}`, '--json'],
    { input: lines.join('\n'), encoding: 'utf8', maxBuffer: Infinity },
  );
  const report = JSON.parse(output) as Report;
  return {
    cycles: report.CodeRegions[0].SummaryView.TotalCycles / ITERATIONS,
    model: report.TargetInfo.Resources[0].replace(/Unit.*/, ''),
  };
}
