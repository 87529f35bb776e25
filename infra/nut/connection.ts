import { connect, type Socket } from "node:net";
import { quoteWord, splitWords } from "../../domain/providers/nut/protocol.ts";
import { clip } from "../../domain/state/report.ts";
import type { Address } from "../settings/reader.ts";

const MAX_REPLY_LENGTH = 256 * 1024;

/** upsd answered `ERR`. The connection is still good. */
export class UpsdRefusal extends Error {}

interface Awaited {
  /** Takes a line, and returns whether the reply is complete. */
  take(words: string[]): boolean;
  settle(error?: Error): void;
}

/** One connection to upsd, one command at a time, each with a deadline for its whole reply. */
export class UpsdConnection {
  readonly #socket: Socket;
  readonly #deadlineMs: number;
  #awaited: Awaited | undefined;
  #failure: Error | undefined;
  #partial = "";
  #received = 0;

  constructor({ host, port }: Address, deadlineMs: number) {
    this.#deadlineMs = deadlineMs;
    this.#socket = connect({ host, port, noDelay: true })
      .setEncoding("utf8")
      .on("data", (text: string) => this.#receive(text))
      .on("error", (error) => this.#fail(error))
      .on("close", () => this.#fail(new Error("upsd closed the connection")));
  }

  async command(...words: string[]): Promise<void> {
    await this.#exchange(words, () => true);
  }

  /** The rows of `LIST UPS` or `LIST VAR <ups>`, without the words that repeat the request. */
  async list(...subject: string[]): Promise<string[][]> {
    const rows: string[][] = [];
    let begun = false;
    await this.#exchange(["LIST", ...subject], (words) => {
      if (!begun && words[0] !== "BEGIN") throw new Error("the answer is not one that upsd gives");
      if (begun && words[0] === subject[0]) rows.push(words.slice(subject.length));
      begun = true;
      return words[0] === "END";
    });
    return rows;
  }

  close(): void {
    if (!this.#failure) this.#socket.end("LOGOUT\n", () => this.#socket.destroySoon());
  }

  #exchange(command: string[], take: Awaited["take"]): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    return new Promise((resolve, reject) => {
      const late = () => this.#fail(new Error(`no answer within ${this.#deadlineMs}ms`));
      const timer = setTimeout(late, this.#deadlineMs);
      const settle = (error?: Error) => {
        clearTimeout(timer);
        this.#awaited = undefined;
        if (error) reject(error);
        else resolve();
      };
      this.#awaited = { take, settle };
      this.#received = 0;
      this.#socket.write(`${command.map(quoteWord).join(" ")}\n`);
    });
  }

  #receive(text: string): void {
    this.#received += text.length;
    const lines = (this.#partial + text).split("\n");
    this.#partial = lines.pop() ?? "";
    try {
      if (this.#received > MAX_REPLY_LENGTH) throw new Error("the answer is too long");
      for (const words of lines.map(splitWords)) {
        if (words[0] === "ERR") this.#awaited?.settle(new UpsdRefusal(`ERR ${clip(words[1] ?? "")}`));
        else if (words.length > 0 && this.#awaited?.take(words)) this.#awaited.settle();
      }
    } catch (error) {
      this.#fail(error as Error);
    }
  }

  #fail(error: Error): void {
    this.#failure ??= error;
    this.#socket.destroy();
    this.#awaited?.settle(this.#failure);
  }
}
