import { invalidArgument } from '../core/errors.ts';

interface Deletable {
  delete(): Promise<void>;
}

// Frees what was dropped without release().
const unreleased = new FinalizationRegistry<Lifetime<Deletable>>((lifetime) => {
  void lifetime.release();
});

/** Deletes an object in an engine once it is released, and nothing uses it any more. */
export class Lifetime<Handle extends Deletable> {
  private readonly handle: Handle;
  private readonly refusal: string;
  private readonly parent: Lifetime<Deletable> | undefined;
  private readonly children = new Set<Lifetime<Deletable>>();
  private users = 0;
  private onIdle: (() => void) | undefined;
  private releasing: Promise<void> | undefined;

  /** It is released with its parent, and deleted before it, or when `owner` is collected. */
  constructor(owner: object, handle: Handle, refusal: string, parent?: Lifetime<Deletable>) {
    this.handle = handle;
    this.refusal = refusal;
    this.parent = parent;
    parent?.enter();
    parent?.children.add(this);
    unreleased.register(owner, this, this);
  }

  get isInUse(): boolean {
    return this.users > 0;
  }

  /** For use at once. */
  get(): Handle {
    this.parent?.get();
    if (this.releasing) throw invalidArgument(this.refusal);
    return this.handle;
  }

  /** For use until `leave`. */
  enter(): Handle {
    const handle = this.get();
    this.users++;
    return handle;
  }

  leave(): void {
    if (--this.users === 0) this.onIdle?.();
  }

  release(): Promise<void> {
    return (this.releasing ??= this.deleteWhenIdle());
  }

  private async deleteWhenIdle(): Promise<void> {
    unreleased.unregister(this);
    for (const child of this.children) void child.release();
    if (this.isInUse) await new Promise<void>((resolve) => (this.onIdle = resolve));
    await this.handle.delete();
    this.parent?.children.delete(this);
    this.parent?.leave();
  }
}
