// Answers its parent's calls of script.ts, one at a time.
import * as script from './script.ts';

export type Reply = { value: unknown } | { error: string };

interface Call {
  name: keyof typeof script;
  args: unknown[];
}

async function answer({ name, args }: Call): Promise<Reply> {
  try {
    return { value: await (script[name] as (...args: unknown[]) => unknown)(...args) };
  } catch (error) {
    return { error: error instanceof Error ? error.message : String(error) };
  }
}

process.on('message', (call: Call) => void answer(call).then((reply) => process.send?.(reply)));
process.on('disconnect', () => process.exit());
process.send?.('ready');
