import {
  elementTypeNamed,
  inferElementType,
  isPacked,
  toElements,
  type ElementArrays,
  type Elements,
  type ElementType,
} from './element_types.ts';
import { invalidArgument, kindOf, shown } from './errors.ts';
import {
  dataUrlOf,
  elementsOfImage,
  imageOf,
  type FromImageOptions,
  type ImageSource,
  type ToImageOptions,
} from './images.ts';

/** A dense, row-major array. Its data is ordinary JavaScript memory. */
export interface TypedTensor<Type extends ElementType> {
  readonly type: Type;
  readonly data: ElementArrays[Type];
  /** The same as `data`, under the name that onnxruntime gives it inside. */
  readonly cpuData: ElementArrays[Type];
  dims: readonly number[];
  /** The number of elements. */
  readonly size: number;
  /** 'none' once disposed. */
  readonly location: 'cpu' | 'none';
  getData(releaseData?: boolean): Promise<ElementArrays[Type]>;
  /** A tensor of another shape that shares this one's data. */
  reshape(dims: readonly number[]): TypedTensor<Type>;
  /** Lets go of the data. The garbage collector does as much for a tensor that is dropped. */
  dispose(): void;
  /** The first image of the batch, in a browser. */
  toImageData(options?: ToImageOptions): ImageData;
  /** The same as a PNG, in a page. */
  toDataURL(options?: ToImageOptions): string;
}

export type Tensor = TypedTensor<ElementType>;
export type OnnxValue = Tensor;

export declare namespace Tensor {
  type Type = keyof ElementArrays;
  type DataType = Elements;
  type DataTypeMap = ElementArrays;
  type ElementTypeMap = { [Name in Type]: ElementArrays[Name][number] };
  type ElementType = ElementTypeMap[Type];
  /** A tensor of twinfer's has one of the first two. */
  type DataLocation = 'none' | 'cpu' | 'cpu-pinned' | 'texture' | 'gpu-buffer' | 'ml-tensor';
}

/** A Tensor of this package or of another, or a plain object. */
export interface TensorLike {
  readonly type: string;
  readonly data: ArrayLike<unknown>;
  readonly dims: readonly number[];
}

type Dims = readonly number[];

type InferredType<Data> = {
  [Type in ElementType]: Data extends ElementArrays[Type] ? Type : never;
}[Exclude<ElementType, 'bool' | 'float16' | 'bfloat16' | 'int4' | 'uint4'>];

/** A typed array is shared, and a plain array copied. Without `dims`, the tensor has one axis. */
export interface TensorConstructor {
  new <Type extends ElementType>(
    type: Type,
    data: ElementArrays[Type] | readonly number[] | readonly bigint[] | readonly boolean[],
    dims?: Dims,
  ): TypedTensor<Type>;
  new (type: 'uint8', data: Uint8ClampedArray, dims?: Dims): TypedTensor<'uint8'>;
  new (type: ElementType, data: Elements, dims?: Dims): Tensor;
  new <Data extends Elements>(data: Data, dims?: Dims): TypedTensor<InferredType<Data>>;
  new (data: Uint8ClampedArray, dims?: Dims): TypedTensor<'uint8'>;
  new (data: readonly boolean[], dims?: Dims): TypedTensor<'bool'>;
  new (type: 'string', data: readonly string[], dims?: Dims): TypedTensor<'string'>;
  /** A batch of one image, in a browser. A string is a URL. */
  fromImage(
    image: ImageSource,
    options?: FromImageOptions,
  ): Promise<TypedTensor<'float32'> | TypedTensor<'uint8'>>;
  readonly prototype: Tensor;
}

export function sizeOf(dims: Dims): number {
  return dims.reduce((product, dim) => product * dim, 1);
}

function checkedDims(given: unknown, type: ElementType, length: number): number[] {
  if (!Array.isArray(given)) throw invalidArgument(`dims must be an array, not ${kindOf(given)}`);
  const dims = [...(given as unknown[])].map((size, axis) => {
    if (typeof size === 'number' && Number.isSafeInteger(size) && size >= 0) return size;
    throw invalidArgument(`dims[${String(axis)}] must be a whole number, not ${shown(size)}`);
  });
  const [needed, unit] = isPacked(type)
    ? [Math.ceil(sizeOf(dims) / 2), 'bytes']
    : [sizeOf(dims), 'elements'];
  if (needed !== length) {
    throw invalidArgument(
      `dims [${dims.join()}] need ${String(needed)} ${unit}, but the data has ${String(length)}`,
    );
  }
  return dims;
}

// Aliases install several copies of the package, and libraries mix their tensors.
const IS_TENSOR = Symbol.for('twinfer.Tensor');

class DenseTensor implements Tensor {
  readonly type: ElementType;
  readonly data: Elements;
  readonly cpuData: Elements;
  dims: Dims;
  readonly size: number;
  location: 'cpu' | 'none' = 'cpu';

  constructor(...args: unknown[]) {
    const [type, data, dims] =
      typeof args[0] === 'string' ? args : [inferElementType(args[0]), ...args];
    this.type = elementTypeNamed(type as string);
    this.data = this.cpuData = toElements(this.type, data);
    const { length } = this.data;
    this.dims = checkedDims(dims ?? [isPacked(this.type) ? 2 * length : length], this.type, length);
    this.size = sizeOf(this.dims);
  }

  static async fromImage(image: ImageSource, options?: FromImageOptions): Promise<Tensor> {
    const { data, dims } = await elementsOfImage(image, options);
    return new DenseTensor(data, dims);
  }

  static [Symbol.hasInstance](value: unknown): boolean {
    if (this !== DenseTensor) return Function.prototype[Symbol.hasInstance].call(this, value);
    return IS_TENSOR in Object(value);
  }

  get [IS_TENSOR](): true {
    return true;
  }

  getData(): Promise<Elements> {
    return Promise.resolve().then(() => this.data);
  }

  reshape(dims: Dims): Tensor {
    return new DenseTensor(this.type, this.data, dims);
  }

  toImageData(options?: ToImageOptions): ImageData {
    return imageOf(this, options);
  }

  toDataURL(options?: ToImageOptions): string {
    return dataUrlOf(this.toImageData(options));
  }

  dispose(): void {
    this.location = 'none';
    const gone = {
      enumerable: false,
      get() {
        throw invalidArgument('the tensor is disposed');
      },
    };
    Object.defineProperties(this, { data: gone, cpuData: gone });
  }
}

export const Tensor = Object.defineProperty(DenseTensor, 'name', {
  value: 'Tensor',
}) as TensorConstructor;

/** Checks a caller's tensor afresh, since its dims may have changed. The data is shared. */
export function toTensor(value: unknown): Tensor {
  const { type, data, dims } = (value ?? {}) as Partial<TensorLike>;
  if (typeof type !== 'string' || dims === undefined) {
    throw invalidArgument(`expected a Tensor, with type, data and dims, not ${kindOf(value)}`);
  }
  return new DenseTensor(type, data, dims);
}
