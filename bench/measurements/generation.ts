// Tokens a second under unmodified transformers.js, in a page's worker and in place.
import { execFileSync } from 'node:child_process';
import path from 'node:path';

import { openTab } from '../../harness/chromium.ts';
import { MODELS_FOLDER } from '../../harness/fetched_models.ts';
import { ISOLATION_HEADERS } from '../../harness/headers.ts';
import { callSetup } from '../../harness/setup_script.ts';
import { closing } from '../arenas.ts';
import type * as Script from '../hosts/generation_script.ts';
import { ratio } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { alternate } from '../turns.ts';
import { describeSettings, type Job } from './job.ts';

const MODELS = { whisper: 'Whisper tiny', smollm2: 'SmolLM2-135M, 4 bits' } as const;
const TOKENS = 48;

export function generation({ settings, schedule }: Job): Promise<Table[]> {
  for (const script of ['tools/models/fetch.sh', 'tests/drop_in/fetch.sh'])
    execFileSync('bash', [script], { stdio: ['ignore', 2, 2] });
  const libraries = callSetup('npm_environment', path.resolve('tests/drop_in/libraries'));
  const opening = openTab<typeof Script>({
    script: new URL('../hosts/generation_script.ts', import.meta.url),
    folders: {
      '/hub': path.join(MODELS_FOLDER, '../hub'),
      '/transformers': path.join(libraries, 'node_modules/@huggingface/transformers/dist'),
    },
    imports: {
      'onnxruntime-web/webgpu': '/dist/browser.js',
      'onnxruntime-common': '/dist/browser.js',
    },
    headers: ISOLATION_HEADERS,
  });
  return closing(opening, async (tab) => {
    const rows = [];
    for (const name of ['whisper', 'smollm2'] as const) {
      const enter = async (worker: boolean) => {
        const id = await tab.call('load', name, { worker, intraOpNumThreads: settings.threads });
        return () => tab.call('stepTime', id, TOKENS);
      };
      const turns = { worker: await enter(true), inPlace: await enter(false) };
      const { worker, inPlace } = await alternate(turns, {
        ...schedule,
        rounds: schedule.rounds ?? 3,
      });
      const rates = [worker, inPlace].map((step) => (1000 / step).toFixed(1));
      rows.push([MODELS[name], ...rates, ratio(inPlace / worker)]);
    }
    return [
      {
        title: `Generation: Chromium ${parseInt(tab.version)}, ${describeSettings(settings)}`,
        note: `Tokens a second under transformers.js, over ${TOKENS} tokens`,
        columns: ['Model', 'In a worker', 'In place', 'Ratio'],
        rows,
      },
    ];
  });
}
