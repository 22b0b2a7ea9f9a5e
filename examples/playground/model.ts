// Loads a model, and says what keeps it from loading.
import { InferenceSession } from 'twinfer';

import { messageOf } from './elements.ts';

const MOST_REASONS = 8;
/** The file may be from anywhere, and its loops may never end. */
const LIMITS = { timeLimit: 120_000 };

export interface ModelFiles {
  file: File;
  externalData: { path: string; data: File }[];
  /** Set if the model reads drawn digits: a sample to quantize it with. */
  digits?: File;
}

export interface Model extends ModelFiles {
  session: InferenceSession;
}

/** Of several files, the one named *.onnx is the model, and the rest are its external data. */
export function modelFilesOf(files: File[]): ModelFiles {
  const file = files.find(({ name }) => /\.onnx$/i.test(name)) ?? files[0]!;
  const data = files.filter((other) => other !== file);
  return { file, externalData: data.map((each) => ({ path: each.name, data: each })) };
}

/** The error tells of the first part that is unsupported. This lists them all. */
async function reasonsFor(error: unknown, file: File): Promise<string[]> {
  const isUnsupported = (error as { code?: string }).code === 'unsupported';
  const parts = isUnsupported ? await InferenceSession.check(file, LIMITS).catch(() => []) : [];
  if (parts.length <= 1) return [messageOf(error)];
  const reasons = parts.map(({ node, op, reason }) => `${op} "${node}": ${reason}`);
  const rest = reasons.splice(MOST_REASONS);
  return rest.length > 0 ? [...reasons, `and ${rest.length} more`] : reasons;
}

export async function loadModel(
  files: ModelFiles,
  options: InferenceSession.SessionOptions,
): Promise<Model> {
  const { file, externalData } = files;
  try {
    const session = await InferenceSession.create(file, { ...LIMITS, ...options, externalData });
    return { ...files, session };
  } catch (error) {
    const lines = [`Cannot open "${file.name}".`, ...(await reasonsFor(error, file))];
    throw new Error(lines.join('\n'), { cause: error });
  }
}
