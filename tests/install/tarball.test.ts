// Packs build/aarch64 with CPack, and runs what a board's owner would unpack.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { beforeAll, describe, expect, test } from 'vitest';

import manifest from '../../package.json' with { type: 'json' };
import { buildModel } from '../../harness/onnx_builder.ts';
import { CLI, FILES } from '../native/cli/cli.ts';
import { copying } from '../native/cli/models.ts';
import { scratchFolder } from '../web/support/scratch_folder.ts';

const build = fileURLToPath(new URL('../../build/aarch64', import.meta.url));
const scratch = scratchFolder();
const name = `twinfer-${manifest.version}-linux-arm64`;
const program = path.join(name, 'bin/twinfer');

function run(command: string, ...words: string[]): string {
  return execFileSync(command, words, { cwd: scratch, encoding: 'utf8' });
}

beforeAll(() => {
  run('cpack', '--config', path.join(build, 'CPackConfig.cmake'), '-B', scratch);
  run('tar', '-xzf', `${name}.tar.gz`);
});

describe('the arm64 tarball', () => {
  test('has a static program, its manual and a model to try', () => {
    expect(run('find', name, '-type', 'f', '-printf', '%P\n').trim().split('\n').sort()).toEqual([
      'bin/twinfer',
      'share/doc/twinfer/LICENSE',
      'share/doc/twinfer/THIRD_PARTY_NOTICES',
      'share/doc/twinfer/cli.md',
      'share/doc/twinfer/recipes.md',
      'share/twinfer/digits/README.md',
      'share/twinfer/digits/digit.npy',
      'share/twinfer/digits/digits.onnx',
    ]);
    expect(run('readelf', '--dynamic', program)).toContain('no dynamic section');
  });

  test.for([
    ['Cortex-A53', 'neon-a53'],
    ['Cortex-A72', 'neon'],
    ['Cortex-A76', 'neon-dot'],
  ] as const)('on a %s chooses %s, and reads the digit', ([cpu, isa]) => {
    const twinfer = (...words: string[]) =>
      JSON.parse(run('qemu-aarch64', '-cpu', cpu.toLowerCase(), program, ...words, '--json'));
    expect(twinfer('info')).toMatchObject({ cpu, isa });
    const digits = `${name}/share/twinfer/digits`;
    expect(
      twinfer('run', `${digits}/digits.onnx`, '--input', `${digits}/digit.npy`, '--top', '1'),
    ).toMatchObject({
      isa,
      outputs: [{ top: [[{ class: 2 }]] }],
    });
  });

  test('decodes, resizes and normalizes images to the bits that this machine gives', () => {
    writeFileSync(path.join(scratch, 'copy.onnx'), buildModel(copying({ name: 'x' })));
    run('sh', '-c', 'mkdir images; cp "$0"/*.png "$0"/*.jpg "$0"/images/*[!y] images', FILES);
    // With the largest steps in its first table, a JPEG's transform overflows.
    const loud = readFileSync(`${FILES}/baseline.jpg`);
    const table = loud.indexOf('ffdb', 0, 'hex') + 5;
    writeFileSync(path.join(scratch, 'images/loud.jpg'), loud.fill(255, table, table + 64));
    for (const options of [
      '--resize 173x211 --mean 0.485 --std 0.229',
      '--resize 13x7 --crop 0.875',
      '--resize 64 --letterbox',
    ]) {
      const words = `run copy.onnx --input images --json --quiet ${options}`.split(' ');
      const { results } = JSON.parse(run(CLI, ...words));
      expect(results.filter(({ outputs }: { outputs?: unknown }) => outputs)).toHaveLength(17);
      expect(JSON.parse(run('qemu-aarch64', program, ...words)).results).toEqual(results);
    }
  });

  test('decodes and resamples recordings to the bits that this machine gives', () => {
    writeFileSync(path.join(scratch, 'copy.onnx'), buildModel(copying({ name: 'x' })));
    run('sh', '-c', 'mkdir sounds; cp "$0"/*.wav "$0"/sounds/*[!y] sounds', FILES);
    const words = 'run copy.onnx --input sounds --json --quiet --sample-rate 11025'.split(' ');
    const { results } = JSON.parse(run(CLI, ...words));
    expect(results.filter(({ outputs }: { outputs?: unknown }) => outputs)).toHaveLength(13);
    expect(JSON.parse(run('qemu-aarch64', program, ...words)).results).toEqual(results);
  });

  test('refuses a damaged photo, from within its library', () => {
    writeFileSync(path.join(scratch, 'copy.onnx'), buildModel(copying({ name: 'x' })));
    for (const file of ['colour.png', 'baseline.jpg']) {
      run('sh', '-c', 'head -c -60 "$0" >cut', `${FILES}/${file}`);
      expect(() => run('qemu-aarch64', program, 'run', 'copy.onnx', '--input', 'cut')).toThrow(
        /cannot be decoded/,
      );
    }
  });

  test('reads a compressed .npz file', () => {
    writeFileSync(path.join(scratch, 'copy.onnx'), buildModel(copying({ name: 'b' })));
    const words = ['run', 'copy.onnx', '--input', `${FILES}/compressed.npz`, '--json'];
    expect(JSON.parse(run('qemu-aarch64', program, ...words)).outputs).toEqual(
      JSON.parse(run(CLI, ...words)).outputs,
    );
  });
});
