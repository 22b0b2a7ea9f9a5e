import { defineConfig } from 'vite';

export default defineConfig({
  server: {
    // Cross-origin isolation gives the page threads, and a clock fine enough to time a layer.
    headers: {
      'Cross-Origin-Opener-Policy': 'same-origin',
      'Cross-Origin-Embedder-Policy': 'require-corp',
    },
  },
});
