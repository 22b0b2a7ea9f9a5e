// Prints the lines of a text file that are nearest in meaning to a query.
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { parseArgs } from 'node:util';

import { Tokenizer } from '@huggingface/tokenizers';
import { InferenceSession, Tensor } from 'twinfer';

const HUB =
  'https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9';
const MOST_TOKENS = 256;
const MATCHES = 3;

const { values, positionals } = parseArgs({
  options: { model: { type: 'string' } },
  allowPositionals: true,
});
const [query, file] = positionals;
if (query === undefined || file === undefined) {
  console.error('usage: search.ts QUERY FILE [--model FOLDER]');
  process.exit(2);
}

async function readModelFile(name: string): Promise<Uint8Array> {
  if (values.model !== undefined) return readFile(path.join(values.model, name));
  const response = await fetch(`${HUB}/${name}`);
  if (!response.ok) throw new Error(`${response.url} gave status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

// Unlike Buffer's toString, this drops a byte order mark.
const decode = (bytes: Uint8Array) => new TextDecoder().decode(bytes);

const lines = decode(await readFile(file))
  .split('\n')
  .map((line) => line.trim())
  .filter((line) => line !== '');
const tokenizer = new Tokenizer(JSON.parse(decode(await readModelFile('tokenizer.json'))), {});
const session = await InferenceSession.create(await readModelFile('onnx/model.onnx'));

/** The mean of the tokens' vectors, scaled to a length of 1. */
async function embed(text: string): Promise<number[]> {
  const ids = tokenizer.encode(text).ids.slice(0, MOST_TOKENS);
  const row = (numbers: number[]) => new Tensor('int64', numbers, [1, ids.length]);
  const { last_hidden_state: tokens } = await session.run({
    input_ids: row(ids),
    attention_mask: row(ids.map(() => 1)),
    token_type_ids: row(ids.map(() => 0)),
  });
  const width = tokens!.size / ids.length;
  const sum = new Array<number>(width).fill(0);
  (tokens!.data as Float32Array).forEach((value, index) => (sum[index % width]! += value));
  const length = Math.hypot(...sum);
  return sum.map((value) => value / length);
}

const wanted = await embed(query);
const matches: { line: string; cosine: number }[] = [];
for (const line of lines) {
  const vector = await embed(line);
  matches.push({ line, cosine: vector.reduce((sum, value, i) => sum + value * wanted[i]!, 0) });
}
await session.release();

matches.sort((a, b) => b.cosine - a.cosine);
for (const { line, cosine } of matches.slice(0, MATCHES)) console.log(cosine.toFixed(3), line);
