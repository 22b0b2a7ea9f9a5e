// `loadMedia`. The CLI's tests cover the arithmetic, and the playground's its use in a page.
import { loadMedia, type NumberArray } from 'twinfer/experimental';
import { expect, test } from 'vitest';

const media = await loadMedia();

/** Red, and then blue. */
const pixels = { width: 2, height: 1, data: Uint8Array.of(255, 0, 0, 255, 0, 0, 255, 255) };
const input = { name: 'x', type: 'float32', shape: [1, 3, 3, 2], isTensor: true } as const;

function floats(dims: number[], values: number[]): NumberArray {
  return { name: 'y', type: 'float32', dims, values: Float32Array.from(values) };
}

test('a photo becomes an input, and a box goes back onto the photo', () => {
  const { array, placement } = media.imageInput(pixels, input, {
    letterbox: true,
    pad: 51,
    scale: 5,
  });
  expect([...array.values].join('')).toBe('115011' + '110011' + '110511');
  const found = floats([1, 1, 6], [0.5, 1 / 3, 1, 2 / 3, 0.5, 7]);
  expect(media.detect([found], { pixels, placement }, { format: 'xyxy' }).boxes).toMatchObject([
    { left: 1, top: expect.closeTo(0), right: 2, bottom: expect.closeTo(1), score: 0.5, class: 7 },
  ]);
});

test('a failure has a code and a cause, and spoils nothing', () => {
  expect(() => media.picture(floats([2, 2], [0, 1, 1, 0]), undefined, {})).toThrow(
    expect.objectContaining({ code: 'invalid_argument', message: expect.stringContaining('--as') }),
  );
  expect(() => media.sound(floats([9], [0]))).toThrow('do not fill it');
  expect(media.decodeCtc(floats([1, 2, 2], [0, 1, 1, 0]), ['', '犬'])).toEqual(['犬']);
});
