import { findingsAbout } from "../../domain/operator/doctor.ts";
import { count } from "../../domain/wording.ts";
import { createLog } from "../../infra/log.ts";
import { readActionSettings } from "../../infra/settings/actions.ts";
import { readRedisSettings } from "../../infra/settings/redis.ts";
import { readSettings, readWorkerSettings } from "../../infra/settings/settings.ts";
import { checkPolled, readPolled } from "../../workers/polls/polls.ts";
import { checkCluster } from "../doctor/cluster.ts";
import { checkRedis } from "../doctor/redis.ts";
import { print } from "../operator/terminal.ts";

/** Checks what a worker with these settings depends on, and changes nothing. Warnings leave the status 0. */
export async function doctor(): Promise<number> {
  const settings = readSettings((reader) => ({
    redis: readRedisSettings(reader),
    worker: readWorkerSettings(reader),
    polled: readPolled(reader),
    actions: readActionSettings(reader),
  }));
  const log = createLog({ level: "silent", format: "json" });
  const checks = await Promise.all([
    checkRedis(settings.redis, log),
    checkCluster(settings.worker, settings.actions.allowlist),
    ...settings.polled.map((polled) => checkPolled(polled, log)),
    settings.polled.length > 0 ? [] : findingsAbout("Providers").ok("none is polled: webhooks only"),
  ]);

  // Redis and the cluster can both tell of the same held target.
  const findings = [
    ...new Map(checks.flat().map((finding) => [finding.subject + finding.message, finding])).values(),
  ];
  const width = Math.max(...findings.map(({ subject }) => subject.length));
  for (const { level, subject, message, fix } of findings) {
    const start = `${level.padEnd(4)}  ${subject.padEnd(width)}  `;
    print(start + message);
    if (fix) print(" ".repeat(start.length) + fix);
  }
  const total = (level: string) => findings.filter((finding) => finding.level === level).length;
  print("", `${count(total("fail"), "failure")}, ${count(total("warn"), "warning")}.`);
  return total("fail") > 0 ? 1 : 0;
}
