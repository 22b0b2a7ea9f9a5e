// Measures of how near one signal is to another.
import { valuesOf } from '../../harness/closeness.ts';
import type { PlainTensor } from '../../harness/npy.ts';

const WINDOW = 1024;
const HOP = 256;

export function numbersOf(tensor: PlainTensor): Float64Array {
  return Float64Array.from(valuesOf(tensor), Number);
}

export function energy(signal: Float64Array): number {
  return signal.reduce((sum, value) => sum + value * value, 0);
}

/** The ratio of signal to noise. */
export function decibels(actual: Float64Array, expected: Float64Array): number {
  const noise = actual.map((value, index) => value - expected[index]!);
  return 10 * Math.log10(energy(expected) / energy(noise));
}

/** The magnitude of each bin of each Hann-windowed frame, by the definition. */
export function spectrogram(sound: Float64Array): Float64Array {
  const angles = Float64Array.from({ length: WINDOW }, (_, step) => (2 * Math.PI * step) / WINDOW);
  const [cosines, sines] = [angles.map(Math.cos), angles.map(Math.sin)];
  const magnitudes = [];
  for (let start = 0; start + WINDOW <= sound.length; start += HOP) {
    const frame = cosines.map((cosine, index) => (sound[start + index]! * (1 - cosine)) / 2);
    for (let bin = 0; bin <= WINDOW / 2; bin++) {
      const partOf = (wave: Float64Array) =>
        frame.reduce((sum, value, index) => sum + value * wave[(bin * index) % WINDOW]!, 0);
      magnitudes.push(Math.hypot(partOf(cosines), partOf(sines)));
    }
  }
  return Float64Array.from(magnitudes);
}
