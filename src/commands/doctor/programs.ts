import { resolve } from "node:path";
import { programOf } from "../../agents/invocation.ts";
import { adapterOf } from "../../agents/kinds.ts";
import { agentsOf, type Harness } from "../../config/model.ts";
import { type Captured, capture } from "../../platform/capture.ts";
import { findExecutable, interpreterOf, missingInterpreter } from "../../platform/executable.ts";
import { statOf } from "../../platform/files.ts";
import { abbreviateHome, canonical } from "../../platform/paths.ts";
import { SECOND } from "../../text/duration.ts";
import { abridge, oneLine } from "../../text/plain.ts";
import { error, type Finding, type HarnessWithEnv, named, ok, perGroup, warning } from "./finding.ts";

interface Use extends HarnessWithEnv {
  program: string;
  /** Only an agent CLI is asked for its version: any other program might do its work instead. */
  isAgent: boolean;
}

const INSTALL = "Install it, or give its full path in the config.";
const RESTART = "Start serve from this shell, or run `harness service install` here again; or give the full path.";

/** Whether each program that a harness starts is there, for this shell and for serve, whose PATH is `servePath`. */
export function checkPrograms(harnesses: HarnessWithEnv[], servePath: string | undefined): Promise<Finding[]> {
  const uses = harnesses.flatMap((each) =>
    programsStartedBy(each.harness).map((program): Use => ({ ...each, ...program })),
  );
  const key = ({ program, env, harness, declared }: Use): unknown => [
    program,
    declared.has("PATH") && env.PATH,
    /^[^/]+\//.test(program) && harness.workdir,
  ];
  return Promise.all(perGroup(uses, key, (use, group) => checkProgram(use, named(group), servePath)));
}

function programsStartedBy(harness: Harness): Pick<Use, "program" | "isAgent">[] {
  if (harness.mode === "resident") return [{ program: harness.argv[0] ?? "", isAgent: !!adapterOf(harness.kind) }];
  const { precondition, context, worktree, check, onSuccess, runner } = harness;
  // A runner's image has the programs of the inner steps.
  const agents = (runner ? [] : agentsOf(harness)).map((agent) => ({
    program: programOf(agent),
    isAgent: agent.kind !== "command",
  }));
  const helpers = [precondition, context, onSuccess, ...(runner ? [] : [check, worktree?.setup]), worktree && ["git"]];
  const programs = [...agents, ...helpers.flatMap((argv) => (argv?.[0] ? { program: argv[0], isAgent: false } : []))];
  // A token has no value until the run.
  return programs.filter(({ program }) => !/\{\w+\}/.test(program));
}

async function checkProgram(use: Use, users: string, servePath: string | undefined): Promise<Finding> {
  const { program, env, harness } = use;
  const cwd = statOf(harness.workdir)?.isDirectory() ? harness.workdir : "/";
  const serveEnv = servePath === undefined || use.declared.has("PATH") ? env : { ...env, PATH: servePath };
  const here = findExecutable(program, env, cwd);
  const path = findExecutable(program, serveEnv, cwd);
  const subject = `${program} (for ${users})`;

  if (!path && here) return error("program", `${subject} is on this shell's PATH, but not on serve's`, RESTART);
  if (!path) {
    const fault = program.includes("/") ? "is not an executable file" : "is not on PATH";
    const file = resolve(cwd, program);
    const remedy =
      program.includes("/") && statOf(file)?.isFile() ? `Run \`chmod +x ${abbreviateHome(file)}\`.` : INSTALL;
    return error("program", `${subject} ${fault}`, remedy);
  }
  const lacking = missingInterpreter(path, serveEnv, cwd);
  if (lacking) return error("program", lacking, missingInterpreter(path, env, cwd) ? remedyForScript(path) : RESTART);

  const version = use.isAgent ? await askVersion(path, { ...use, env: serveEnv }, cwd) : undefined;
  if (version?.ok === false) {
    return error("program", `${subject}: --version failed: ${version.output}`, `Reinstall ${abbreviateHome(path)}.`);
  }
  const found = `${subject} is ${abbreviateHome(path)}${version ? `, ${version.output}` : ""}`;
  if (here && canonical(here) === canonical(path)) return ok("program", found);
  const instead = here ? `this shell runs ${abbreviateHome(here)}` : "this shell does not find it";
  return warning("program", `for serve, ${found}; ${instead}`, "Give its full path in the config.");
}

const remedyForScript = (path: string): string =>
  interpreterOf(path)?.endsWith("\r")
    ? "Convert its line ends in your editor, or with dos2unix."
    : "Install the interpreter, or correct the script's #! line.";

async function askVersion(path: string, { env, mask }: HarnessWithEnv, cwd: string): Promise<Captured> {
  const { ok, output } = await capture([path, "--version"], { env, cwd, timeoutMs: 30 * SECOND });
  return {
    ok,
    output: abridge(oneLine(mask(ok ? (output.split("\n")[0] ?? "") : output)), 200) || "of no stated version",
  };
}
