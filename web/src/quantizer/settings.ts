// Checks the kinds of quantize's options. The engine checks their values.
import { invalidArgument, kindOf, shown } from '../core/errors.ts';
import { CHOICES } from './types.ts';
import type { QuantizeSettings } from './wasm_module.ts';

export function readSettings(options: Record<string, unknown>): QuantizeSettings {
  const choice = (name: keyof typeof CHOICES) => {
    const place = (CHOICES[name] as readonly unknown[]).indexOf(options[name]);
    if (place >= 0) return place;
    if (options[name] == null) return undefined;
    throw invalidArgument(`${name} must be one of ${CHOICES[name].join(', ')}`);
  };
  const number = (name: string, kind: string, fits: (value: number) => boolean) => {
    const value = options[name] ?? undefined;
    if (value === undefined || (typeof value === 'number' && fits(value))) return value;
    throw invalidArgument(`${name} must be ${kind}, not ${shown(value)}`);
  };
  const flag = (name: string) => {
    const value = options[name] ?? undefined;
    if (value === undefined || typeof value === 'boolean') return value;
    throw invalidArgument(`${name} must be true or false, not ${shown(value)}`);
  };
  const names = (name: string) => {
    const given = options[name] ?? [];
    if (!Array.isArray(given))
      throw invalidArgument(`${name} must be an array, not ${kindOf(given)}`);
    return Array.from(given, (each: unknown) => {
      if (typeof each === 'string') return each;
      throw invalidArgument(`${name} must hold strings, not ${kindOf(each)}`);
    });
  };
  return {
    mode: choice('mode'),
    schema: choice('schema'),
    calibration: choice('calibration'),
    blockSize: number('blockSize', 'a 32-bit integer', (size) => (size | 0) === size),
    minSnrDb: number('minSnrDb', 'a finite number', Number.isFinite),
    widen: flag('widen'),
    allowPoor: flag('allowPoor'),
    floatOperators: names('floatOperators'),
    floatNodes: names('floatNodes'),
  };
}
