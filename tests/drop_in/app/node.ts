// Usage: node.js ORIGIN MODELS [ONNXRUNTIME_FILES]
// Its last line has the results, and what it was kept from fetching.
const [origin = '', models = '', onnxruntimeFiles] = process.argv.slice(2);

const strayRequests: string[] = [];
const realFetch = fetch;
globalThis.fetch = async (url, options) => {
  if (String(url).startsWith(`${origin}/`)) return realFetch(url, options);
  strayRequests.push(String(url));
  throw new Error(`${String(url)} is not the test's server`);
};

// Only now, because transformers.js keeps the fetch that it finds.
const { runJobs } = await import('./jobs.js');
const results = await runJobs(origin, models, onnxruntimeFiles);
console.log(JSON.stringify({ results, strayRequests }));
