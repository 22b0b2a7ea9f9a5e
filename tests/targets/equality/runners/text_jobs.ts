// Node's side of text_session.ts.
import type { PackageJob } from './package_job.ts';
import type { Result } from './target.ts';
import { parseWithTensors, stringifyWithTensors, type Base64 } from './tensor_json.ts';

const BASE64: Base64 = {
  encode: (bytes) => Buffer.from(bytes).toString('base64'),
  decode: (text) => new Uint8Array(Buffer.from(text, 'base64')),
};

export function writeJob(job: PackageJob): string {
  return stringifyWithTensors(job, BASE64);
}

export function readAnswer(text: string): Result[] {
  const answer = parseWithTensors(text, BASE64) as Result[] | string;
  if (typeof answer === 'string') throw new Error(answer);
  return answer;
}
