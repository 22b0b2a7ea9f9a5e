// Prints a chat model's reply, token by token.
import { readFile } from 'node:fs/promises';
import path from 'node:path';

import { Tokenizer } from '@huggingface/tokenizers';
import { InferenceSession, Tensor } from 'twinfer';

const MOST_TOKENS = 256;

const [folder, question] = process.argv.slice(2);
if (folder === undefined || question === undefined) {
  console.error('usage: chat.ts FOLDER QUESTION');
  process.exit(2);
}

const readJson = async (name: string) =>
  JSON.parse(new TextDecoder().decode(await readFile(path.join(folder, name)))) as object;
const config = (await readJson('config.json')) as Record<string, number>;
const tokenizer = new Tokenizer(await readJson('tokenizer.json'), {});
const session = await InferenceSession.create(path.join(folder, 'onnx/model.onnx'));

const headSize = config.head_dim ?? config.hidden_size! / config.num_attention_heads!;
const empty = new Tensor('float32', [], [1, config.num_key_value_heads!, 0, headSize]);
const pastNames = session.inputNames.filter((name) => name.startsWith('past_key_values.'));
const cache: Record<string, Tensor> = Object.fromEntries(pastNames.map((name) => [name, empty]));

let fresh = tokenizer.encode(
  `<|im_start|>user\n${question}<|im_end|>\n<|im_start|>assistant\n`,
).ids;
const promptLength = fresh.length;
const reply: number[] = [];
let printed = 0;
while (reply.length < MOST_TOKENS) {
  const length = promptLength + reply.length;
  const outputs = await session.run({
    input_ids: new Tensor('int64', fresh, [1, fresh.length]),
    attention_mask: new Tensor('int64', new BigInt64Array(length).fill(1n), [1, length]),
    ...cache,
  });
  // Passed on unread, the cache never leaves the engine.
  for (const name of pastNames) cache[name] = outputs[name.replace('past_key_values', 'present')]!;

  const scores = (outputs.logits!.data as Float32Array).subarray(-config.vocab_size!);
  const token = scores.reduce((best, score, index) => (score > scores[best]! ? index : best), 0);
  if (token === config.eos_token_id) break;
  fresh = [token];
  reply.push(token);

  // A token may end in the middle of a character.
  const text = tokenizer.decode(reply).replace(/\uFFFD+$/, '');
  process.stdout.write(text.slice(printed));
  printed = text.length;
}
console.log();
await session.release();
