import { defineConfig } from 'vitest/config';

const OF_WASM = [
  'tests/web/{client,wasm,worker}/*.test.ts',
  'tests/web/host/changing_files.test.ts',
];

export default defineConfig({
  test: {
    // Many tests start a process of their own: the CLI, qemu or Chromium.
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Node itself loads the package, as it does for users.
    server: { deps: { external: [/\/dist\//] } },
    projects: [
      { extends: true, test: { name: 'main', include: ['tests/**/*.test.ts'], exclude: OF_WASM } },
      // As where the addon cannot load. The API's tests run on both engines.
      {
        extends: true,
        test: {
          name: 'wasm',
          include: ['tests/web/api/*.test.ts', ...OF_WASM],
          execArgv: ['--no-addons'],
          env: { NODE_OPTIONS: '--no-addons' },
        },
      },
    ],
  },
});
