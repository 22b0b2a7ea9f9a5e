// A module whose function f sets vector 0 of its memory m to relaxed_madd(vector 0, 1, 2).
// prettier-ignore
const PROBE = new Uint8Array([
  0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0,    // "\0asm", version 1
  1, 4, 1, 0x60, 0, 0,                   // types: () -> ()
  3, 2, 1, 0,                            // functions: one, of that type
  5, 4, 1, 1, 1, 1,                      // memories: one, of exactly one page
  7, 9, 2, 1, 0x66, 0, 0, 1, 0x6d, 2, 0, // exports: "f" and "m"
  10, 31, 1, 29, 0,                      // code: one body, without locals
  0x41, 0,                               //   the address to store at
  0x41, 0, 0xfd, 0x00, 4, 0,             //   v128.load from 0
  0x41, 16, 0xfd, 0x00, 4, 0,            //   v128.load from 16
  0x41, 32, 0xfd, 0x00, 4, 0,            //   v128.load from 32
  0xfd, 0x85, 0x02,                      //   f32x4.relaxed_madd
  0xfd, 0x0b, 4, 0,                      //   v128.store
  0x0b,                                  //   end
]);

/** Whether this runtime has relaxed SIMD, and its multiply-add rounds once. It need not. */
export function relaxedSimdFuses(): boolean {
  if (!WebAssembly.validate(PROBE)) return false;
  const instance = new WebAssembly.Instance(new WebAssembly.Module(PROBE));
  const { f: multiplyAdd, m: memory } = instance.exports as {
    f: () => void;
    m: WebAssembly.Memory;
  };
  const lanes = new Float32Array(memory.buffer, 0, 12);
  // (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, and rounding that product loses its last term.
  lanes.fill(1 + 2 ** -12, 0, 8).fill(-(1 + 2 ** -11), 8);
  multiplyAdd();
  return lanes.subarray(0, 4).every((lane) => lane === 2 ** -24);
}
