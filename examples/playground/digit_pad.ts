// A canvas to draw a digit on, which it turns into the digits model's input.
import { Tensor } from 'twinfer';

const CELLS = 8;
const CELL_PIXELS = 8;
// The training digits are as tall as their picture, at most six cells wide, and this thick.
const WIDEST_CELLS = 5.6;
const PEN_CELLS = 1.6;

type Point = [x: number, y: number];

function trace(context: CanvasPath, strokes: Point[][], place = (point: Point) => point): void {
  for (const stroke of strokes) {
    context.moveTo(...place(stroke[0]!));
    for (const point of stroke) context.lineTo(...place(point));
  }
}

function extentOf(strokes: Point[][], axis: 0 | 1) {
  const places = strokes.flat().map((point) => point[axis]);
  const [least, most] = [Math.min(...places), Math.max(...places)];
  return { middle: (least + most) / 2, size: Math.max(most - least, 1) };
}

/** Redraws the strokes to fill the picture, and takes each cell's share of ink. */
function digitTensor(strokes: Point[][]): Tensor {
  const side = CELLS * CELL_PIXELS;
  const context = new OffscreenCanvas(side, side).getContext('2d')!;
  const [across, down] = [extentOf(strokes, 0), extentOf(strokes, 1)];
  const scaleDown = (CELLS - PEN_CELLS) / Math.max(down.size, across.size / 2);
  const scaleAcross = Math.min(scaleDown, (WIDEST_CELLS - PEN_CELLS) / across.size);
  context.scale(CELL_PIXELS, CELL_PIXELS);
  Object.assign(context, { lineWidth: PEN_CELLS, lineCap: 'round', lineJoin: 'round' });
  trace(context, strokes, ([x, y]) => [
    CELLS / 2 + (x - across.middle) * scaleAcross,
    CELLS / 2 + (y - down.middle) * scaleDown,
  ]);
  context.stroke();

  const { data: rgba } = context.getImageData(0, 0, side, side);
  const ink = new Float32Array(CELLS * CELLS);
  for (let pixel = 0; pixel < side * side; pixel++) {
    const row = Math.floor(pixel / side / CELL_PIXELS);
    const column = Math.floor((pixel % side) / CELL_PIXELS);
    ink[row * CELLS + column]! += rgba[4 * pixel + 3]! / 255 / CELL_PIXELS ** 2;
  }
  return new Tensor('float32', ink, [1, 1, CELLS, CELLS]);
}

export class DigitPad {
  readonly #canvas: HTMLCanvasElement;
  #strokes: Point[][] = [];

  constructor(canvas: HTMLCanvasElement, onDrawn: (digit: Tensor) => void) {
    this.#canvas = canvas;
    const extend = ({ offsetX, offsetY }: PointerEvent) => {
      const scale = canvas.width / canvas.clientWidth;
      this.#strokes.at(-1)?.push([offsetX * scale, offsetY * scale]);
      this.#paint();
      onDrawn(digitTensor(this.#strokes));
    };
    canvas.addEventListener('pointerdown', (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#strokes.push([]);
      extend(event);
    });
    canvas.addEventListener('pointermove', (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) extend(event);
    });
  }

  clear(): void {
    this.#strokes = [];
    this.#paint();
  }

  #paint(): void {
    const canvas = this.#canvas;
    const context = canvas.getContext('2d')!;
    context.reset();
    Object.assign(context, { lineWidth: canvas.width / 14, lineCap: 'round', lineJoin: 'round' });
    context.strokeStyle = getComputedStyle(canvas).color;
    trace(context, this.#strokes);
    context.stroke();
    canvas.classList.toggle('blank', this.#strokes.length === 0);
  }
}
