/** Wrong usage or settings. The message is one sentence with the cause and the fix, and the exit status is 2. */
export class UsageError extends Error {}
