// --boxes. Each model sees a photo of 128 x 64 in a letterbox of 32 x 32, so a place (x, y) in its
// input is (4x, 4y - 32) in the photo.
import { describe, expect } from 'vitest';

import type { PlainTensor } from '../../../harness/npy.ts';
import { test, type Workspace } from './cli.ts';
import { floats, giving } from './models.ts';
import { plain, readPng, writePng } from './png.ts';

const RUN = 'twinfer run model.onnx --input photo.png --letterbox';
/** 4 x 4, 2 x 2 and 1 x 1. */
const YOLO_CELLS = 21;

/** From (8, 12) to (16, 20) in the input. */
const FOUND = { left: 32, top: 16, right: 64, bottom: 48, class: 1, score: 0.75 };

function write(
  cli: Workspace,
  outputs: Record<string, PlainTensor>,
  properties?: Record<string, string>,
): void {
  cli.writeModel(giving(outputs, undefined, properties));
  cli.write('photo.png', writePng(plain(128, 64)));
}

/** These rows, and then as many of `filler` as make `count`. */
function table(rows: number[][], count = rows.length, filler = 0): PlainTensor {
  const width = rows[0]!.length;
  return floats(
    [1, count, width],
    [...rows.flat(), ...Array<number>((count - rows.length) * width).fill(filler)],
  );
}

function transposed({ dims, data }: PlainTensor): PlainTensor {
  const [, count = 0, width = 0] = dims;
  return floats(
    [1, width, count],
    Array.from(data as Float32Array, (_, i) =>
      Number(data[(i % count) * width + Math.floor(i / count)]),
    ),
  );
}

const yolo = (...rows: number[][]) => transposed(table(rows, YOLO_CELLS));
const zeros = (width: number) => Array<number>(width).fill(0);

test.for<[string, Record<string, PlainTensor>]>([
  ['yolo', { y: yolo([12, 16, 8, 8, 0.5, 0.75]) }],
  ['yolo', { y: table([[12, 16, 8, 8, 0.5, 0.75]], YOLO_CELLS) }],
  ['yolo', { y: yolo([12 / 32, 0.5, 0.25, 0.25, 0.5, 0.75]) }],
  ['yolo', { finished: table([[8, 12, 16, 20, 0.75, 1]], 300) }],
  [
    'yolov5',
    {
      y: table(
        [
          [12, 16, 8, 8, 0.75, 0.5, 1],
          [4, 16, 4, 4, 0.1, 1, 1],
        ],
        3 * YOLO_CELLS,
      ),
    },
  ],
  // The sixth cell is the second of the second row.
  [
    'yolox',
    { y: table([...Array<number[]>(5).fill(zeros(7)), [0.5, 1, 0, 0, 1, 0.5, 0.75]], YOLO_CELLS) },
  ],
  [
    'xyxy',
    {
      y: table([
        [8, 12, 16, 20, 0.75, 1],
        [0, 8, 9, 19, 1, -1],
      ]),
    },
  ],
  [
    'xyxy --background first',
    {
      scores: table([
        [0.25, 0.75],
        [1, 0],
      ]),
      boxes: table([
        [8, 12, 16, 20],
        [0, 8, 9, 19],
      ]),
    },
  ],
  ['xywh', { boxes: table([[8, 12, 8, 8]], 3), scores: transposed(table([[0.5, 0.75]], 3)) }],
  [
    'yxyx',
    {
      detection_boxes: table([[12 / 32, 0.25, 20 / 32, 0.5]], 2),
      detection_classes: floats([1, 2], [1, 0]),
      detection_scores: floats([1, 2], [0.75, 0]),
      num_detections: floats([1], [1]),
    },
  ],
  [
    'xyxy',
    {
      boxes: floats([1, 4], [8, 12, 16, 20]),
      kinds: { type: 'int64', dims: [1], data: BigInt64Array.of(1n) },
      scores: floats([1], [0.75]),
    },
  ],
  [
    'cxcywh --scores softmax --background last',
    { logits: table([[-99, Math.log(3), 0]]), boxes: table([[12, 16, 8, 8]]) },
  ],
  [
    'cxcywh --scores sigmoid --from b,a',
    { a: table([[-9, Math.log(3), -9, -9]]), b: table([[12, 16, 8, 8]]) },
  ],
])("--boxes %s gives the box in the photo's pixels", ([words, outputs], { cli }) => {
  write(cli, outputs);
  expect(cli.json(`${RUN} --boxes ${words}`).boxes).toEqual([FOUND]);
});

test("MediaPipe's offsets are from the centres of its cells", ({ cli }) => {
  // Two anchors in each of 4 x 4 cells, and then six in each of 2 x 2. The seventh is at (24, 8).
  write(cli, {
    coarse: table([...Array<number[]>(6).fill(zeros(6)), [-12, 8, 8, 8, 0, 0]], 24),
    fine: table([zeros(6)], 32),
    coarseLogits: table([...Array<number[]>(6).fill([-9]), [Math.log(3)]], 24, -9),
    fineLogits: table([[-9]], 32, -9),
  });
  expect(cli.json(`${RUN} --boxes mediapipe`).boxes).toEqual([{ ...FOUND, class: 0 }]);
});

