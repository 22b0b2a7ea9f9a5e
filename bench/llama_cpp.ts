// llama.cpp as a peer, through its own benchmark, and the machine's memory bandwidth.
import { execFileSync } from 'node:child_process';
import path from 'node:path';

export class LlamaCpp {
  readonly #folder: string;

  constructor(
    checkpoint: string,
    private readonly threads: number,
  ) {
    const script = ['bench/peers/llama_cpp/set_up.sh', checkpoint];
    const stdio = ['ignore', 'pipe', 'inherit'] as const;
    this.#folder = execFileSync('bash', script, { encoding: 'utf8', stdio: [...stdio] }).trim();
  }

  /** These give milliseconds. */
  prompt(tokens: number): number {
    return this.#time({ 'n-prompt': tokens, 'n-gen': 0 });
  }

  step(after: number, steps: number): number {
    return this.#time({ 'n-prompt': 0, 'n-gen': steps, 'n-depth': after }) / steps;
  }

  /** The least milliseconds in which these threads can read so many bytes. */
  read(bytes: number): number {
    const env = { ...process.env, OMP_NUM_THREADS: String(this.threads) };
    const program = path.join(this.#folder, 'bandwidth');
    return (1000 * bytes) / Number(execFileSync(program, [String(bytes)], { env }));
  }

  #time(options: Record<string, number>): number {
    const model = path.join(this.#folder, 'model.gguf');
    const all = { ...options, model, threads: this.threads, repetitions: 1, output: 'json' };
    const words = Object.entries(all).flatMap(([name, value]) => [`--${name}`, String(value)]);
    const program = path.join(this.#folder, 'build/bin/llama-bench');
    const json = execFileSync(program, words, { encoding: 'utf8' });
    const [{ avg_ns }] = JSON.parse(json) as [{ avg_ns: number }];
    return avg_ns / 1e6;
  }
}
