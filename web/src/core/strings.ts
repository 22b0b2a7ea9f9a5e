// The engine's form of a tensor of strings: the offset of each one's end, and then their UTF-8.

export function encodeStrings(strings: string[]): Uint8Array {
  const start = 4 * strings.length;
  const bytes = new Uint8Array(strings.reduce((sum, text) => sum + 3 * text.length, start));
  const ends = new Uint32Array(bytes.buffer, 0, strings.length);
  const encoder = new TextEncoder();
  let end = 0;
  strings.forEach((text, index) => {
    ends[index] = end += encoder.encodeInto(text, bytes.subarray(start + end)).written;
  });
  return bytes.subarray(0, start + end);
}

export function decodeStrings(buffer: ArrayBufferLike, count: number): string[] {
  const text = new Uint8Array(buffer, 4 * count);
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  let start = 0;
  return Array.from(new Uint32Array(buffer, 0, count), (end) =>
    decoder.decode(text.subarray(start, (start = end))),
  );
}
