// The share of each modelled core's peak that the matrix products' inner loops reach.
import type { Table } from '../report/results.ts';
import { countOf, countSpills, hottestLoop, kernelNamed, loopsOf, textOf } from './disassembly.ts';
import { DOT_CORES, MODELLED_CORES, timeByGuide, timeLoop } from './pipeline.ts';

/** kHalfRun, in engine/backends/cpu/kernels/half_kernel_table.h, over the steps of one turn. */
const TURNS_IN_A_HALF_RUN = 56 / 8;

interface Kernel {
  name: string;
  target: string;
  /** Matches the function of the largest tile, on a core. */
  tile: (core: string) => RegExp;
  /** Where the inner loop is short, its turns in each turn of the loop around it. */
  turns?: number;
  /** The instructions of one multiply-add into `sum`, which end with the one that adds to it. */
  arithmetic: (sum: string, product: string) => string[];
  /** The products in that. */
  products: number;
  cores: string[];
}

const FLOAT_TILES: Record<string, RegExp> = {
  'cortex-a53': /float_tiles<CortexA53.*6, 3>/,
  'cortex-a55': /float_tiles<Neon<true>, SplitLoads/,
  'neoverse-v2': /float_tiles<Neon<true>, NarrowLoads/,
};

const KERNELS: Kernel[] = [
  {
    name: 'float, fused',
    target: 'neon',
    tile: (core) => FLOAT_TILES[core] ?? /float_tiles<Neon<true>, WideLoads.*4, 4>/,
    arithmetic: (sum) => [`fmla ${sum}.4s, v0.4s, v1.s[0]`],
    products: 4,
    cores: MODELLED_CORES,
  },
  {
    name: 'half, with its additions in float32',
    target: 'neon_half',
    tile: (core) =>
      core === 'cortex-a55' ? /half_tiles<SplitLoads/ : /half_tiles<WideLoads.*4, 4>/,
    turns: TURNS_IN_A_HALF_RUN,
    arithmetic: (sum) => [`fmla ${sum}.8h, v0.8h, v1.h[0]`],
    products: 8,
    cores: DOT_CORES,
  },
  {
    name: 'float, unfused',
    target: 'neon',
    tile: () => /float_tiles<Neon<false>.*4, 4>/,
    arithmetic: (sum, product) => [
      `fmul ${product}.4s, v0.4s, v1.s[0]`,
      `fadd ${sum}.4s, ${sum}.4s, ${product}.4s`,
    ],
    products: 4,
    cores: MODELLED_CORES,
  },
  {
    name: 'int8',
    target: 'neon',
    tile: (core) =>
      core === 'cortex-a53' ? /false>::tiles<4, 1, true/ : /false>::tiles<4, 1, false/,
    arithmetic: (sum, product) => [
      `smull ${product}.8h, v0.8b, v1.8b`,
      `smlal2 ${product}.8h, v0.16b, v1.16b`,
      `sadalp ${sum}.4s, ${product}.8h`,
    ],
    products: 16,
    cores: ['cortex-a53', 'cortex-a72'],
  },
  {
    name: 'int8, with -128',
    target: 'neon',
    tile: (core) =>
      core === 'cortex-a53' ? /true>::tiles<4, 1, true/ : /true>::tiles<4, 1, false/,
    arithmetic: (sum, product) => [
      `smull ${product}.8h, v0.8b, v1.8b`,
      `sadalp ${sum}.4s, ${product}.8h`,
    ],
    products: 8,
    cores: ['cortex-a53', 'cortex-a72'],
  },
  {
    name: 'int8, sdot',
    target: 'neon_dot',
    tile: (core) => (core === 'cortex-a55' ? /tiles<4, 4, SplitLoads/ : /tiles<5, 4,/),
    arithmetic: (sum) => [`sdot ${sum}.4s, v0.16b, v1.4b[0]`],
    products: 16,
    cores: DOT_CORES,
  },
  {
    name: 'int8, i8mm',
    target: 'neon_i8mm',
    tile: () => /integer_gemm<MatrixProducts, 5, 2>/,
    arithmetic: (sum) => [`smmla ${sum}.4s, v0.16b, v1.16b`],
    products: 32,
    cores: ['neoverse-v2'],
  },
];

