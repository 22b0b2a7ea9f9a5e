// PNG files of 8 bits, read and written without the libraries under test.
import { crc32, deflateSync, inflateSync } from 'node:zlib';

const SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex');
const CHANNELS_OF_COLOUR_TYPE: Record<number, number> = { 0: 1, 2: 3, 6: 4 };

export interface Picture {
  width: number;
  height: number;
  at(x: number, y: number): number[];
}

function word(number: number): Buffer {
  return Buffer.from(number.toString(16).padStart(8, '0'), 'hex');
}

export function pngChunk(name: string, contents: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(name), contents]);
  return Buffer.concat([word(contents.length), body, word(crc32(body))]);
}

/** `edit` may change the compressed rows. */
export function writePng({ width, height, at }: Picture, edit = (rows: Buffer) => [rows]): Buffer {
  const rows = Array.from({ length: height }, (_, y) => [
    0,
    ...Array.from({ length: width }, (_, x) => at(x, y)).flat(),
  ]);
  return Buffer.concat([
    SIGNATURE,
    pngChunk('IHDR', Buffer.concat([word(width), word(height), Buffer.of(8, 2, 0, 0, 0)])),
    ...edit(deflateSync(Buffer.from(rows.flat()), { level: 0 })).map((part) =>
      pngChunk('IDAT', part),
    ),
    pngChunk('IEND', Buffer.of()),
  ]);
}

export function readPng(file: Buffer): Picture {
  const [width, height] = [file.readUInt32BE(16), file.readUInt32BE(20)];
  const channels = CHANNELS_OF_COLOUR_TYPE[file[25]!]!;
  const parts = [];
  for (let at = SIGNATURE.length; at < file.length; at += 12 + file.readUInt32BE(at)) {
    if (file.toString('latin1', at + 4, at + 8) === 'IDAT')
      parts.push(file.subarray(at + 8, at + 8 + file.readUInt32BE(at)));
  }
  const bytes = inflateSync(Buffer.concat(parts));
  const stride = 1 + width * channels;
  const byte = (index: number, y: number) =>
    index < 0 || y < 0 ? 0 : bytes[y * stride + 1 + index]!;
  for (let y = 0; y < height; y++) {
    for (let index = 0; index < width * channels; index++) {
      const [left, up, corner] = [
        byte(index - channels, y),
        byte(index, y - 1),
        byte(index - channels, y - 1),
      ];
      const gap = (value: number) => Math.abs(left + up - corner - value);
      const paeth = [left, up, corner].reduce((best, each) =>
        gap(each) < gap(best) ? each : best,
      );
      bytes[y * stride + 1 + index]! += [0, left, up, (left + up) >> 1, paeth][bytes[y * stride]!]!;
    }
  }
  return {
    width,
    height,
    at: (x, y) => Array.from({ length: channels }, (_, channel) => byte(x * channels + channel, y)),
  };
}

export function plain(width: number, height: number, colour = [40, 40, 40]): Picture {
  return { width, height, at: () => colour };
}
