import { fingerprint, Tensor } from 'twinfer';
import { expect, test } from 'vitest';

function fnv1a(bytes: Uint8Array): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of bytes) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16).padStart(16, '0');
}

test("this file's hash is the published FNV-1a", () => {
  expect(fnv1a(Buffer.from('foobar'))).toBe('85944171f73967e8');
});

const NOISE = Uint8Array.from({ length: 4096 }, (_, index) => (index * index) % 251);

test.each<[string, Tensor, number]>([
  ['float32', new Tensor('float32', [1, -0, Infinity, 0.1], [2, 2]), 1],
  ['a scalar', new Tensor('int64', [-5], []), 7],
  ['no elements', new Tensor('int32', [], [2 ** 33, 0]), 6],
  ['bool', new Tensor('bool', [true, false]), 9],
  ['float16', new Tensor('float16', Uint16Array.of(0x3c00)), 10],
  ['part of a buffer', new Tensor('uint8', NOISE.subarray(3, 4003), [40, 100]), 2],
])('follows the definition in twinfer.h: %s', (_, tensor, onnxNumber) => {
  const { data, dims } = tensor;
  const header = BigInt64Array.from([onnxNumber, dims.length, ...dims], BigInt);
  const elements = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  expect(fingerprint(tensor)).toBe(fnv1a(Buffer.concat([new Uint8Array(header.buffer), elements])));
});
