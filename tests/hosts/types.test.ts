// The packed tarball's manifest and type declarations.
import path from 'node:path';

import { beforeAll, describe, expect, test } from 'vitest';

import { AppFolder, CHECKOUT } from './app_folder.ts';
import { toolCommand } from './tools.ts';

const TSC = path.join(CHECKOUT, 'node_modules/.bin/tsc');

const TYPED_PROGRAM = `
  import { InferenceSession, Tensor } from 'twinfer';
  import { runTraced } from 'twinfer/experimental';

  import type { Env, InferenceSessionFactory, OnnxValue, TensorConstructor } from 'twinfer';

  export const factories: [InferenceSessionFactory, TensorConstructor] = [InferenceSession, Tensor];
  export const fetches: InferenceSession.NullableOnnxValueMapType = { y: null };
  export const providers: InferenceSession.ExecutionProviderConfig[] = ['cpu', { name: 'wasm' }];
  export const flags: Env.WebAssemblyFlags = { numThreads: 1 };
  export function first(value: OnnxValue): [Tensor.ElementType, Tensor.DataLocation] {
    return [value.data[0], value.location];
  }

  export async function use(options: InferenceSession.SessionOptions): Promise<Tensor.Type[]> {
    const session = await InferenceSession.create('rounding.onnx', options);
    const x = new Tensor(Float32Array.of(1, 2), [1, 2]);
    const floats: Float32Array = x.data;
    // @ts-expect-error: int64 data is a BigInt64Array.
    const wide: Float32Array = new Tensor('int64', [1]).data;
    const outputs: Record<string, Tensor> = await session.run({ x });
    const { steps } = await runTraced(session, { x }, ['y']);
    return Object.values(outputs).map((output) => output.type);
  }`;

const app = new AppFolder();
beforeAll(() => app.installTarball());

test.for([
  ['nodenext', 'typed.mts'],
  ['node16', 'typed.cts'],
  ['preserve', 'typed.ts'],
] as const)('the types resolve under --module %s', async ([module, file]) => {
  app.write(file, TYPED_PROGRAM);
  const args = ['--noEmit', '--strict', '--skipDefaultLibCheck', '--module', module, file];
  expect((await app.execute(TSC, args)).stdout).toBe('');
});

describe.runIf(process.env.TWINFER_FULL === '1')('linters of packages', () => {
  test('publint', async () => {
    const args = ['run', await app.pack(), '--strict', '--level', 'warning'];
    expect((await app.execute(toolCommand('publint'), args)).stdout).toContain('All good');
  });

  test('arethetypeswrong', async () => {
    // They are files for a bundler, and have no types.
    const modules = ['twinfer.wasm', 'twinfer-relaxed.wasm'];
    const args = [await app.pack(), '--no-definitely-typed', '--exclude-entrypoints', ...modules];
    expect((await app.execute(toolCommand('attw'), args)).stdout).toContain('No problems found');
  });
});
