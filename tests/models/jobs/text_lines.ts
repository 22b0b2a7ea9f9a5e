// Turns a text detector's map into straight strips, one for each line of text.
import type { PlainTensor } from '../../../harness/npy.ts';

const THRESHOLD = 0.3;
/** The map marks only the core of a line. This is how far the line goes beyond it, in cores. */
const MARGIN = 1;

interface Point {
  x: number;
  y: number;
}

/** A band of the page, which may slope. */
export interface Strip {
  left: number;
  width: number;
  height: number;
  topAt(x: number): number;
}

/** The connected patches of a [1, 1, height, width] map, from the top down. */
function patchesOf({ data, dims: [, , , width = 0] }: PlainTensor): Point[][] {
  const unseen = Array.from(data as Float32Array, (probability) => probability > THRESHOLD);
  const patches: Point[][] = [];
  for (let seed = unseen.indexOf(true); seed >= 0; seed = unseen.indexOf(true, seed)) {
    unseen[seed] = false;
    const patch = [{ x: seed % width, y: Math.floor(seed / width) }];
    for (const { x, y } of patch) {
      const neighbours = [-1, 1].flatMap((step) => [
        { x: x + step, y },
        { x, y: y + step },
      ]);
      for (const point of neighbours) {
        if (point.x < 0 || point.x >= width || !unseen[point.y * width + point.x]) continue;
        unseen[point.y * width + point.x] = false;
        patch.push(point);
      }
    }
    patches.push(patch);
  }
  return patches;
}

/** Follows the least-squares line through the patch. */
function stripAround(patch: Point[]): Strip {
  const mean = (of: (point: Point) => number) =>
    patch.reduce((sum, point) => sum + of(point), 0) / patch.length;
  const centre = { x: mean(({ x }) => x), y: mean(({ y }) => y) };
  const slope =
    mean(({ x, y }) => (x - centre.x) * (y - centre.y)) / mean(({ x }) => (x - centre.x) ** 2);

  const columns = patch.map(({ x }) => x);
  const left = Math.min(...columns);
  const width = Math.max(...columns) + 1 - left;
  const core = patch.length / width;
  const margin = MARGIN * core;
  return {
    left: left - margin,
    width: width + 2 * margin,
    height: core + 2 * margin,
    topAt: (x) => centre.y + slope * (x - centre.x) - core / 2 - margin,
  };
}

export function findLines(map: PlainTensor): Strip[] {
  return patchesOf(map).map(stripAround);
}
