// As much of the web platform as the package uses, which Safari has and the jsc shell lacks.
declare function readFile(path: string, mode: 'binary'): Uint8Array;
declare function printErr(...words: unknown[]): void;

class FileUrl {
  readonly href: string;

  constructor(url: string, base = '') {
    this.href = url.replace(/^\.\//, base.slice(0, base.lastIndexOf('/') + 1));
  }

  toString() {
    return this.href;
  }
}

async function fetchFile(url: string | FileUrl) {
  const path = String(url).replace(/^file:\/\/(.*)/, (_all, rest: string) => decodeURI(rest));
  const bytes = readFile(path, 'binary');
  const chunks = [bytes].values();
  return {
    ok: true,
    headers: new Map(),
    body: { getReader: () => ({ read: async () => chunks.next() }) },
    arrayBuffer: async () => bytes.buffer,
  };
}

class Utf8Decoder {
  decode(bytes: Uint8Array): string {
    return decodeURIComponent(bytes.toHex().replace(/../g, '%$&'));
  }
}

Object.assign(globalThis, {
  TextDecoder: Utf8Decoder,
  URL: FileUrl,
  fetch: fetchFile,
  console: { log: printErr, warn: printErr, error: printErr },
});
