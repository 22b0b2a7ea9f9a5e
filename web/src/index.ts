export type { Bindings } from './bindings.ts';
export { env, type Env } from './env.ts';
export { fingerprint } from './fingerprint.ts';
export { InferenceSession } from './inference_session.ts';
export { Tensor, type TypedTensor } from './tensor.ts';
