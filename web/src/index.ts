import { env } from './env.ts';
import { InferenceSession } from './inference_session.ts';
import { Tensor } from './tensor.ts';

export type { Bindings } from './bindings.ts';
export type { Env } from './env.ts';
export { fingerprint } from './fingerprint.ts';
export { calibrate, quantize } from './quantizer/quantize.ts';
export type { CalibrateOptions, QuantizedModel, QuantizeOptions } from './quantizer/types.ts';
export type { TypedTensor } from './tensor.ts';
export { env, InferenceSession, Tensor };

/** For code that has `import ort from 'onnxruntime-web'`. */
export default { env, InferenceSession, Tensor };
