// Usage: main.ts LLVM_FOLDER BUILD_FOLDER
// Prints the share of each modelled core's peak that the matrix products' inner loops reach.
import { join } from 'node:path';

import { countSpills, disassemble, type Instruction, innerLoops } from './disassembly.ts';
import { timeLoop } from './pipeline.ts';

const DOT_CORES = ['cortex-a55', 'cortex-a76', 'neoverse-n1', 'neoverse-v2'];
const CORES = ['cortex-a53', 'cortex-a55', 'cortex-a72', ...DOT_CORES.slice(1)];

interface Kernel {
  name: string;
  target: string;
  /** Matches the function of each tile, whose last two template arguments are its size. */
  functions: RegExp;
  /** The instructions of one multiply-add into `sum`, which end with the one that adds to it. */
  arithmetic: (sum: string, product: string) => string[];
  /** The products in that. */
  products: number;
  cores: string[];
}

const KERNELS: Kernel[] = [
  {
    name: 'float, fused',
    target: 'neon',
    functions: /::gemm<.*Neon<true>/,
    arithmetic: (sum) => [`fmla ${sum}.4s, v0.4s, v1.s[0]`],
    products: 4,
    cores: CORES,
  },
  {
    name: 'float, unfused',
    target: 'neon',
    functions: /::gemm<.*Neon<false>/,
    arithmetic: (sum, product) => [
      `fmul ${product}.4s, v0.4s, v1.s[0]`,
      `fadd ${sum}.4s, ${sum}.4s, ${product}.4s`,
    ],
    products: 4,
    cores: CORES,
  },
  {
    name: 'int8',
    target: 'neon',
    functions: /::integer_gemm<.*NeonProducts<false>/,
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
    functions: /::integer_gemm<.*NeonProducts<true>/,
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
    functions: /::integer_gemm</,
    arithmetic: (sum) => [`sdot ${sum}.4s, v0.16b, v1.4b[0]`],
    products: 16,
    cores: DOT_CORES,
  },
  {
    name: 'int8, i8mm',
    target: 'neon_i8mm',
    functions: /::integer_gemm</,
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

function countMultiplyAdds({ arithmetic }: Kernel, loop: Instruction[]): number {
  const last = arithmetic('', '').at(-1);
  return loop.filter(({ mnemonic }) => last?.startsWith(`${mnemonic} `)).length;
}

function largest<T>(items: T[], size: (item: T) => number): T | undefined {
  return items.toSorted((a, b) => size(b) - size(a))[0];
}

/** The main loop of the kernel's largest tile. */
function findLoop(kernel: Kernel, functions: Map<string, Instruction[]>): Instruction[] {
  const area = (name: string) => {
    const [, rows = 0, vectors = 0] = /(\d+)ul, (\d+)ul>\(/.exec(name) ?? [];
    return Number(rows) * Number(vectors);
  };
  const tiles = [...functions].filter(([name]) => kernel.functions.test(name));
  const [, body = []] = largest(tiles, ([name]) => area(name)) ?? [];
  const loop = largest(innerLoops(body), (some) => countMultiplyAdds(kernel, some));
  if (!loop || countMultiplyAdds(kernel, loop) === 0) {
    throw new Error(`targets/${kernel.target} has no inner loop for "${kernel.name}"`);
  }
  return loop;
}

const [llvm, build] = process.argv.slice(2);
if (!llvm || !build) throw new Error('usage: main.ts LLVM_FOLDER BUILD_FOLDER');
const mca = join(llvm, 'llvm-mca');

const rows = KERNELS.flatMap((kernel) => {
  const { target } = kernel;
  const object = join(build, `targets/CMakeFiles/twinfer_${target}.dir/arm/${target}/kernels.cc.o`);
  const loop = findLoop(kernel, disassemble(join(llvm, 'llvm-objdump'), object));
  const lines = loop.map(({ mnemonic, operands }) => `${mnemonic} ${operands}`);
  return kernel.cores.map((core) => {
    const { cycles, model } = timeLoop(mca, core, lines);
    const reached = (countMultiplyAdds(kernel, loop) * kernel.products) / cycles;
    const peakCycles = peakLoops(kernel).map((some) => timeLoop(mca, core, some).cycles);
    const peak = (PEAK_SUMS * kernel.products) / Math.min(...peakCycles);
    return {
      kernel: kernel.name,
      core,
      "LLVM's model": model,
      'products a cycle': Number(reached.toFixed(1)),
      peak: Number(peak.toFixed(1)),
      '% of peak': Math.round((100 * reached) / peak),
      spills: countSpills(loop),
    };
  });
});
console.log('Modelled by llvm-mca, with all data in the L1 cache. Not measured on hardware.');
console.table(rows);
