// The modelled cycles of the hot loops that are no matrix product.
import type { Table } from '../report/results.ts';
import { countOf, countSpills, hottestLoop, kernelNamed, textOf } from './disassembly.ts';
import { DOT_CORES, MODELLED_CORES, timeLoop } from './pipeline.ts';

/** A name, a folder of targets/arm, a function, and the instruction that does one unit of work. */
type Loop = [name: string, target: string, kernel: RegExp, unit: RegExp];

const MULTIPLY_ADD = /^fmla/;
const STORE = /^stu?r q/;

const LOOPS: Loop[] = [
  ['Depthwise 3×3', 'neon', /depthwise_pixels<Neon<true>, 3, 1, \(Overhang\)0, 8>/, MULTIPLY_ADD],
  [
    'The same, stride 2',
    'neon',
    /depthwise_pixels<Neon<true>, 3, 2, \(Overhang\)0, 8>/,
    MULTIPLY_ADD,
  ],
  ['Depthwise 5×5', 'neon', /depthwise_pixels<Neon<true>, 5, 1, \(Overhang\)0, 8>/, MULTIPLY_ADD],
  ['Depthwise 7×7', 'neon', /depthwise_pixels<Neon<true>, 7, 1, \(Overhang\)0, 8>/, MULTIPLY_ADD],
  ['Depthwise int8', 'neon_dot', /depthwise_pixels<Words, 3, 1, \(Overhang\)0, 8>/, /^sdot/],
  ['Its interleaving', 'neon_dot', /interleave_as<true>/, /^st4/],
  ['Winograd input, 4×4', 'neon', /winograd_input<Neon<true>, 4>/, STORE],
  ['Winograd output, 4×4', 'neon', /winograd_output<Neon<true>, 4>/, STORE],
  ['Winograd input, 6×6', 'neon', /winograd_input<Neon<true>, 6>/, STORE],
  ['Winograd output, 6×6', 'neon', /winograd_output<Neon<true>, 6>/, STORE],
  ['Requantizing', 'neon', /strips_to_bytes<Neon<false>, false>/, /^scvtf/],
  ['Quantizing', 'neon', / quantize<Neon<false>/, /^fdiv/],
  ['Rounding rows to half', 'neon_half', /round_rows</, /^fcvtn/],
  ['4-bit row, of floats', 'neon', /block_row_as<Neon<true>, true, 4>/, MULTIPLY_ADD],
  ['4-bit row, of int8', 'neon', /nibble_streams_as<.*true>\(/, /^sm(ul|la)l/],
  ['The same, by sdot', 'neon_dot', /nibble_streams_as<.*true>\(/, /^sdot/],
  [
    "Attention, one token's products",
    'neon',
    /few_rows_as<Neon<true>, true, 3, float>/,
    MULTIPLY_ADD,
  ],
  ['Attention, softmax', 'neon', /exponentiate<Neon<true>/, /^shl v/],
  ['Swish', 'neon', /activate_as<Neon<true>, \(Activation::Kind\)6>/, /^fdiv/],
  ['GELU', 'neon', /activate_as<Neon<true>, \(Activation::Kind\)8>/, /^fdiv/],
];

export function otherLoopTable(): Table {
  const rows = LOOPS.map(([name, target, kernel, unit]) => {
    const loop = hottestLoop(kernelNamed(target, kernel), unit);
    const each = (total: number) => (total / countOf(loop, unit)).toFixed(2);
    const cycles = MODELLED_CORES.map((core) =>
      target === 'neon' || DOT_CORES.includes(core)
        ? each(timeLoop(core, loop.map(textOf)).cycles)
        : '',
    );
    const { mnemonic = '' } = loop.find((one) => unit.test(textOf(one))) ?? {};
    return [name, mnemonic, each(loop.length), String(countSpills(loop)), ...cycles];
  });
  return {
    title: 'Other loops',
    note: "Instructions, and then each core's modelled cycles, for each instruction of one kind",
    columns: ['Loop', 'For each', 'Instructions', 'Spills', ...MODELLED_CORES],
    rows,
  };
}
