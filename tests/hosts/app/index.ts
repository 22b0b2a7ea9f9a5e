// The entry for webpack, and for a page without a bundler.
import { start } from './page.js';

start(() =>
  navigator.serviceWorker.register(new URL('./background.js', import.meta.url), { type: 'module' }),
);
