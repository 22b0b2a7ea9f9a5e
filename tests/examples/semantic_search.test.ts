import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';

import { describe, expect, test } from 'vitest';

import { MODELS_FOLDER } from '../../harness/fetched_models.ts';
import { scratchFolder } from '../web/support/scratch_folder.ts';

const NOTES = 'examples/semantic_search/notes.txt';

function search(query: string, file: string): string[] {
  const snapshots = path.join(
    MODELS_FOLDER,
    '../downloads/huggingface/models--Xenova--all-MiniLM-L6-v2/snapshots',
  );
  const model = path.join(snapshots, readdirSync(snapshots)[0]!);
  const script = ['--import', 'tsx', 'examples/semantic_search/search.ts'];
  const words = [...script, query, file, '--model', model];
  return execFileSync(process.execPath, words, { encoding: 'utf8' }).trimEnd().split('\n');
}

describe.runIf(process.env.TWINFER_FULL === '1')('semantic search', () => {
  const folder = scratchFolder();

  test('finds a line that shares no word with the query', () => {
    const found = search('how to cook risotto', NOTES);
    expect(found).toHaveLength(3);
    expect(found[0]).toMatch(/^0\.\d{3} Simmer the onions/);
  });

  test('reads a file with a byte order mark, CRLF, empty lines and a very long line', () => {
    const notes = readFileSync(NOTES, 'utf8');
    const [first = ''] = notes.split('\n');
    const file = path.join(folder, 'notes.txt');
    writeFileSync(file, `\ufeff${notes.replaceAll('\n', '\r\n\r\n')}${'word '.repeat(600)}`);
    expect(search(first, file)[0]).toBe(`1.000 ${first}`);
  });
});
