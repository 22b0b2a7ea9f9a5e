import script from './background.js?worker&url';
import { start } from './page.js';

start(() => navigator.serviceWorker.register(script, { type: 'module' }));
