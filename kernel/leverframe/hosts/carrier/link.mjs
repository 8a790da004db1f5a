// Carries one event to the kernel and brings back its reply. It runs under Node and Bun.
//
// The request is written straight to the socket, because an HTTP client brings timeouts that a
// held call outlasts, and proxies that must not see it. Closing the socket withdraws the event.

import { execFile } from "node:child_process";
import { closeSync, openSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";

// The kernel ends a hold after 870 s at the latest.
const PATIENT_MS = 880_000;
export const BRIEF_MS = 10_000;
const MAX_ADDRESS_BYTES = 100;
const PASSES = ["continue", "inject", "modify"];
const STOPS = ["ask", "skip", "deny", "abort"];
const NOTICED_MS = 1000;

export class Link {
  #place;
  #host;
  #hints;

  /** `place` has the paths of the `state` folder and of the `install`. */
  constructor(place, host) {
    this.#place = place;
    this.#host = host;
    this.#hints = [`pid=${process.pid}`, `run=${process.env.LEVERFRAME_RUN ?? ""}`];
  }

  /**
   * Never throws. Without a sound answer, the reply is `missed` and has a `refusal`, so a handler
   * that applies refusals fails closed. With `starts`, a kernel that is down is started.
   */
  async send(event, fields, options = {}) {
    try {
      const body = JSON.stringify({ ...fields, hook_event_name: event });
      const reply = parsed(await this.#exchange(event, body, options));
      if (!isSound(reply)) throw new Error("Its kernel's answer makes no sense.");
      return reply;
    } catch (error) {
      const refusal = options.signal?.aborted ? "Interrupted by the user." : this.#wayOut(error);
      return { missed: true, refusal };
    }
  }

  /** `leverframe doctor` starts the host with this variable, and reads the file that it names. */
  async answerProbe() {
    const file = process.env.LEVERFRAME_PROBE;
    if (!file) return;
    const body = JSON.stringify({ leverframe_probe: file });
    const tell = (answer) => answer.catch((error) => error.message);
    const start = await tell(this.#launch("probe", body, { timeoutMs: BRIEF_MS }));
    const socket = await tell(this.#post("probe", body, { timeoutMs: BRIEF_MS }));
    writeFileSync(file, JSON.stringify({ start, socket }));
  }

  async #exchange(event, body, { signal, starts, timeoutMs = PATIENT_MS }) {
    try {
      return await this.#post(event, body, { signal, starts, timeoutMs });
    } catch (error) {
      if (!(starts && error.needsStart)) throw error;
      return await this.#launch(event, body, { signal, timeoutMs });
    }
  }

  async #post(event, body, { signal, starts, timeoutMs }) {
    const head = [
      `POST /leverframe/${this.#host}/${event} HTTP/1.0`,
      `Content-Length: ${Buffer.byteLength(body)}`,
      ...this.#hints.map((hint) => `Leverframe-Hint: ${hint}`),
      ...(starts ? [`Leverframe-Installed: ${this.#installed()}`] : []),
    ];
    const request = `${head.join("\r\n")}\r\n\r\n${body}`;
    const response = await converse(this.#place.state, request, signal, timeoutMs);
    const split = response.indexOf("\r\n\r\n") + 4;
    const [headers, content] = [response.toString("latin1", 0, split), response.subarray(split)];
    if (!headers.includes(`\r\nContent-Length: ${content.length}\r\n`)) {
      throw failure("Its kernel stopped before it answered.", true);
    }
    const status = headers.slice(9, 12);
    if (status !== "200") throw failure(content.toString(), status === "426");
    return content.toString();
  }

  /** The command client knows how to start a kernel, and how to replace an outdated one. */
  #launch(event, body, { signal, timeoutMs }) {
    const launcher = `${this.#place.state}/hook.sh`;
    const words = ["-c", '. "$0"', launcher, this.#host, event, "start", ...this.#hints];
    return new Promise((resolve, reject) => {
      const limits = { signal, timeout: timeoutMs, maxBuffer: Infinity };
      const client = execFile("/bin/sh", words, limits, (error, reply, complaint) => {
        if (!error) return resolve(reply);
        reject(new Error(complaint.trim() || "Its command client did not run. Is it installed?"));
      });
      client.stdin.on("error", () => {}).end(body);
    });
  }

  /** As `installed` in client/hook.py. A mismatch hands the event to the current install. */
  #installed() {
    const options = { bigint: true, throwIfNoEntry: false };
    const file = statSync(`${this.#place.install}/client/hook.py`, options);
    return file ? `${file.ino}-${file.mtimeNs}` : "moved";
  }

  #wayOut({ message }) {
    // The command client has said all this already.
    if (message.includes("leverframe doctor")) return message;
    return (
      `Leverframe could not check this. ${message}\nThe user can run \`leverframe doctor\` to ` +
      `find the cause, or \`leverframe disconnect ${this.#host}\` to work without it.`
    );
  }
}

/** Await a call's reply. If that takes a while, `show` is given words that say what for. */
export async function explainingDelay(reply, show) {
  const timer = setTimeout(show, NOTICED_MS, "Waiting for the Leverframe console");
  return await reply.finally(() => clearTimeout(timer));
}

/** The fields that name a call, as the command-hook hosts spell them. */
export function callOf(name, input, id) {
  return { tool_name: name, tool_input: input, tool_use_id: id };
}

/** What the model reads in place of a result whose check was missed. */
export function withheld({ refusal }) {
  return `The tool ran, but its result is withheld. ${refusal}`;
}

function converse(state, request, signal, timeoutMs) {
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const chunks = [];
    const socket = dial(state);
    const giveUp = (error) => {
      reject(error);
      socket.destroy();
    };
    const withdraw = () => giveUp(signal.reason);
    const late = () => giveUp(new Error(`Its kernel did not answer in ${timeoutMs / 1000} s.`));
    const timer = setTimeout(late, timeoutMs);
    signal?.addEventListener("abort", withdraw);
    socket.on("data", (chunk) => chunks.push(chunk));
    socket.on("error", ({ code }) =>
      giveUp(failure(`Its kernel is not answering (${code}).`, true)),
    );
    socket.on("close", () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", withdraw);
      resolve(Buffer.concat(chunks));
    });
    socket.write(request);
  });
}

/** A socket's address is too short for some folders' paths, and the working folder is not ours. */
function dial(state) {
  const path = `${state}/hook.sock`;
  if (Buffer.byteLength(path) <= MAX_ADDRESS_BYTES || process.platform !== "linux") {
    return connect({ path });
  }
  const folder = openSync(state, "r");
  return connect({ path: `/proc/self/fd/${folder}/hook.sock` }).on("close", () =>
    closeSync(folder),
  );
}

function failure(message, needsStart) {
  return Object.assign(new Error(message), { needsStart });
}

function isSound(reply) {
  const { verdict, refusal, args } = reply ?? {};
  if (args !== undefined && !isObject(args)) return false;
  return (typeof refusal === "string" && refusal ? STOPS : PASSES).includes(verdict);
}

function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
