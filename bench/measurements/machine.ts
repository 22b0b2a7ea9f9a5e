// What someone who is sent a board's results needs to know of it.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import os from 'node:os';

import { callCli, CLI } from '../cli_contestant.ts';
import { megabytes } from '../report/figures.ts';
import type { Table } from '../report/results.ts';

const lineOf = (file: string) =>
  existsSync(file) ? readFileSync(file, 'utf8').replaceAll('\0', '').trim() : '';

export const hasHalfUnits = () => /\basimdhp\b/.test(lineOf('/proc/cpuinfo'));

export async function machine(): Promise<Table[]> {
  const info = await callCli<{ cpu: string; features: string[]; isa: string }>('info');
  const clocks = os.cpus().map(({ speed }) => speed);
  return [
    {
      title: 'This machine',
      note: execFileSync(CLI, ['--version'], { encoding: 'utf8' }).trim(),
      columns: ['What', 'It is'],
      rows: [
        ['Board', lineOf('/proc/device-tree/model')],
        ['CPU', info.cpu],
        ['Features', info.features.join(' ')],
        ['Kernels', info.isa],
        ['Cores, at MHz', clocks.join(' ')],
        ['Governor', lineOf('/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor')],
        ['Memory, MB', megabytes(os.totalmem())],
        ['System', `${os.type()} ${os.release()}, Node ${process.version}`],
      ].filter(([, value]) => value),
    },
  ];
}
