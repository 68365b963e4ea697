import { UserError } from "../text/errors.ts";
import { oneLine, plain } from "../text/plain.ts";
import { padTo, truncate, widthOf } from "../text/width.ts";
import type { App } from "./app.ts";
import { clamp } from "./cursor.ts";
import { type Field, lineField } from "./form/field.ts";
import { firstLines, indent, paint, rule, wrap } from "./layout.ts";
import type { Binding, Screen, Size } from "./screen.ts";

interface Param {
  name: string;
  /** Empty for a required one. */
  usual: string;
  field: Field;
}

const isMissing = ({ usual, field }: Param): boolean => usual === "" && field.text() === "";

/** Asks for a run's parameters, or its message. It closes itself, and calls `onGiven` with those that were typed. */
export class ParamsPrompt implements Screen {
  readonly #app: App;
  readonly #title: string;
  readonly #params: Param[];
  readonly #onGiven: (values: Record<string, string>) => unknown;
  readonly #verb: string;
  readonly #below: string;
  #focus: number;

  constructor(
    app: App,
    title: string,
    params: Record<string, string>,
    onGiven: (values: Record<string, string>) => unknown,
    { verb = "run", below = "" } = {},
  ) {
    this.#verb = verb;
    this.#below = below;
    this.#app = app;
    this.#title = title;
    this.#params = Object.entries(params).map(([name, usual]) => ({ name, usual, field: lineField("") }));
    this.#onGiven = onGiven;
    this.#focus = this.#params.findIndex(isMissing);
  }

  render({ width, height }: Size): string[] {
    const margin = Math.min(Math.max(...this.#params.map(({ name }) => widthOf(name))) + 4, Math.floor(width / 2));
    const room = width - margin - 1;
    const rows = this.#params.map(({ name, usual, field }, index) => {
      const label = (mark: string): string => padTo(truncate(`${mark} ${name}`, margin - 1), margin);
      if (index === this.#focus) return paint("cyan", label("›")) + field.render(room).join("");
      const unset = paint("dim", truncate(usual ? `default: ${oneLine(usual)}` : "required", room));
      return label(" ") + (truncate(oneLine(field.text()), room) || unset);
    });
    const top = Math.max(0, this.#focus + 2 - height);
    const spare = Math.max(0, height - rows.length - 2);
    const below =
      this.#below && spare > 0 ? ["", ...indent(firstLines(wrap(plain(this.#below), width - 2), spare))] : [];
    return [rule(oneLine(this.#title), "", width), ...rows.slice(top), ...below];
  }

  bindings(): Binding[] {
    const step = (by: number) => (): void => {
      this.#focus = clamp(this.#focus + by, 0, this.#params.length - 1);
    };
    return [
      { keys: ["enter"], label: this.#verb, run: () => this.#submit() },
      { keys: ["tab", "down"], label: this.#params.length > 1 && "next", run: step(1) },
      { keys: ["shift+tab", "up"], run: step(-1) },
      { keys: ["escape", "ctrl+c"], label: "cancel", run: () => this.#app.close() },
    ];
  }

  type(data: string): void {
    this.#params[this.#focus]?.field.type(data);
  }

  async #submit(): Promise<void> {
    const missing = this.#params.find(isMissing);
    if (missing) {
      this.#focus = this.#params.indexOf(missing);
      throw new UserError(`${missing.name} is required`);
    }
    this.#app.close();
    const typed = this.#params.filter(({ field }) => field.text() !== "");
    try {
      await this.#onGiven(Object.fromEntries(typed.map(({ name, field }) => [name, field.text()])));
    } catch (error) {
      // What was typed is not lost to a refusal.
      this.#app.open(this);
      throw error;
    }
  }
}
