// JSON that keeps typed arrays, for an engine that is reached by text alone.
import type { PlainTensor } from '../../../../harness/npy.ts';

export interface Base64 {
  encode(bytes: Uint8Array): string;
  /** Into a buffer of their own. */
  decode(text: string): Uint8Array;
}

interface StoredArray {
  typedArray: string;
  bytes: string;
}

type ArrayConstructors = Record<string, new (buffer: ArrayBufferLike) => PlainTensor['data']>;

export function stringifyWithTensors(value: unknown, base64: Base64): string {
  return JSON.stringify(value, (_key, each: unknown) => {
    if (!ArrayBuffer.isView(each)) return each;
    const bytes = base64.encode(new Uint8Array(each.buffer, each.byteOffset, each.byteLength));
    return { typedArray: each.constructor.name, bytes } satisfies StoredArray;
  });
}

export function parseWithTensors(text: string, base64: Base64): unknown {
  return JSON.parse(text, (_key, each: Partial<StoredArray> | null) => {
    const kind = each?.typedArray && (globalThis as unknown as ArrayConstructors)[each.typedArray];
    return kind ? new kind(base64.decode(each.bytes ?? '').buffer) : each;
  });
}
