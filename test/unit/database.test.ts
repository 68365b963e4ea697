import { expect } from "bun:test";
import { Database } from "../../src/store/database.ts";
import { scenario } from "../support/sandbox.ts";

scenario("a commit waits for the drive itself, on macOS too", (box) => {
  const db = Database.open(box.path("store.db"));

  expect({ ...db.get("PRAGMA synchronous"), ...db.get("PRAGMA fullfsync") }).toEqual({ synchronous: 2, fullfsync: 1 });
  db.close();
});
