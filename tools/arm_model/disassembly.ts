// Finds loops in compiled aarch64 code.
import { execFileSync } from 'node:child_process';

export interface Instruction {
  address: number;
  mnemonic: string;
  operands: string;
}

/** The functions of an object file, by their demangled names. */
export function disassemble(objdump: string, object: string): Map<string, Instruction[]> {
  const listing = execFileSync(
    objdump,
    ['--disassemble', '--demangle', '--no-show-raw-insn', object],
    { encoding: 'utf8', maxBuffer: Infinity },
  );
  const functions = new Map<string, Instruction[]>();
  let body: Instruction[] = [];
  for (const line of listing.split('\n')) {
    const [, name] = /^[0-9a-f]+ <(.*)>:$/.exec(line) ?? [];
    if (name) functions.set(name, (body = []));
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

/** The loops whose only branch is the one that closes them. */
export function innerLoops(body: Instruction[]): Instruction[][] {
  const loops: Instruction[][] = [];
  let block: Instruction[] = [];
  for (const instruction of body) {
    block.push(instruction);
    const target = branchTarget(instruction);
    if (target === undefined) continue;
    const start = block.findIndex(({ address }) => address === target);
    if (start >= 0) loops.push(block.slice(start));
    block = [];
  }
  return loops;
}

/** A tile's loop needs no store and no stack, so each is a spill or a reload. */
export function countSpills(loop: Instruction[]): number {
  return loop.filter(
    ({ mnemonic, operands }) => mnemonic.startsWith('st') || /\[(sp|x29)\b/.test(operands),
  ).length;
}
