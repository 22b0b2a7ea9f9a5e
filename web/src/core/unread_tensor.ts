// An output that notices when its data is first asked for.
import { elementsIn, type Elements, type ElementType } from './element_types.ts';
import { Tensor } from './tensor.ts';
import type { UnreadElements } from './unread_elements.ts';

const STATE = Symbol('unread');

interface State {
  unread: UnreadElements | undefined;
  given: Elements | undefined;
}

type Watched = Tensor & { [STATE]?: State };

function set(this: Watched, data: Elements): Elements {
  const state = this[STATE] as State;
  if (state.unread) state.unread.isGone = true;
  state.unread = undefined;
  // This fails for a frozen tensor, which goes on answering through its getters.
  for (const key of ['data', 'cpuData']) {
    Reflect.defineProperty(this, key, { value: data, writable: true });
  }
  return (state.given = data);
}

function get(this: Watched): Elements {
  const { given, unread } = this[STATE] as State;
  return given ?? set.call(this, elementsIn(this.type, (unread as UnreadElements).take().buffer));
}

const STAND_IN: ProxyHandler<{ tensor: Tensor }> = {
  get({ tensor }, key) {
    const value: unknown = Reflect.get(tensor.data, key);
    return typeof value === 'function' ? (value.bind(tensor.data) as unknown) : value;
  },
  set: ({ tensor }, key, value) => Reflect.set(tensor.data, key, value),
};

// All share these, so that V8 gives them one shape.
const DATA = { enumerable: true, configurable: true, set, get };
const CPU_DATA = {
  ...DATA,
  // transformers.js asks each feed's `cpuData` for its class, which must not count as reading it.
  get(this: Watched) {
    return this[STATE]?.given ?? new Proxy({ tensor: this }, STAND_IN);
  },
};

export function unreadTensor(type: ElementType, unread: UnreadElements): Tensor {
  const tensor = Object.create(Tensor.prototype) as Record<string, unknown>;
  tensor.type = type;
  tensor.dims = [...unread.dims];
  tensor.size = unread.dims.reduce((product, size) => product * size, 1);
  tensor.location = 'cpu';
  Object.defineProperty(tensor, 'data', DATA);
  Object.defineProperty(tensor, 'cpuData', CPU_DATA);
  return Object.defineProperty(tensor, STATE, { value: { unread, given: undefined } }) as never;
}

/** Undefined unless it is such an output, just as its run gave it. */
export function unreadElementsOf(value: unknown): UnreadElements | undefined {
  const tensor = value as Watched | null | undefined;
  const unread = tensor?.[STATE]?.unread;
  if (!unread || tensor.location !== 'cpu' || !Array.isArray(tensor.dims)) return undefined;
  const { dims } = unread;
  const isAsGiven = (size: number, axis: number) => size === dims[axis];
  return tensor.dims.length === dims.length && tensor.dims.every(isAsGiven) ? unread : undefined;
}
