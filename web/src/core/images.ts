// Pictures to tensors and back, through a browser's canvas, with onnxruntime's options.
import { invalidArgument, kindOf } from './errors.ts';

export type ImageFormat = 'RGB' | 'RGBA' | 'BGR' | 'RBG';
export type ImageSource = ImageData | HTMLImageElement | ImageBitmap | HTMLCanvasElement | string;

export interface ImageOptions {
  tensorLayout?: 'NCHW' | 'NHWC';
  /** An element is (pixel + bias) / mean, and a pixel (element - bias) * mean. They are 0 and 255. */
  norm?: { bias?: number | readonly number[]; mean?: number | readonly number[] };
}

export interface FromImageOptions extends ImageOptions {
  resizedWidth?: number;
  resizedHeight?: number;
  /** The default is 'RGBA' for an image element, and otherwise 'RGB'. */
  tensorFormat?: ImageFormat;
  /** 'uint8' keeps the pixels as they are. */
  dataType?: 'float32' | 'uint8';
}

export interface ToImageOptions extends ImageOptions {
  /** The order of the tensor's channels. A single one is grey. */
  format?: ImageFormat;
}

interface Elements<Data> {
  data: Data;
  dims: readonly number[];
}

/** Each of red, green, blue and alpha that the format has, with its place in the tensor. */
function channelsOf(format: string, { norm }: ImageOptions) {
  const of = (given: number | readonly number[] | undefined, colour: number) =>
    typeof given === 'number' ? given : given?.[colour];
  if (!/^(RGBA?|BGR|RBG)$/.test(format)) throw invalidArgument(`no image has format ${format}`);
  return Array.from(format, (letter, channel) => {
    const colour = 'RGBA'.indexOf(letter);
    const [bias = 0, mean = 255] = [of(norm?.bias, colour), of(norm?.mean, colour)];
    return { channel, colour, bias, mean };
  });
}

async function pixelsOf(image: ImageSource, options: FromImageOptions): Promise<ImageData> {
  const { resizedWidth, resizedHeight } = options;
  if (kindOf(image) === 'ImageData' && !resizedWidth && !resizedHeight) return image as ImageData;
  const source = typeof image === 'string' ? await (await fetch(image)).blob() : image;
  const bitmap = await createImageBitmap(source);
  const own = 'width' in source ? source : bitmap;
  const [width, height] = [resizedWidth ?? own.width, resizedHeight ?? own.height];
  const context = new OffscreenCanvas(width, height).getContext('2d');
  context?.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  return context?.getImageData(0, 0, width, height) as ImageData;
}

export async function elementsOfImage(
  image: ImageSource,
  options: FromImageOptions = {},
): Promise<Elements<Float32Array | Uint8Array>> {
  const { tensorFormat = kindOf(image) === 'HTMLImageElement' ? 'RGBA' : 'RGB' } = options;
  const channels = channelsOf(tensorFormat, options);
  const { data: pixels, width, height } = await pixelsOf(image, options);
  const [isBytes, isPlanar] = [options.dataType === 'uint8', options.tensorLayout !== 'NHWC'];
  const [area, count] = [width * height, channels.length];
  const data = new (isBytes ? Uint8Array : Float32Array)(area * count);
  for (const { channel, colour, bias, mean } of channels) {
    for (let at = 0; at < area; at++) {
      const pixel = pixels[4 * at + colour] as number;
      const place = isPlanar ? channel * area + at : at * count + channel;
      data[place] = isBytes ? pixel : (pixel + bias) / mean;
    }
  }
  return { data, dims: isPlanar ? [1, count, height, width] : [1, height, width, count] };
}

export function imageOf(
  { data, dims }: Elements<ArrayLike<unknown>>,
  options: ToImageOptions = {},
) {
  const isPlanar = options.tensorLayout !== 'NHWC';
  const [count = 0, height = 0, width = 0] = isPlanar ? dims.slice(1) : [dims[3], dims[1], dims[2]];
  const channels = channelsOf(options.format ?? 'RGB', options);
  if (dims.length !== 4 || (count !== 1 && count < channels.length)) {
    throw invalidArgument(`a tensor of [${dims.join()}] is no image of that format and layout`);
  }
  const image = new ImageData(width, height);
  const area = width * height;
  const isBytes = kindOf(data) === 'Uint8Array' && !options.norm;
  image.data.fill(255);
  for (const { channel, colour, bias, mean } of channels) {
    for (let at = 0; at < area; at++) {
      const place = isPlanar ? (channel % count) * area + at : at * count + (channel % count);
      image.data[4 * at + colour] = (Number(data[place]) - bias) * (isBytes ? 1 : mean);
    }
  }
  return image;
}

export function dataUrlOf(image: ImageData): string {
  const { width, height } = image;
  const canvas = Object.assign(document.createElement('canvas'), { width, height });
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas.toDataURL();
}
