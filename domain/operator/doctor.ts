export interface Finding {
  level: "ok" | "warn" | "fail";
  subject: string;
  message: string;
  fix?: string;
}

export const findingsAbout = (subject: string) => ({
  ok: (message: string): Finding => ({ level: "ok", subject, message }),
  warn: (message: string, fix?: string): Finding => ({ level: "warn", subject, message, fix }),
  fail: (message: string, fix?: string): Finding => ({ level: "fail", subject, message, fix }),
});
