export async function fetchOrThrow(url: string | URL, signal?: AbortSignal): Promise<Response> {
  const response = await fetch(url, { signal });
  if (response.ok) return response;
  await response.body?.cancel();
  throw new Error(`the server answered ${String(response.status)} ${response.statusText}`.trim());
}
