import { describe, expect } from 'vitest';

import { test } from './cli.ts';
import { floats, writeArithmetic } from './models.ts';

const INPUTS = '--input a=a.npy --input b=b.npy';

describe('an error names its cause', () => {
  test.for<[string, string, RegExp]>([
    ['', 'invalid_argument', /run, bench, inspect, .* check or info/],
    ['runn', 'invalid_argument', /runn/],
    ['run', 'invalid_argument', /MODEL/],
    ['run model.onnx --fast', 'invalid_argument', /--fast/],
    ['run model.onnx other.onnx', 'invalid_argument', /other\.onnx/],
    ['run model.onnx --input a.npy', 'invalid_argument', /"a\.npy".*NAME=FILE/],
    [`run model.onnx ${INPUTS} --input a=b.npy`, 'invalid_argument', /"a" is given twice/],
    [`run model.onnx ${INPUTS} --output-dir ''`, 'invalid_argument', /--output-dir/],
    [`run model.onnx ${INPUTS} --threads many`, 'invalid_argument', /--threads/],
    [`run model.onnx ${INPUTS} --threads ''`, 'invalid_argument', /--threads/],
    [`run model.onnx ${INPUTS} --threads -1`, 'invalid_argument', /thread/],
    [`run model.onnx ${INPUTS} --threads 100000`, 'invalid_argument', /thread/],
    [`run model.onnx ${INPUTS} --isa mmx`, 'invalid_argument', /mmx.*portable/],
    [`run model.onnx ${INPUTS} --backend gpu`, 'invalid_argument', /gpu.*cpu/],
    [`bench model.onnx ${INPUTS} --runs 0`, 'invalid_argument', /--runs/],
    [`bench model.onnx ${INPUTS} --warmup -1`, 'invalid_argument', /--warmup/],
    ['bench model.onnx --shape 1,3', 'invalid_argument', /which input.*"a", "b"/],
    ['bench model.onnx --shape c=1', 'invalid_argument', /"c" is no input/],
    ['bench model.onnx --shape a=1,-3', 'invalid_argument', /--shape: "-3"/],
    ['run model.onnx --resize 0x5', 'invalid_argument', /--resize: "0"/],
    ['run model.onnx --crop 1.5', 'invalid_argument', /--crop/],
    ['run model.onnx --mean 1,nan,1', 'invalid_argument', /--mean: "nan" is not a number/],
    ['run model.onnx --time-limit -1', 'invalid_argument', /--time-limit/],
    ['bench model.onnx --shape batch=1000000000', 'limit_exceeded', /"a": \[1000000000,3\]/],
    ['run model.onnx --std 0', 'invalid_argument', /--std/],
    ['run model.onnx --top 1 --top 2', 'invalid_argument', /--top/],
    ['compare model.onnx --against gpu', 'invalid_argument', /"gpu".*"reference".*"portable"/],
    ['quantize model.onnx -o q --mode int3', 'invalid_argument', /"int3".*weights_4bit/],
    ['calibrate model.onnx -o p', 'invalid_argument', /--samples/],

    ['run absent.onnx', 'io', /absent\.onnx.*No such file/],
    ['info absent.onnx', 'io', /absent\.onnx.*No such file/],
    ['run folder', 'io', /folder/],
    ['run empty', 'invalid_model', /empty/],
    ['run a.npy', 'invalid_model', /a\.npy/],
    ['run cut.onnx', 'invalid_model', /cut\.onnx/],

    ['run model.onnx --input a=a.npy', 'invalid_input', /"b"/],
    ['bench model.onnx --input a=a.npy', 'invalid_input', /"b"/],
    [`run model.onnx ${INPUTS} --input c=a.npy`, 'invalid_input', /"c"/],
    ['run model.onnx --input a=b.npy b=b.npy', 'invalid_input', /"a".*\[3,2\].*\[batch,3\]/],
    ['run model.onnx --input a=doubles.npy b=b.npy', 'invalid_input', /"a".*float64.*float32/],
    ['run model.onnx --input a=absent.npy', 'io', /"a" from "absent\.npy": No such file/],
    ['run model.onnx --input a=folder', 'invalid_input', /folder "folder" has no \.npy/],
    ['bench model.onnx --input a=folder', 'io', /"a" from "folder": Is a directory/],

    ['info >/dev/full', 'io', /standard output: No space left/],
  ])('twinfer %s', ([words, code, message], { cli }) => {
    writeArithmetic(cli);
    cli.writeTensor('doubles.npy', { type: 'float64', dims: [1, 3], data: new Float64Array(3) });
    cli.output('mkdir folder; touch empty; head -c 70 model.onnx >cut.onnx');
    expect(cli.error(`twinfer ${words}`)).toEqual({
      code,
      message: expect.stringMatching(message),
    });
  });

  test('an operator that twinfer lacks', ({ cli }) => {
    cli.writeModel({
      inputs: [{ name: 'x' }],
      outputs: [{ name: 'y' }],
      nodes: [{ name: 'odd', op: 'Frobnicate', domain: 'custom', inputs: ['x'], outputs: ['y'] }],
    });
    cli.writeTensor('x.npy', floats([1], [0]));
    const { code, message } = cli.error('twinfer run model.onnx --input x=x.npy');
    expect(code).toBe('unsupported');
    expect(message).toContain('Frobnicate');
  });
});
