// Finds speech with Silero VAD, a frame at a time.
import type { Case } from '../../../harness/case_folder.ts';
import { jobJson, jobTensor, sampleInputs } from '../../../harness/fetched_models.ts';
import { floats, named } from '../../../harness/tensors.ts';
import { openModel } from './open_model.ts';

const THRESHOLD = 0.5;
const LONGEST_PAUSE_SECONDS = 0.5;

interface Stream {
  secondsPerFrame: number;
  /** Each input, and the output that feeds it. */
  states: Record<string, string>;
}

/** Its start and end, in seconds. */
export type Span = [number, number];

function spansOf(probabilities: Float32Array, secondsPerFrame: number): Span[] {
  const spans: Span[] = [];
  for (const [frame, probability] of probabilities.entries()) {
    if (probability < THRESHOLD) continue;
    const start = frame * secondsPerFrame;
    const last = spans.at(-1);
    if (last && start - last[1] < LONGEST_PAUSE_SECONDS) last[1] = start + secondsPerFrame;
    else spans.push([start, start + secondsPerFrame]);
  }
  return spans;
}

export async function findSpeech(model: Case) {
  const detector = await openModel(model.model);
  const { secondsPerFrame, states } = jobJson(model, 'stream') as Stream;
  const frames = jobTensor(model, 'frames');
  const [count = 0, length = 0] = frames.dims;

  const feeds = sampleInputs(model, 'start');
  const probabilities = new Float32Array(count);
  for (let frame = 0; frame < count; frame++) {
    const sound = (frames.data as Float32Array).subarray(frame * length, (frame + 1) * length);
    const outputs = await detector.run({ ...feeds, input: floats(sound, [1, length]) });
    probabilities.set(named(outputs, 'output').data as Float32Array, frame);
    for (const [state, source] of Object.entries(states)) feeds[state] = named(outputs, source);
  }
  return { probabilities, spans: spansOf(probabilities, secondsPerFrame) };
}
