// Installs build/native, and uses it from outside the checkout as an application would.
import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { beforeAll, describe, expect, test } from 'vitest';

import { buildModel } from '../../harness/onnx_builder.ts';
import { scratchFolder } from '../web/support/scratch_folder.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));
const digits = path.join(root, 'examples/digits/digits.onnx');
const scratch = scratchFolder();
const prefix = path.join(scratch, 'moved prefix');

function run(command: string, ...args: string[]): string {
  const { status, stdout, stderr } = spawnSync(command, args, {
    cwd: scratch,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  expect(status, `${command} ${args.join(' ')}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

function installed(folder: string): string[] {
  return readdirSync(path.join(prefix, folder)).sort();
}

/** Builds a copy of an example with warnings as errors, and gives what its program prints. */
function runExample(folder: string, program: string): string {
  cpSync(path.join(root, 'examples', folder), path.join(scratch, folder), { recursive: true });
  const build = path.join(scratch, `${folder}-build`);
  const flags = `-DCMAKE_${folder === 'c' ? 'C' : 'CXX'}_FLAGS=-Wall -Wextra -Wpedantic -Werror`;
  run('cmake', '-G', 'Ninja', '-S', folder, '-B', build, `-DCMAKE_PREFIX_PATH=${prefix}`, flags);
  run('cmake', '--build', build);
  return run(path.join(build, program), digits);
}

beforeAll(() => {
  const original = path.join(scratch, 'prefix');
  run('cmake', '--install', path.join(root, 'build/native'), '--prefix', original);
  renameSync(original, prefix);
});

describe('an installation that has been moved', () => {
  test('has the CLI and the licences, and claims only its own names', () => {
    expect(run(path.join(prefix, 'bin/twinfer'), 'info', digits)).toContain('probabilities');
    expect(installed('share/doc/twinfer')).toEqual(['LICENSE', 'THIRD_PARTY_NOTICES']);
    expect(installed('include')).toEqual(['twinfer', 'twinfer.h']);
    expect(installed('lib')).toEqual([
      'cmake',
      'libtwinfer.a',
      'libtwinfer.so',
      'libtwinfer.so.0.1',
      'libtwinfer.so.0.1.0',
      'pkgconfig',
    ]);
  });

  test('has headers that need no others, and twinfer.h is C99', () => {
    const experimental = installed('include/twinfer/experimental');
    writeFileSync(
      path.join(scratch, 'all.cc'),
      ['twinfer.h', ...experimental.map((name) => `twinfer/experimental/${name}`)]
        .map((header) => `#include <${header}>\n`)
        .join(''),
    );
    const strict = ['-fsyntax-only', '-Wall', '-Wextra', '-Wpedantic', '-Werror'];
    run('c++', '-std=c++20', ...strict, `-I${prefix}/include`, 'all.cc');
    run('cc', '-std=c99', ...strict, '-xc', `${prefix}/include/twinfer.h`);
  });

  test("leaves protobuf's and ONNX's symbols to the application", () => {
    const symbols = run('nm', '-P', '--extern-only', '--defined-only', `${prefix}/lib/libtwinfer.a`)
      .split('\n')
      .filter((line) => line !== '' && !line.endsWith(':'));
    expect(symbols.some((line) => line.includes('ModelProto'))).toBe(true);
    // Weak symbols from the standard library's templates are the same in every program.
    const foreign = symbols
      .filter((line) => !line.includes('twinfer'))
      .filter((line) => /proto|onnx/i.test(line) || !/ [WVu] /.test(line));
    expect(foreign).toEqual([]);
  });

  test('has a shared library that exports only the API', () => {
    const symbols = run('nm', '-DCj', '--defined-only', `${prefix}/lib/libtwinfer.so`)
      .trim()
      .split('\n');
    expect(symbols).toContain('twinfer_graph_run');
    expect(symbols).toContain('typeinfo for twinfer::Error');
    const isPublic = /^(twinfer_|([a-z ]+ for )?twinfer::(?!engine|c_api))/;
    expect(symbols.filter((symbol) => !isPublic.test(symbol))).toEqual([]);
  });

  test('is found by pkg-config, for C and C++', () => {
    const link = (compiler: string, source: string) => {
      const flags = `$(PKG_CONFIG_PATH="$0/lib/pkgconfig" pkg-config --cflags --libs twinfer)`;
      // pkg-config escapes the space in the prefix, for a shell to read.
      run('sh', '-c', `eval "${compiler} '$1' -o program ${flags}"`, prefix, source);
      expect(run('readelf', '--dynamic', 'program')).toContain('libtwinfer.so.0.1');
      return (model: string) => run('env', `LD_LIBRARY_PATH=${prefix}/lib`, './program', model);
    };
    expect(link('c++ -std=c++20', `${root}/examples/cpp/serve_digits.cpp`)(digits)).toContain(
      '4 requests succeeded',
    );
    const nodes = [{ op: 'Neg', inputs: ['x'], outputs: ['y'] }];
    const properties = { alphabet: 'aä', empty: '' };
    writeFileSync(
      path.join(scratch, 'labelled.onnx'),
      buildModel({ inputs: [{ name: 'x' }], outputs: [{ name: 'y' }], nodes, properties }),
    );
    expect(link('cc', `${root}/tests/install/print_metadata.c`)('labelled.onnx')).toBe(
      'alphabet: aä (3)\nempty:  (0)\n',
    );
  });

  test('serves a project that has only C', () => {
    expect(runExample('c', 'read_digit')).toMatch(/^It is a 2,/);
  });

  test('serves two models to four callers from C++', () => {
    expect(runExample('cpp', 'serve_digits')).toBe(
      'Any digit: 1 and 2\nOdd digits only: 1 and 3\n4 requests succeeded\n',
    );
  });

  test('takes a backend from outside', () => {
    const printed = runExample('backend', 'toy_backend');
    expect(printed.match(/^\w+(?= +on toy$)/gm)).toEqual([
      'MaxPool',
      'MaxPool',
      'Flatten',
      'Softmax',
    ]);
    expect(printed).toMatch(/Conv +on cpu .*it has only MaxPool and Softmax/);
    expect(printed).toContain('toy made a sub-tensor of 512 bytes');
    expect(printed).toContain('on the toy\nThe output is on the host\nIt agrees');
  });
});
