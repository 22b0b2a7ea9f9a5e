import { parseArgs } from 'node:util';

const MODELS = ['minilm', 'resnet18', 'ppocr-rec'] as const;
const TARGETS = ['chromium', 'native', 'node'] as const;

export type Target = (typeof TARGETS)[number];

export const USAGE = `Usage: npm run bench -- [OPTION]...
Races twinfer against onnxruntime, and prints onnxruntime's best time over twinfer's.

  --model NAME     ${MODELS.join(', ')}; may be repeated (default: all)
  --target NAME    ${TARGETS.join(', ')}; may be repeated (default: chromium and native)
  --rounds N       turns that each contestant takes, or runs for --steps (default: 10)
  --runs N         timed runs in a turn (default: 3)
  --threads N      threads of both native contestants; wasm has one (default: 1)
  --reproducible   time twinfer's unfused arithmetic
  --steps          instead of racing, print each step's best time in Chromium
  --no-build       use build/ and dist/ as they are
  --help           print this`;

function choose<Name extends string>(option: string, given: string[], names: readonly Name[]) {
  return given.map((word) => {
    const name = names.find((candidate) => candidate === word);
    if (name === undefined)
      throw new Error(`--${option} ${word}: choose among ${names.join(', ')}`);
    return name;
  });
}

function count(option: string, word: string): number {
  if (!/^[1-9]\d*$/.test(word)) throw new Error(`--${option} ${word}: give a positive integer`);
  return Number(word);
}

export function parseOptions(args: string[]) {
  const { values } = parseArgs({
    args,
    options: {
      model: { type: 'string', multiple: true, default: [...MODELS] },
      target: { type: 'string', multiple: true, default: ['chromium', 'native'] },
      rounds: { type: 'string', default: '10' },
      runs: { type: 'string', default: '3' },
      threads: { type: 'string', default: '1' },
      reproducible: { type: 'boolean', default: false },
      steps: { type: 'boolean', default: false },
      'no-build': { type: 'boolean', default: false },
      help: { type: 'boolean', default: false },
    },
  });
  return {
    models: choose('model', values.model, MODELS),
    targets: choose('target', values.steps ? ['chromium'] : values.target, TARGETS),
    rounds: count('rounds', values.rounds),
    runs: count('runs', values.runs),
    threads: count('threads', values.threads),
    reproducible: values.reproducible,
    steps: values.steps,
    build: !values['no-build'],
    help: values.help,
  };
}

export type Options = ReturnType<typeof parseOptions>;
