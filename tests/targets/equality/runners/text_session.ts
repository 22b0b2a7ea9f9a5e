// package_session.ts, for the engines that are reached by text alone.
import type { PackageJob } from './package_job.ts';
import { runJob } from './package_session.ts';
import { parseWithTensors, stringifyWithTensors, type Base64 } from './tensor_json.ts';

const BASE64: Base64 = {
  encode: (bytes) => bytes.toBase64(),
  decode: (text) => Uint8Array.fromBase64(text),
};

/** Gives one line, which holds the results or an error's text. */
export async function answerJob(text: string): Promise<string> {
  const answer = await runJob(parseWithTensors(text, BASE64) as PackageJob).catch(String);
  return stringifyWithTensors(answer, BASE64);
}
