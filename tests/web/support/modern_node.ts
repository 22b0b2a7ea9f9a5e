import { callSetup } from '../../../harness/setup_script.ts';

/** The path of a Node that has relaxed SIMD. It is installed if there is none. */
export function modernNode(): string {
  return callSetup('modern_node');
}
