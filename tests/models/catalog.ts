// The trained models, and what is asked of each.
import {
  facePlace,
  largestObject,
  nearestTopics,
  recognizedText,
  topClasses,
  type AnswerReader,
} from './answers.ts';

export interface Expectations {
  /** For models of which one run gives an answer. whole_jobs.test.ts checks the others' answers. */
  readAnswers?: AnswerReader;
  /**
   * For samples that may be further from onnxruntime than usual: how far, relative to the output's
   * largest element. docs/testing.md has the measurements behind each.
   */
  tolerances?: Record<string, number>;
  /** Samples on which no two engines agree, so that only the targets are compared. */
  incomparable?: string[];
  /** What its smallest sample costs, which decides how many targets run it. */
  cost: 'light' | 'heavy' | 'huge';
}

const ONE_FLOAT16_STEP = 2 ** -10;

export const MODELS: Record<string, Expectations> = {
  minilm: { cost: 'light', readAnswers: nearestTopics },
  'minilm-int8': {
    cost: 'light',
    readAnswers: nearestTopics,
    tolerances: { small: 0.1, batch: 0.1 },
  },
  resnet18: { cost: 'light', readAnswers: topClasses },
  resnet50: { cost: 'heavy', readAnswers: topClasses },
  'ppocr-det': { cost: 'light' },
  'ppocr-cls': { cost: 'light', readAnswers: topClasses },
  'ppocr-rec': {
    cost: 'light',
    readAnswers: recognizedText,
    tolerances: { batch: 1e-3, row: 1e-3 },
  },
  'silero-v4': { cost: 'light' },
  'silero-v5': { cost: 'light' },
  blazeface: { cost: 'light', readAnswers: facePlace },
  magika: { cost: 'heavy', readAnswers: topClasses },
  piper: { cost: 'heavy', incomparable: ['random'] },
  kokoro: { cost: 'huge', incomparable: ['small'] },
  'whisper-features': { cost: 'heavy', tolerances: { small: 3e-3 } },
  'whisper-encoder': { cost: 'huge' },
  'whisper-decoder': { cost: 'heavy' },
  distilgpt2: { cost: 'heavy' },
  'distilgpt2-fp16': { cost: 'huge', tolerances: { small: ONE_FLOAT16_STEP } },
  't5-encoder-fp16': { cost: 'heavy', tolerances: { small: ONE_FLOAT16_STEP } },
  'smollm2-q4': { cost: 'heavy' },
  detr: { cost: 'heavy', readAnswers: largestObject },
};
