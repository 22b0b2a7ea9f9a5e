// Reads a page with PP-OCR: finds its lines, then recognises each.
import { fetchedModel } from '../../../harness/fetched_models.ts';
import type { PlainTensor } from '../../../harness/npy.ts';
import { floats, only } from '../../../harness/tensors.ts';
import { recognizedText } from '../answers.ts';
import { openModel } from './open_model.ts';
import { findLines, type Strip } from './text_lines.ts';

const LINE_HEIGHT = 48;
/** The detector's sides are multiples of this. */
const STRIDE = 32;

/** Interpolates a grey [height, width] picture, whose edges go on for ever. */
function greyAt({ data, dims: [height = 0, width = 0] }: PlainTensor, x: number, y: number) {
  const clamp = (index: number, size: number) => Math.min(Math.max(index, 0), size - 1);
  const between = (position: number, at: (index: number) => number) => {
    const before = Math.floor(position);
    return at(before) + (position - before) * (at(before + 1) - at(before));
  };
  return between(y, (row) =>
    between(x, (column) => Number(data[clamp(row, height) * width + clamp(column, width)])),
  );
}

/** The strip as three equal planes, with values from -1 to 1. */
function cutOut(page: PlainTensor, strip: Strip, height: number): PlainTensor {
  const step = strip.height / height;
  const width = Math.round(strip.width / step);
  const pixels = Float32Array.from({ length: 3 * height * width }, (_, index) => {
    const x = strip.left + (index % width) * step;
    const y = strip.topAt(x) + (Math.floor(index / width) % height) * step;
    return greyAt(page, x, y) / 127.5 - 1;
  });
  return floats(pixels, [1, 3, height, width]);
}

export async function readPage(page: PlainTensor): Promise<string[]> {
  const [height = 0, width = 0] = page.dims.map((size) => Math.ceil(size / STRIDE) * STRIDE);
  const whole = cutOut(page, { left: 0, width, height, topAt: () => 0 }, height);
  const detector = await openModel(fetchedModel('ppocr-det').model);
  const strips = findLines(only(await detector.run({ x: whole })));

  const recognition = fetchedModel('ppocr-rec');
  const recognizer = await openModel(recognition.model);
  const lines: string[] = [];
  for (const strip of strips) {
    const outputs = await recognizer.run({ x: cutOut(page, strip, LINE_HEIGHT) });
    lines.push(...recognizedText(outputs, recognition));
  }
  return lines;
}
