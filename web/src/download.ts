import { sourceOfBytes, type ModelSource } from './model_source.ts';

export async function fetchOrThrow(url: string | URL): Promise<Response> {
  const response = await fetch(url);
  if (response.ok) return response;
  await response.body?.cancel();
  throw new Error(`the server answered ${String(response.status)} ${response.statusText}`.trim());
}

export async function downloadModel(url: string | URL): Promise<ModelSource> {
  const response = await fetchOrThrow(url);
  return sourceOfBytes(new Uint8Array(await response.arrayBuffer()));
}
