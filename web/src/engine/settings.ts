/** What an engine is told of a session's options, with the default of each. Zero is no limit. */
export const DEFAULT_SETTINGS = {
  reproducible: false,
  half: false,
  overridableInitializers: true,
  winograd: true,
  maxSequenceLength: 0,
  memoryLimit: 0,
  timeLimit: 0,
};

export type SessionSettings = typeof DEFAULT_SETTINGS & {
  backend: string;
  planner: 'offset' | 'blob';
  seed?: number | undefined;
  threads: number;
};
