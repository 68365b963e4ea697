import { Queries } from "./database.ts";

/** The repositories that tasks have been added in, each with the name that its harness is shown by. */
export class Backlogs extends Queries {
  names(): string[] {
    return this.db.column("SELECT harness FROM backlogs ORDER BY harness");
  }

  has(harness: string): boolean {
    return this.db.get("SELECT 1 FROM backlogs WHERE harness = ?", harness) !== undefined;
  }

  nameOf(repository: string): string | undefined {
    return this.db.value<string>("SELECT harness FROM backlogs WHERE repository = ?", repository);
  }

  add(harness: string, repository: string): void {
    this.db.insert("backlogs", { harness, repository }, "INSERT OR IGNORE");
  }
}
