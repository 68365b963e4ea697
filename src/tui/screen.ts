export interface Size {
  width: number;
  height: number;
}

/** What some keys do. The footer and the help are both made from these. */
export interface Binding {
  /** As pi-tui names them. The first is the one that is shown. */
  keys: string[];
  /** A word or two for the footer, which leaves out a binding that has none. */
  label?: string | false;
  /** A binding with no `run` is only a hint in the footer, for keys that are handled elsewhere. */
  run?(): unknown;
}

/** A full-window view. Only the topmost of the stack is drawn, polled and typed at. */
export interface Screen {
  /** At most `height` lines. Text from a config or an agent must have been through `plain`. */
  render(size: Size): string[];
  bindings(): Binding[];
  /** Takes the input that no binding claims. */
  type?(data: string): void;
  /** Looks for news, and says whether the screen has to be drawn again. */
  poll?(): Promise<boolean>;
  /** Whether it shows something that is under way, and so is to be polled often. */
  isLive?(): boolean;
}
