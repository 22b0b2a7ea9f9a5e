// Finds loops in compiled aarch64 code.
import { execFileSync } from 'node:child_process';

export interface Instruction {
  address: number;
  mnemonic: string;
  operands: string;
}

const disassembled = new Map<string, Map<string, Instruction[]>>();

/** The function of a folder in targets/arm whose demangled name matches. */
export function kernelNamed(target: string, name: RegExp): Instruction[] {
  const object = `build/aarch64/targets/CMakeFiles/twinfer_${target}.dir/arm/${target}/kernels.cc.o`;
  const functions = disassembled.get(target) ?? disassemble(object);
  disassembled.set(target, functions);
  const [, body] = [...functions].find(([candidate]) => name.test(candidate)) ?? [];
  if (!body) throw new Error(`targets/arm/${target} has no function like ${String(name)}`);
  return body;
}

function disassemble(object: string): Map<string, Instruction[]> {
  const listing = execFileSync(
    'llvm-objdump',
    ['--disassemble', '--demangle', '--no-show-raw-insn', object],
    { encoding: 'utf8', maxBuffer: Infinity },
  );
  const functions = new Map<string, Instruction[]>();
  let body: Instruction[] = [];
  for (const line of listing.split('\n')) {
    const [, name] = /^[0-9a-f]+ <(.*)>:$/.exec(line) ?? [];
    if (name)
      functions.set(
        name.replace(/twinfer::engine::|kernels::|\(anonymous namespace\)::|(?<=\d)ul/g, ''),
        (body = []),
      );
    const [, address, mnemonic, operands = ''] =
      /^ *([0-9a-f]+):\s+(\S+)\s*([^<]*)/.exec(line) ?? [];
    if (address && mnemonic) body.push({ address: parseInt(address, 16), mnemonic, operands });
  }
  return functions;
}

function branchTarget({ mnemonic, operands }: Instruction): number | undefined {
  if (!/^(b|b\..*|cbn?z|tbn?z)$/.test(mnemonic)) return undefined;
  return Number(operands.split(',').at(-1));
}

/** Each run of instructions from a branch back to its target. */
export function loopsOf(body: Instruction[]): Instruction[][] {
  return body.flatMap((instruction, end) => {
    const start = body.findIndex(({ address }) => address === branchTarget(instruction));
    return start >= 0 && start <= end ? [body.slice(start, end + 1)] : [];
  });
}

/** The loops whose only way on is through every instruction. They may have exits. */
export function innerLoops(body: Instruction[]): Instruction[][] {
  return loopsOf(body).filter((loop) =>
    loop.slice(0, -1).every((instruction) => {
      const target = branchTarget(instruction);
      const leavesForGood = ['b', 'ret'].includes(instruction.mnemonic);
      return !leavesForGood && !loop.some(({ address }) => address === target);
    }),
  );
}

/** A kernel reaches its own arrays through pointers, so a fixed place on the stack is a spill. */
export function countSpills(loop: Instruction[]): number {
  return loop.filter(({ operands }) => /\[(sp|x29)(, #|\])/.test(operands)).length;
}

export const countOf = (loop: Instruction[], pattern: RegExp) =>
  loop.filter((instruction) => pattern.test(textOf(instruction))).length;

/**
 * The inner loop that has the most instructions of a kind. If they are only in a loop with branches
 * of its own, that is taken to run each of its instructions once.
 */
export function hottestLoop(body: Instruction[], pattern: RegExp): Instruction[] {
  const inner = innerLoops(body).filter((loop) => countOf(loop, pattern) > 0);
  const [loop] = (inner.length > 0 ? inner : loopsOf(body)).toSorted(
    (a, b) => countOf(b, pattern) - countOf(a, pattern) || a.length - b.length,
  );
  if (!loop || countOf(loop, pattern) === 0) throw new Error(`no loop has ${String(pattern)}`);
  return loop;
}

export const textOf = ({ mnemonic, operands }: Instruction) => `${mnemonic} ${operands}`;
