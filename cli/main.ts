import { Command, CommanderError, Option } from "commander";
import { UsageError } from "../infra/usage-error.ts";
import { VERSION } from "../infra/version.ts";
import { printable } from "./operator/terminal.ts";

// Each command is imported when it runs, so that none pays for the libraries of another.

const program = new Command("reactor")
  .description("Sheds Kubernetes load when the power or the WAN fails, and puts back exactly what was there.")
  .version(VERSION)
  .showSuggestionAfterError()
  .exitOverride();

/** For a command that gives its own exit status. */
const exitWith = (status: number) => {
  process.exitCode = status;
};

/** For a command that follows REACTOR_KINDS, REACTOR_KINDS_FILE and REACTOR_KEEPERS. */
const withKinds = (command: Command) =>
  command.hook("preAction", async () => {
    const { useKinds } = await import("../domain/holds/kinds/registry.ts");
    useKinds(await (await import("../infra/settings/kinds.ts")).loadKindSettings());
  });

const withWorkerFlags = (command: Command) =>
  withKinds(command)
    .option("--detect-hpa", "leave a workload to the HorizontalPodAutoscaler that drives it")
    .option("--dry-run", "decide and report, but write no target and send nothing");

withWorkerFlags(program.command("serve"))
  .description("Run ingest and a worker in one process, with a private Redis if none is set")
  .action(async (flags) => (await import("./commands/run.ts")).run(["worker", "ingest"], flags));

program
  .command("ingest")
  .description("Accept webhooks and store them as jobs")
  .action(async () => (await import("./commands/run.ts")).run(["ingest"]));

withWorkerFlags(program.command("worker"))
  .description("Process jobs: arbitrate targets, write statuses, send edge actions")
  .action(async (flags) => (await import("./commands/run.ts")).run(["worker"], flags));

program
  .command("demo")
  .description("Play an outage on a throwaway cluster")
  .option("--once", "check the result and exit")
  .action(async (flags) => exitWith(await (await import("./commands/demo.ts")).demo(flags)));

withKinds(program.command("crds"))
  .description("Print the CustomResourceDefinitions")
  .action(async () => (await import("./commands/crds.ts")).crds());

withKinds(program.command("validate"))
  .description("Check manifests offline")
  .argument("<files...>", "files, folders, or - for standard input")
  .option("--strict", "also fail on warnings")
  .action(async (files, flags) =>
    exitWith(await (await import("./commands/validate.ts")).validate(files, flags)),
  );

const output = () => new Option("-o, --output <format>").choices(["table", "json"]).default("table");

withKinds(program.command("survey"))
  .description("Show what runs in a cluster, what can be held, and the chart values for that; writes nothing")
  .option("-n, --namespace <name>", "only this namespace")
  .option("-l, --selector <selector>", "only what has these labels, such as tier=optional")
  .option("--automation", "print a first Automation for it, in dry run")
  .addOption(output())
  .action(async (flags) => (await import("./commands/survey.ts")).survey(flags));

program
  .command("status")
  .description("Show provider state, Automations, and the held targets with their holders")
  .addOption(output())
  .action(async (flags) => (await import("./commands/status.ts")).status(flags));

program
  .command("history")
  .description("Show past outages: their cause, length, targets, failures and readings")
  .addOption(output())
  .action(async (flags) => (await import("./commands/history.ts")).history(flags));

program
  .command("plan")
  .description("Show what would change if the state were this; writes nothing")
  .argument("[PROVIDER:KEY=VALUE...]", "such as nut:ups=on-battery")
  .option(
    "-f, --filename <file>",
    "add or replace the Automations in a file or folder, or - for standard input",
    (file, files: string[] = []) => [...files, file],
  )
  .option("-n, --namespace <name>", "for those of them that name none")
  .option("--at <time>", "as if it were this time, such as 2030-01-31T18:00:00+01:00")
  .addOption(output())
  .action(async (state, flags) => (await import("./commands/plan.ts")).plan(state, flags));

const state = program.command("state").description("Override or forget provider state, for drills");

state
  .command("set")
  .description("Act as if this had been reported, until the override expires")
  .argument("<PROVIDER:KEY=VALUE...>", "such as nut:ups=on-battery")
  .option("--for <duration>", "how long (default: 15m)")
  .action(async (values, flags) => (await import("./commands/state.ts")).set(values, flags));

state
  .command("clear")
  .description("End the overrides of these keys, or all")
  .argument("[PROVIDER:KEY...]", "such as nut:ups")
  .action(async (keys) => (await import("./commands/state.ts")).clear(keys));

state
  .command("forget")
  .description("Drop a recorded key, or a retired UPS")
  .argument("<PROVIDER:KEY...>", "such as nut:unit.old")
  .action(async (keys) => (await import("./commands/state.ts")).forget(keys));

program
  .command("retry")
  .description("Give failed targets a fresh budget of attempts")
  .argument("[ref]", "only this one, such as Deployment/media/jellyfin")
  .action(async (ref) => (await import("./commands/retry.ts")).retry(ref));

program
  .command("exempt")
  .description("Bring one target back to its baseline for a while, whatever claims it")
  .argument("<ref>", "such as Deployment/media/jellyfin")
  .option("--for <duration>", "how long (default: 1h)")
  .addOption(new Option("--clear", "end its exemption now").conflicts("for"))
  .action(async (ref, flags) => (await import("./commands/exempt.ts")).exempt(ref, flags));

withKinds(program.command("release"))
  .description("Give back every held target and remove the finalizers, as before an uninstall")
  .option("--dry-run", "say what would be released, and write nothing")
  .option("--wait <duration>", "how long to wait for machines that it switches on", "10m")
  .action(async (flags) => (await import("./commands/release.ts")).release(flags));

withKinds(program.command("doctor"))
  .description("Check Redis, the CRDs, permissions and each provider")
  .action(async () => exitWith(await (await import("./commands/doctor.ts")).doctor()));

program
  .command("bootstrap", { hidden: true })
  .description("Run by the Helm chart's hooks")
  .argument("<step>")
  .action(async (step) => (await import("./commands/bootstrap.ts")).bootstrap(step));

function fail(error: unknown): void {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    const lines = `reactor: ${error instanceof Error ? error.message : error}`.split("\n");
    process.stderr.write(`${lines.map(printable).join("\n")}\n`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}

// `reactor crds | head` closes the pipe early, which is no failure.
process.stdout.on("error", () => process.exit());
await program.parseAsync().catch(fail);
// Libraries leave sockets and timers behind, so exit outright, once the output has been flushed.
process.stderr.write("", () => process.stdout.write("", () => process.exit()));