test.for([
  ['', { left: 32, top: 24, right: 64, bottom: 40 }],
  ['--crop 0.5', { left: 56, top: 28, right: 64, bottom: 36 }],
] as const)('a box is put back on a photo that is fitted with "%s"', ([words, place], { cli }) => {
  write(cli, { y: yolo([12, 16, 8, 8, 0.5, 0.75]) });
  expect(cli.json(`${RUN.replace('--letterbox', words)} --boxes yolo`).boxes).toEqual([
    { ...FOUND, ...place },
  ]);
});

test('a box suppresses the worse ones of its class that overlap it', ({ cli }) => {
  // The second shares 7/9 of its union with the first, and the third 1/3.
  write(cli, {
    y: yolo(
      [12, 16, 8, 8, 0.9, 0],
      [13, 16, 8, 8, 0.8, 0],
      [16, 16, 8, 8, 0.7, 0],
      [12, 16, 8, 8, 0, 0.95],
      [28, 16, 4, 4, 0.2, 0],
    ),
  });
  const scores = (words: string) =>
    cli.json(`${RUN} --boxes yolo ${words}`).boxes.map(({ score }: typeof FOUND) => score);
  expect(scores('')).toEqual([0.95, 0.9, 0.7]);
  expect(scores('--max-overlap 0.3 --min-score 0.1')).toEqual([0.95, 0.9, 0.2]);
  expect(scores('--max-overlap 0.8 --top 3')).toEqual([0.95, 0.9, 0.8]);
  expect(cli.output(`${RUN} --boxes yolo --min-score 1`)).toMatch(/\n\nno boxes\n$/);
});

test("the labels are a file's, or else the model's own", ({ cli }) => {
  write(
    cli,
    { y: yolo([12, 16, 8, 8, 0.5, 0.75, 99, 99, 1]) },
    { names: `{0: 'cat', 1: "potter's wheel"}`, kpt_shape: '[1, 3]' },
  );
  expect(cli.output(`${RUN} --boxes yolo`)).toMatch(
    /\n +75.0 +32 +16 +64 +48 +1 +potter's wheel\n$/,
  );
  cli.write('labels.txt', 'a\nb');
  expect(cli.json(`${RUN} --boxes yolo --labels labels.txt`).boxes).toEqual([
    { ...FOUND, label: 'b' },
  ]);
  cli.write('labels.txt', 'a\nb\nc');
  expect(cli.error(`${RUN} --boxes yolo --labels labels.txt`).message).toContain(
    '2 scores, which does not suit 3 labels',
  );
});

test('--overlay draws each box, and its mask within it', ({ cli }) => {
  // The one prototype is positive in the upper half.
  write(cli, {
    y: yolo([12, 16, 8, 8, 0.5, 0.75, 1]),
    prototypes: floats([1, 1, 2, 2], [1, 1, -1, -1]),
  });
  expect(cli.json(`${RUN} --boxes yolo --overlay found.png`).files).toEqual(['found.png']);
  const { width, height, at } = readPng(cli.read('found.png'));
  const isPainted = ([x, y]: number[]) => at(x!, y!).join() !== '40,40,40';
  expect([width, height]).toEqual([128, 64]);
  const [edges, mask, caption] = [
    [
      [32, 40],
      [63, 40],
      [48, 47],
    ],
    [48, 28],
    [34, 10],
  ];
  expect([...edges, mask, caption].filter((place) => !isPainted(place))).toEqual([]);
  expect(
    [
      [31, 40],
      [64, 40],
      [48, 48],
      [48, 36],
      [80, 28],
    ].filter(isPainted),
  ).toEqual([]);
});

describe('it asks rather than guesses', () => {
  test.for<[string, string, Record<string, PlainTensor>]>([
    ['--top 5', 'give --boxes yolo', { y: yolo([12, 16, 8, 8, 0.5, 0.75]) }],
    [
      '--top 5',
      'give --boxes mediapipe',
      { logits: table([[0]], 56), offsets: table([zeros(6)], 56) },
    ],
    [
      '--boxes xyxy',
      '--scores sigmoid',
      { boxes: table([[8, 12, 16, 20]]), logits: table([[-3, 4]]) },
    ],
    [
      '--boxes xyxy',
      '--background',
      { boxes: table([[8, 12, 16, 20]]), scores: table([[0.9, 0.1]]) },
    ],
    ['--boxes xyxy', '--from BOXES,SCORES', { a: table([zeros(4)]), b: table([zeros(4)]) }],
    ['--boxes mediapipe', '"y" [1,6,21]', { y: yolo(zeros(6)) }],
    ['--min-score 0.5', '--boxes', { y: yolo(zeros(6)) }],
  ])('%s gets an error with: %s', ([words, advice, outputs], { cli }) => {
    write(cli, outputs);
    expect(cli.error(`${RUN} ${words}`)).toEqual({
      code: 'invalid_argument',
      message: expect.stringContaining(advice),
    });
  });
});
