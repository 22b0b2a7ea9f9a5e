import { execFileSync } from 'node:child_process';
import path from 'node:path';

import { expect, test } from 'vitest';

import { MODELS_FOLDER } from '../../harness/fetched_models.ts';

test.runIf(process.env.TWINFER_FULL === '1')(
  'the chat example answers a question',
  () => {
    const script = ['--import', 'tsx', 'examples/chat/chat.ts'];
    const words = [path.join(MODELS_FOLDER, '../hub/smollm2'), 'What is the capital of France?'];
    const reply = execFileSync(process.execPath, [...script, ...words], { encoding: 'utf8' });
    expect(reply).toMatch(/^The capital of France is Paris\b/);
  },
  60_000,
);
