// Ordinary uses of vad-web. Nothing here knows which runtime is underneath.
import { MicVAD, NonRealTimeVAD } from '@ricky0123/vad-web';

const SAMPLE_RATE = 16000;
const FRAME_SAMPLES = 512;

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

/** Each frame's probability of speech. The frames are handed over as the microphone's would be. */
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
  const sound = await fetchSound(origin);
  for (let end = FRAME_SAMPLES; end <= sound.length; end += FRAME_SAMPLES) {
    await detector.processFrame(sound.subarray(end - FRAME_SAMPLES, end));
  }
  await detector.model.release();
  return probabilities;
}
