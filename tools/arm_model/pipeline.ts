// Runs a loop through llvm-mca's model of a core.
import { execFileSync } from 'node:child_process';

const ITERATIONS = 300;

interface Report {
  CodeRegions: [{ SummaryView: { TotalCycles: number } }];
  TargetInfo: { Resources: [string] };
}

export interface Timing {
  cycles: number;
  /** LLVM lends one core's scheduling model to others. The names of its units tell which. */
  model: string;
}

export function timeLoop(mca: string, core: string, lines: string[]): Timing {
  const output = execFileSync(
    mca,
    ['-mtriple=aarch64', `-mcpu=${core}`, `-iterations=${String(ITERATIONS)}`, '--json'],
    { input: lines.join('\n'), encoding: 'utf8' },
  );
  const report = JSON.parse(output) as Report;
  return {
    cycles: report.CodeRegions[0].SummaryView.TotalCycles / ITERATIONS,
    model: report.TargetInfo.Resources[0].replace(/Unit.*/, ''),
  };
}
