import type { Tab } from '../../tests/web/chromium.ts';
import type * as Script from './script.ts';

/** A fresh page or process in which script.ts runs. */
export type Stage = Pick<Tab<typeof Script>, 'call' | 'close'> & { pid?: number };

/** Where stages are opened. */
export interface Host {
  title: string;
  libraries: { twinfer: string; onnxruntime: string };
  /** How a stage names a model's file. */
  locate(file: string): string;
  openStage(): Promise<Stage>;
  close(): Promise<void>;
}
