import { Tensor } from 'twinfer';

// Of ImageNet's red, green and blue, from 0 to 1.
const CHANNELS = [
  { mean: 0.485, deviation: 0.229 },
  { mean: 0.456, deviation: 0.224 },
  { mean: 0.406, deviation: 0.225 },
];

/** A photo's middle as float32 [1,3,height,width], normalized as ImageNet's models expect. */
export async function photoTensor(photo: Blob, height: number, width: number): Promise<Tensor> {
  const bitmap = await createImageBitmap(photo);
  const context = new OffscreenCanvas(width, height).getContext('2d')!;
  const scale = Math.max(width / bitmap.width, height / bitmap.height);
  context.imageSmoothingQuality = 'high';
  context.setTransform(scale, 0, 0, scale, width / 2, height / 2);
  context.drawImage(bitmap, -bitmap.width / 2, -bitmap.height / 2);
  bitmap.close();

  const { data: rgba } = context.getImageData(0, 0, width, height);
  const pixels = height * width;
  const planes = new Float32Array(CHANNELS.length * pixels);
  CHANNELS.forEach(({ mean, deviation }, channel) => {
    for (let pixel = 0; pixel < pixels; pixel++) {
      planes[channel * pixels + pixel] = (rgba[4 * pixel + channel]! / 255 - mean) / deviation;
    }
  });
  return new Tensor('float32', planes, [1, CHANNELS.length, height, width]);
}
