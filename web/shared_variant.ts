// Makes a linked module into one that threads can share, so that no second link is needed.
//
// Two things change. The imported memory becomes shared. And the static data moves to a custom
// section, which src/wasm/wasm_instance.ts copies in once: each helper's instance would write it anew.
// For that reason the start function goes too. It only clears variables, in a memory that is new.
import { STATIC_DATA } from './src/wasm/wasm_instance.ts';

// From the binary format of the WebAssembly specification.
const HEADER_BYTES = 8;
const SECTION = { custom: 0, import: 2, start: 8, data: 11, dataCount: 12 };
const IMPORT = { function: 0, memory: 2 };
const LIMITS = { withMaximum: 1, sharedWithMaximum: 3 };
const ACTIVE_AT_CONSTANT = [0, 0x41];

class Reader {
  offset = 0;
  readonly bytes: Buffer;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  byte(): number {
    return this.bytes.readUInt8(this.offset++);
  }

  /** LEB128, which is the same signed or not for what is positive. */
  integer(): number {
    const byte = this.byte();
    return byte < 128 ? byte : byte - 128 + 128 * this.integer();
  }

  /** A length, and so many bytes. */
  run(): Buffer {
    const length = this.integer();
    return this.bytes.subarray(this.offset, (this.offset += length));
  }
}

function encoded(value: number): number[] {
  return value < 128 ? [value] : [128 + (value % 128), ...encoded(Math.floor(value / 128))];
}

function withLength(bytes: Buffer): Buffer {
  return Buffer.concat([Buffer.from(encoded(bytes.length)), bytes]);
}

function withSharedMemory(imports: Buffer): Buffer {
  const reader = new Reader(Buffer.from(imports));
  for (let left = reader.integer(); left > 0; left--) {
    const name = `${reader.run().toString()}.${reader.run().toString()}`;
    const kind = reader.byte();
    if (kind === IMPORT.memory && reader.bytes[reader.offset] === LIMITS.withMaximum) {
      reader.bytes[reader.offset] = LIMITS.sharedWithMaximum;
      return reader.bytes;
    }
    if (kind !== IMPORT.function) throw new Error(`a helper could not supply the import ${name}`);
    reader.integer();
  }
  throw new Error('the module imports no memory');
}

function staticData(data: Buffer): Buffer {
  const reader = new Reader(data);
  const segments = Array.from({ length: reader.integer() }, () => {
    if (ACTIVE_AT_CONSTANT.some((byte) => byte !== reader.byte())) {
      throw new Error('a data segment has no fixed address');
    }
    const address = reader.integer();
    reader.byte(); // The end of the address's expression.
    return { address, bytes: reader.run() };
  });
  const start = Math.min(...segments.map(({ address }) => address));
  const end = Math.max(...segments.map(({ address, bytes }) => address + bytes.length));
  const image = Buffer.alloc(4 + end - start);
  image.writeUInt32LE(start);
  for (const { address, bytes } of segments) image.set(bytes, 4 + address - start);
  return Buffer.concat([withLength(Buffer.from(STATIC_DATA)), image]);
}

export function sharedVariant(module: Buffer): Buffer {
  const parts = [module.subarray(0, HEADER_BYTES)];
  const add = (id: number, content: Buffer) => parts.push(Buffer.of(id), withLength(content));
  const reader = new Reader(module.subarray(HEADER_BYTES));
  while (reader.offset < reader.bytes.length) {
    const [id, content] = [reader.byte(), reader.run()];
    if (id === SECTION.import) add(id, withSharedMemory(content));
    else if (id === SECTION.data) add(SECTION.custom, staticData(content));
    else if (id !== SECTION.dataCount && id !== SECTION.start) add(id, content);
  }
  return Buffer.concat(parts);
}
