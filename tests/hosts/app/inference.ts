// All that the app does with twinfer, in whichever context imports this.
import { env, InferenceSession, Tensor } from 'twinfer';

export interface Task {
  /** The URL of a module for the app itself to compile. */
  wasm?: string;
}

export interface Outcome {
  y: string;
  threads: number;
  worker: boolean;
}

/** It keeps its session, so that the test can count the workers. */
export const sessions: InferenceSession[] = [];

export async function infer({ wasm }: Task): Promise<Outcome> {
  // A small machine would choose one thread, and hide every fault of the others.
  env.wasm.numThreads = 2;
  if (wasm !== undefined) env.wasmModule = await WebAssembly.compileStreaming(fetch(wasm));
  const { x, dims } = await (await fetch('/input.json')).json();
  const session = await InferenceSession.create('/product.onnx');
  sessions.push(session);
  const { y } = await session.run({ x: new Tensor('float32', x, dims) });
  return { y: String(y?.data), threads: session.threads, worker: session.worker };
}
