import { appendFileSync, truncateSync } from "node:fs";
import { statOf } from "../platform/files.ts";
import { CappedLog, type LogPosition } from "../run/launch/capped-log.ts";

/** The copy on this machine of a log that grows in a Pod. It is capped like any other, and knows where the Pod is to go on. */
export class LogCopy extends CappedLog {
  readonly #path: string;
  readonly #position: LogPosition;

  /** What an earlier watcher copied and had not yet noted as read is copied again. */
  constructor(path: string, position: LogPosition) {
    super(path, alignedWith(path, position));
    this.#path = path;
    this.#position = position;
  }

  /** How much of the Pod's log has arrived. */
  received(): number {
    return this.size() + (this.#position.dropped ?? 0);
  }

  append(bytes: Buffer): void {
    const received = this.received() + bytes.length;
    try {
      appendFileSync(this.#path, bytes);
    } catch {
      // A full disk costs this piece, and not the program.
      this.#position.dropped = received - this.size();
    }
  }

  override cut(kept: number): void {
    const received = this.received();
    try {
      super.cut(kept);
    } finally {
      this.#position.dropped = received - this.size();
    }
  }
}

function alignedWith(path: string, position: LogPosition): LogPosition {
  // The file is shorter than `position.offset` after a crash between a cut and the journal's next save.
  const offset = Math.min(position.offset, statOf(path)?.size ?? 0);
  if (statOf(path)) truncateSync(path, offset);
  return Object.assign(position, { offset, dropped: (position.dropped ?? 0) + position.offset - offset });
}
