import { runCommandLine } from "./cli/command-line.ts";

// Exits outright: a run that serve leaves behind is a child that would keep this process alive.
process.exit(await runCommandLine(process.argv.slice(2), import.meta.url));
