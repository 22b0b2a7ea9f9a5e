// Finds the package's own files, also from an application's bundle, which has only its scripts.
import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

/** Only this package has it. */
const LANDMARK = 'twinfer-quantizer.wasm';
const NAMES = ['twinfer', 'onnxruntime-node', 'onnxruntime-web', 'onnxruntime-common'];

/** A bundle in CommonJS has lost `import.meta`. */
function ownFile(): string {
  const url = import.meta.url as string | undefined;
  return url?.startsWith('file:') ? fileURLToPath(url) : __filename;
}

function folderOfPackage(name: string): string | undefined {
  const folders = [ownFile(), path.join(process.cwd(), 'index.js')].flatMap(
    (script) => createRequire(script).resolve.paths(name) ?? [],
  );
  const manifest = folders
    .map((folder) => path.join(folder, name, 'package.json'))
    .find(existsSync);
  return manifest && path.join(realpathSync(path.dirname(manifest)), 'dist');
}

function findFolder(): string {
  const own = path.dirname(ownFile());
  const isOurs = (folder?: string) => folder && existsSync(path.join(folder, LANDMARK));
  const folder = isOurs(own) ? own : NAMES.map(folderOfPackage).find(isOurs);
  if (folder) return folder;
  throw new Error(
    `twinfer's files are missing: install it beside the bundle, or copy its dist/ into ${own}`,
  );
}

let found: string | undefined;
let isAlias: boolean | undefined;

export function packageFile(name: string): string {
  return path.join((found ??= findFolder()), name);
}

/** Whether an alias has put this package in place of onnxruntime-node. */
export function replacesNativeRuntime(): boolean {
  return (isAlias ??= folderOfPackage('onnxruntime-node') === realpathSync(packageFile('.')));
}
