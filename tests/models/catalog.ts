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
   * largest element.
   */
  tolerances?: Record<string, number>;
  /** Samples on which no two engines agree, so that only the targets are compared. */
  incomparable?: string[];
  /** For a model whose products round their inputs: its twin that does not. See rounding.ts. */
  unrounded?: string;
  /** What its smallest sample costs, which decides how many targets run it. */
  cost: 'light' | 'heavy' | 'huge';
}

const ONE_FLOAT16_STEP = 2 ** -10;

export const MODELS: Record<string, Expectations> = {
  minilm: { cost: 'light', readAnswers: nearestTopics },
  'minilm-int8': {
    cost: 'light',
    readAnswers: nearestTopics,
    // It rounds each product's input to 8 bits, so a float's last bit can become a whole step, and
    // spread. onnxruntime differs from itself by 0.05 when its optimiser is turned off.
    tolerances: { small: 0.1, batch: 0.1 },
  },
  resnet18: { cost: 'light', readAnswers: topClasses },
  resnet50: { cost: 'heavy', readAnswers: topClasses },
  'mobilenet-v3': { cost: 'light', readAnswers: topClasses },
  'ppocr-det': { cost: 'light' },
  'ppocr-cls': { cost: 'light', readAnswers: topClasses },
  'ppocr-rec': {
    cost: 'light',
    readAnswers: recognizedText,
    // On these three long lines, onnxruntime itself is 2.7e-4 from float64.
    tolerances: { batch: 1e-3, row: 1e-3 },
  },
  'silero-v4': { cost: 'light' },
  'silero-v5': { cost: 'light' },
  blazeface: { cost: 'light', readAnswers: facePlace },
  magika: { cost: 'heavy', readAnswers: topClasses },
  // Each engine draws its own noise. The other samples have their noise scales at zero.
  piper: { cost: 'heavy', incomparable: ['random'] },
  // It takes the phases of a spectrum in which many bins are rounding noise. whole_jobs.test.ts
  // compares it before and after that point, and compares a whole sentence by its spectrogram.
  kokoro: { cost: 'huge', incomparable: ['small'] },
  // onnxruntime is 2.6e-3 from float64, and twinfer 1.6e-7.
  'whisper-features': { cost: 'heavy', tolerances: { small: 3e-3 } },
  // Without its four outputs of attention weights. The jobs run the file as published.
  'whisper-encoder': { cost: 'huge' },
  'whisper-decoder': { cost: 'heavy' },
  distilgpt2: { cost: 'heavy' },
  'distilgpt2-fp16': { cost: 'huge', tolerances: { small: ONE_FLOAT16_STEP } },
  't5-encoder-fp16': { cost: 'heavy', tolerances: { small: ONE_FLOAT16_STEP } },
  'smollm2-q4': { cost: 'heavy', unrounded: 'smollm2-q4-unrounded' },
  'smollm2-q4-unrounded': { cost: 'huge' },
  detr: { cost: 'heavy', readAnswers: largestObject },
};
