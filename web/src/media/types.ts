// Each option means what the CLI's of that name does: see docs/cli.md.
import type { InferenceSession } from '../api/inference_session.ts';
import type { Tensor } from '../core/tensor.ts';

type Input = InferenceSession.ValueMetadata;

/** A tensor's elements as floats, whatever its own type. */
export interface NumberArray {
  name: string;
  type: Tensor.Type;
  dims: readonly number[];
  values: Float32Array;
}

/** Rows of RGBA, as in an ImageData. */
export interface Pixels {
  width: number;
  height: number;
  data: Uint8Array | Uint8ClampedArray;
}

/** Which part of a photo became which part of an input. Only `imageInput` makes one. */
export type Placement = readonly number[] & { readonly brand: unique symbol };

export interface PlacedPhoto {
  pixels: Pixels;
  placement: Placement;
}

export interface Normalization {
  scale?: number;
  mean?: readonly number[];
  std?: readonly number[];
}

export interface ImageOptions extends Normalization {
  size?: { width: number; height: number };
  crop?: number;
  letterbox?: boolean;
  pad?: number;
  multiple?: number;
  bgr?: boolean;
}

export type BoxFormat =
  'yolo' | 'yolov5' | 'yolox' | 'mediapipe' | 'xyxy' | 'yxyx' | 'xywh' | 'cxcywh';

export interface DetectionOptions {
  format: BoxFormat;
  scores?: 'none' | 'sigmoid' | 'softmax';
  /** A class, or -1 for the last. */
  background?: number;
  minScore?: number;
  maxOverlap?: number;
  labels?: readonly string[];
  keypointValues?: number;
  /** The outputs are the boxes, the scores and the classes, in that order. */
  ordered?: boolean;
  /** Whether the pixels get the boxes and their captions, and not only any masks. */
  drawsBoxes?: boolean;
}

/** In the photo's pixels. */
export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
  score: number;
  class: number;
  color: [red: number, green: number, blue: number];
}

export type PictureKind = 'image' | 'mask' | 'classes' | 'depth';
export type ValueRange = readonly [low: number, high: number];

export interface PictureOptions {
  as?: PictureKind;
  range?: ValueRange;
  /** How the input was made. */
  input?: ImageOptions;
}

export interface ModelHints {
  sampleRate: number | undefined;
  labels: string[];
  keypointValues: number;
}

/** What the outputs' shapes tell. A format or a kind is given only if they leave no doubt. */
export interface OutputShapes {
  boxFormat: BoxFormat | undefined;
  outputs: { mayBePicture: boolean; pictureKind: PictureKind | undefined; mayBeSound: boolean }[];
}

/** A function that fails throws an Error that has a `code`. */
export interface Media {
  modelHints(properties: Iterable<readonly [string, string]>): ModelHints;
  /** A photo's columns would be on the axis after its rows. */
  describeInput(input: Input): {
    isImage: boolean;
    mayBeRecording: boolean;
    rowAxis: number | undefined;
  };
  imageInput(
    photo: Pixels,
    input: Input,
    options: ImageOptions,
  ): { array: NumberArray; placement: Placement };
  recordingInput(samples: Float32Array, input: Input, options: Normalization): NumberArray;
  describeOutputs(outputs: readonly NumberArray[], placement?: Placement): OutputShapes;
  detect(
    outputs: readonly NumberArray[],
    photo: PlacedPhoto,
    options: DetectionOptions,
  ): { boxes: Box[]; pixels: Pixels };
  picture(output: NumberArray, placement: Placement | undefined, options: PictureOptions): Pixels;
  overlay(output: NumberArray, photo: PlacedPhoto, options: PictureOptions): Pixels;
  /** `blank` is a class, or -1 for the last. */
  decodeCtc(output: NumberArray, vocabulary: readonly string[], blank?: number): string[];
  /** Frame by frame. */
  sound(output: NumberArray, range?: ValueRange): { channels: number; samples: Int16Array };
}
