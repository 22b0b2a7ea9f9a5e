import { listSupportedBackends, registerBackend } from './api/backends.ts';
import { InferenceSession } from './api/inference_session.ts';
import { Tensor } from './core/tensor.ts';
import { env } from './env/env.ts';

export type { Bindings } from './api/bindings.ts';
export type { Env } from './env/env.ts';
export { fingerprint } from './core/fingerprint.ts';
export { calibrate, quantize } from './quantizer/quantize.ts';
export type { CalibrateOptions, QuantizedModel, QuantizeOptions } from './quantizer/types.ts';
export type { InferenceSessionFactory } from './api/inference_session.ts';
export type { OnnxValue, TensorConstructor, TypedTensor } from './core/tensor.ts';
export { env, InferenceSession, listSupportedBackends, registerBackend, Tensor };

/** For code that has `import ort from 'onnxruntime-web'`. */
export default { env, InferenceSession, listSupportedBackends, registerBackend, Tensor };
