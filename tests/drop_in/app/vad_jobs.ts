// Ordinary uses of vad-web. Nothing here knows which runtime is underneath.
import { MicVAD, NonRealTimeVAD } from '@ricky0123/vad-web';

const SAMPLE_RATE = 16000;
const FRAME_SAMPLES = 512;
const FRAMES_PER_BURST = 16;

async function fetchSound(origin: string): Promise<Float32Array> {
  return new Float32Array(await (await fetch(`${origin}/sound.f32`)).arrayBuffer());
}

/** The start and end of each stretch of speech, in milliseconds. */
export async function findSpeech(origin: string): Promise<number[][]> {
  const modelURL = `${origin}/vad/silero_vad_legacy.onnx`;
  const detector = await NonRealTimeVAD.new({ modelURL, redemptionMs: 500 });
  const spans = [];
  for await (const { start, end } of detector.run(await fetchSound(origin), SAMPLE_RATE)) {
    spans.push([start, end]);
  }
  return spans;
}

function holdThread(milliseconds: number): void {
  for (const end = performance.now() + milliseconds; performance.now() < end;);
}

/**
 * As the microphone's worklet does: a message for each frame, which waits for no earlier one. The
 * thread is busy between bursts, so the frames of each arrive back to back.
 */
async function playAsMicrophone(sound: Float32Array, hear: (frame: Float32Array) => Promise<void>) {
  const { port1: page, port2: worklet } = new MessageChannel();
  const count = Math.floor(sound.length / FRAME_SAMPLES);
  const heard: Promise<void>[] = [];
  const allHeard = new Promise((resolve) => {
    page.onmessage = ({ data }: MessageEvent<Float32Array>) => {
      if (heard.push(hear(data)) === count) resolve(Promise.all(heard));
    };
  });
  for (let frame = 0; frame < count; frame++) {
    worklet.postMessage(sound.slice(frame * FRAME_SAMPLES, (frame + 1) * FRAME_SAMPLES));
    if (frame % FRAMES_PER_BURST !== 0) continue;
    holdThread(50);
    await new Promise((resolve) => setTimeout(resolve));
  }
  await allHeard;
  page.close();
}

/** Each frame's probability of speech. */
export async function listen(
  origin: string,
  model: 'v5' | 'v6',
  onnxWASMBasePath: string,
): Promise<number[]> {
  const probabilities: number[] = [];
  const detector = await MicVAD.new({
    model,
    baseAssetPath: `${origin}/vad/`,
    onnxWASMBasePath,
    startOnLoad: false,
    onFrameProcessed: ({ isSpeech }: { isSpeech: number }) => probabilities.push(isSpeech),
  });
  detector.frameProcessor.resume();
  await playAsMicrophone(await fetchSound(origin), (frame) => detector.processFrame(frame));
  await detector.model.release();
  return probabilities;
}
