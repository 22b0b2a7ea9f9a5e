import type { Tab } from '../../harness/chromium.ts';
import type * as Script from './script.ts';

/** A fresh page or process in which script.ts runs. */
export type ScriptHost = Pick<Tab<typeof Script>, 'call' | 'close'> & { pid?: number };

/** Where stages are opened. */
export interface Host {
  title: string;
  libraries: { twinfer: string; onnxruntime: string };
  /** How a script host names a model's file. */
  locate(file: string): string;
  openScriptHost(): Promise<ScriptHost>;
  close(): Promise<void>;
}
