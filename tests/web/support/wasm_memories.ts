import { vi } from 'vitest';

/**
 * The package hides its memories, so this catches them as they are made. `refuses` plays a runtime
 * that cannot reserve one.
 */
export function watchMemories(refuses?: (wanted: WebAssembly.MemoryDescriptor) => boolean) {
  const { Memory } = WebAssembly;
  const memories: WebAssembly.Memory[] = [];
  vi.spyOn(WebAssembly, 'Memory').mockImplementation(function (wanted) {
    if (refuses?.(wanted)) throw new RangeError('Out of memory');
    memories.push(new Memory(wanted));
    return memories.at(-1)!;
  });
  return memories;
}