/** Enough independent sums to hide any latency, and a register for the product of each. */
const PEAK_SUMS = 15;

/**
 * Loops of nothing but the kernel's arithmetic, with each instruction far from the one that it waits
 * for. One takes the kinds of instruction in runs, and the other in turn: an in-order core cares.
 */
function peakLoops({ arithmetic }: Kernel): string[][] {
  const sums = Array.from({ length: PEAK_SUMS }, (_, sum) => sum);
  const stages = [...arithmetic('', '').keys()];
  const lag = Math.floor(PEAK_SUMS / stages.length);
  const instruction = (turn: number, stage: number) => {
    const sum = (turn + PEAK_SUMS) % PEAK_SUMS;
    return arithmetic(`v${String(2 + sum)}`, `v${String(2 + PEAK_SUMS + sum)}`)[stage] ?? [];
  };
  return [
    stages.flatMap((stage) => sums.flatMap((sum) => instruction(sum, stage))),
    sums.flatMap((sum) => stages.flatMap((stage) => instruction(sum - stage * lag, stage))),
  ];
}

/**
 * In multiply-adds a cycle. LLVM's model of Cortex-A55 issues two 128-bit float instructions in a
 * cycle, where section 4.16 of its optimisation guide gives one.
 */
function peakOf(kernel: Kernel, core: string): number {
  const cycles = Math.min(...peakLoops(kernel).map((loop) => timeLoop(core, loop).cycles));
  const fewest = core === 'cortex-a55' ? PEAK_SUMS * kernel.arithmetic('', '').length : 0;
  return (PEAK_SUMS * kernel.products) / Math.max(cycles, fewest);
}

function loopOf({ target, tile, turns }: Kernel, core: string, multiplyAdd: RegExp) {
  const body = kernelNamed(target, tile(core));
  const inner = hottestLoop(body, multiplyAdd);
  if (turns === undefined) return inner;
  const [outer] = loopsOf(body)
    .filter((loop) => countOf(loop, /^fcvtl/) > 0 && inner.every((each) => loop.includes(each)))
    .toSorted((a, b) => a.length - b.length);
  if (!outer) throw new Error(`${String(tile(core))} has no loop around its inner one`);
  // A schedule may take its last turn outside the inner loop.
  const written = countOf(outer, multiplyAdd) / countOf(inner, multiplyAdd);
  const more = Array.from({ length: turns - written }, () => inner).flat();
  return outer.flatMap((each) => (each === inner[0] ? [...more, each] : each));
}

export function productTable(): Table {
  const rows = KERNELS.flatMap((kernel) =>
    kernel.cores.flatMap((core) => {
      const multiplyAdd = new RegExp(`^${kernel.arithmetic('', '').at(-1)?.split(' ')[0] ?? ''} `);
      const loop = loopOf(kernel, core, multiplyAdd);
      const lines = loop.map(textOf);
      const peak = peakOf(kernel, core);
      const timings = [
        timeLoop(core, lines),
        ...(core === 'cortex-a55' ? [timeByGuide(lines)] : []),
      ];
      return timings.map(({ cycles, model }) => {
        const reached = Math.min((countOf(loop, multiplyAdd) * kernel.products) / cycles, peak);
        return [
          ...[kernel.name, core, model, reached.toFixed(1), peak.toFixed(1)],
          ...[`${((100 * reached) / peak).toFixed(0)}%`, String(countSpills(loop))],
        ];
      });
    }),
  );
  return {
    title: 'Products',
    note: 'Modelled by llvm-mca, with all data in the L1 cache. Not measured on hardware',
    columns: ['Kernel', 'Core', 'Model', 'Multiply-adds a cycle', 'Peak', 'Share', 'Spills'],
    rows,
  };
}
