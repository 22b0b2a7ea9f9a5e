import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['tests/**/*.test.ts'],
    // Many tests start a process of their own: the CLI, qemu or Chromium.
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Node itself loads the package, as it does for users.
    server: { deps: { external: [/\/dist\//] } },
  },
});
