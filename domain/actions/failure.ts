/**
 * - `final`: trying again would not help.
 * - `transient`: it may have had an effect, so only an action that is safe to repeat is tried again.
 * - `unreached`: no connection was made, so any action can be tried again.
 */
export type FailureKind = "final" | "transient" | "unreached";

/** What is known of an answer that is no success, beyond its status. */
export interface Refusal {
  /** The cause, in Reactor's own words. */
  advice?: string;
  kind?: FailureKind;
  retryAfterMs?: number;
}

/** Why an action did not go through. The message goes into status and Events, so it holds no secret. */
export class ActionFailure extends Error {
  readonly kind: FailureKind;
  /** How long the destination asked to be left alone. */
  readonly retryAfterMs: number | undefined;

  constructor(message: string, kind: FailureKind = "final", retryAfterMs?: number) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = retryAfterMs;
  }
}
