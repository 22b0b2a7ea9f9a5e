// Stands for onnxruntime-web's entries that use a GPU. It is the main entry, with a warning.
import { acrossCopies } from './env/package_copies.ts';

export * from './index.ts';
export { default } from './index.ts';

acrossCopies().hasGpuEntry = true;
