import { bytesOf, onnxNumberOf } from './element_types.ts';
import { toTensor, type TensorLike } from './tensor.ts';

/** Sixteen hexadecimal digits that stand for a tensor's type, shape and bits, as the CLI prints. */
export function fingerprint(tensor: TensorLike): string {
  const { type, data, dims } = toTensor(tensor);
  const header = BigInt64Array.from([onnxNumberOf(type), dims.length, ...dims], BigInt);

  // 64-bit FNV-1a in two halves, because BigInt is slow. Its prime is 2^40 + 0x1b3.
  let high = 0xcbf29ce4;
  let low = 0x84222325;
  for (const bytes of [bytesOf(header), bytesOf(data)]) {
    for (const byte of bytes) {
      low = (low ^ byte) >>> 0;
      const product = low * 0x1b3;
      high = (Math.imul(high, 0x1b3) + (low << 8) + Math.floor(product / 2 ** 32)) >>> 0;
      low = product >>> 0;
    }
  }
  return [high, low].map((half) => half.toString(16).padStart(8, '0')).join('');
}
