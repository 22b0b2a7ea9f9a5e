import { describe, expect } from 'vitest';

import { buildModel } from '../../../harness/onnx_builder.ts';
import { test, type Workspace } from './cli.ts';
import { copying, PRODUCT } from './models.ts';

const RUN = 'twinfer run model.onnx --input x=x.npy';

/** The builder takes only valid text, so the name's bytes replace a placeholder's. */
function writeModelWithOutput(cli: Workspace, name: Buffer): void {
  const placeholder = '#'.repeat(name.length);
  const model = Buffer.from(buildModel(copying({ name: 'x' }, [placeholder]))).toString('latin1');
  cli.write(
    'model.onnx',
    Buffer.from(model.replaceAll(placeholder, name.toString('latin1')), 'latin1'),
  );
  cli.writeTensor('x.npy', PRODUCT);
}

describe("a model's names", () => {
  test.for<[string, Buffer, string]>([
    ['other scripts', Buffer.from('größe输出😀'), 'größe输出😀'],
    ['an escape sequence', Buffer.from('\x1b[31mred'), '\\x1b[31mred'],
    ['a line break and a zero', Buffer.from('a\nb\0c'), 'a\\x0ab\\x00c'],
    ['a C1 control', Buffer.from('a\u009bb'), 'a\\xc2\\x9bb'],
    ['a change of direction', Buffer.from('a\u202eb'), 'a\\xe2\\x80\\xaeb'],
    ['Latin-1', Buffer.from('caf\xe9s', 'latin1'), 'caf\\xe9s'],
    ['a cut character', Buffer.from('ab\xe8\xbe', 'latin1'), 'ab\\xe8\\xbe'],
    ['an overlong form', Buffer.from('ab\xc0\xaf', 'latin1'), 'ab\\xc0\\xaf'],
    ['a surrogate', Buffer.from('a\xed\xa0\x80', 'latin1'), 'a\\xed\\xa0\\x80'],
  ])('are safe to print with %s', ([, name, shown], { cli }) => {
    writeModelWithOutput(cli, name);
    expect(cli.output(RUN)).toContain(`\n${shown} `);
    expect(cli.output('twinfer info model.onnx')).toContain(`\n${shown} `);

    const json = cli.output(`${RUN} --json`);
    expect(json).toMatch(/^[ -~]+\n$/);
    // Node, too, decodes each invalid sequence as U+FFFD.
    expect(JSON.parse(json).outputs[0].name).toBe(name.toString());
  });
});

test('an error stays on one line whatever the command line holds', ({ cli }) => {
  writeModelWithOutput(cli, Buffer.from('output'));
  expect(cli.error(String.raw`twinfer run model.onnx --input $'x=a\nb\xff'`).message).toContain(
    String.raw`"a\x0ab\xff"`,
  );
  expect(cli.error(String.raw`twinfer info $'--\e[2J'`).message).toContain(String.raw`--\x1b[2J`);
});
