// What the carrier remembers of each OpenCode session. A child session is a subagent of its root.

import { isMainThread } from "node:worker_threads";
import { BRIEF_MS } from "../carrier/link.mjs";

const COMMANDS = ["run", "serve", "web", "acp"];
// The terminal interface runs plugins in a worker.
const MODE = isMainThread ? process.argv.slice(2).find((word) => COMMANDS.includes(word)) : "tui";
const MAX_AGENTS = 500;

export class Agents {
  /** The names of the MCP servers. */
  servers = [];
  /** One cause can refuse several events, and the user is told once for each prompt. */
  lastShown;
  #agents = new Map();

  constructor(link, client, directory) {
    this.link = link;
    this.client = client;
    this.directory = directory;
  }

  /** The record of a session. `info` is given for one that has just been created. */
  get(id, info) {
    const agent = this.#agents.get(id) ?? new Agent(this, id, info);
    this.#agents.delete(id);
    this.#agents.set(id, agent);
    if (this.#agents.size > MAX_AGENTS) this.#agents.delete(this.#agents.keys().next().value);
    return agent;
  }

  /** The same, once the kernel has been told of it. */
  async started(id) {
    const agent = this.get(id);
    await agent.start();
    return agent;
  }

  async end(id) {
    const ending = [...this.#agents.values()].filter((agent) => !id || agent.id === id);
    await Promise.all(ending.map((agent) => agent.end()));
    for (const agent of ending) this.#agents.delete(agent.id);
  }

  async show(message, variant) {
    if (message === this.lastShown) return;
    this.lastShown = message;
    if (MODE === "run") console.error(message);
    else await this.toast(message, variant, 15_000);
  }

  /** OpenCode answers a refused prompt with a vague toast of its own, which replaces ours. */
  async showRefusedPrompt(message) {
    await this.show(message, "error");
    for (const delayMs of MODE === "run" ? [] : [400, 2000]) {
      setTimeout(() => this.toast(message, "error", 15_000), delayMs).unref();
    }
  }

  toast(message, variant, duration) {
    return this.client.tui.showToast({ body: { message, variant, duration } }).catch(() => {});
  }

  // The client that plugins are given has no methods for these two routes.

  savePart(part) {
    const url = `/session/${part.sessionID}/message/${part.messageID}/part/${part.id}`;
    return this.client._client.patch({ url, body: part, throwOnError: true });
  }

  answerPermission(id, body) {
    return this.client._client.post({ url: `/permission/${id}/reply`, body });
  }
}

class Agent {
  parent;
  /** Bus events are reported in order, and a model request waits for those before it. */
  backlog = Promise.resolve();
  /** The calls of this turn by id, each with the time when it `started` unless it was refused. */
  calls = new Map();
  /** The parts of the message that the model is writing, by id. */
  parts = new Map();
  /** The text that the model is to see of each part that was screened, if that differs. */
  screened = new Map();
  /** The parts of the user's `!` commands since the last prompt. */
  userCommands = [];
  /** Messages for the model. Once delivered, each stays `after` one message of the history. */
  notes = [];
  /** What withdraws each permission request that the kernel is considering. */
  permissions = new Map();
  #host;
  #info;
  #start;
  #interruption = new AbortController();

  constructor(host, id, info) {
    this.id = id;
    this.#host = host;
    this.#info = info;
  }

  get root() {
    return this.parent?.root ?? this;
  }

  /** Aborted when the run ends, so that nothing stays on hold for it. */
  get signal() {
    return this.#interruption.signal;
  }

  interrupt() {
    this.#interruption.abort();
    this.#interruption = new AbortController();
  }

  start() {
    this.#start ??= this.#announce().catch((error) => {
      this.#start = undefined;
      throw error;
    });
    return this.#start;
  }

  async #announce() {
    const { client } = this.#host;
    const path = { id: this.id };
    const { parentID, agent } =
      this.#info ?? (await client.session.get({ path, throwOnError: true })).data;
    if (parentID) this.parent = await this.#host.started(parentID);
    await this.report(
      "session.created",
      { resumed: !this.#info, agentType: agent },
      { starts: true },
    );
  }

  async end() {
    await this.backlog;
    this.interrupt();
    if (this.#start && !this.parent) await this.report("dispose", {}, { timeoutMs: BRIEF_MS });
  }

  /** Report something from the bus, after all that came before it. */
  later(work) {
    // OpenCode does not wait for bus handlers, so nobody else would catch this.
    const complain = (error) =>
      this.#host.show(`Leverframe's plugin failed: ${error.message}`, "error");
    this.backlog = this.backlog
      .then(() => this.start())
      .then(work)
      .catch(complain)
      .catch(() => {});
  }

  /** Send an event, and carry out the parts of the reply that mean the same for all. */
  async report(name, fields, options) {
    const { link, directory, servers } = this.#host;
    const about = {
      session_id: this.root.id,
      agent: this.parent && this.id,
      cwd: directory,
      mode: MODE,
      servers,
    };
    const reply = await link.send(name, { ...about, ...fields }, options);
    if (reply.context) this.notes.push({ text: reply.context });
    if (reply.notice) await this.#host.show(reply.notice, "warning");
    if (reply.verdict === "abort") await this.halt(reply.refusal);
    return reply;
  }

  /** Report a prompt, and throw if it is refused. OpenCode does not show what is thrown there. */
  async gate(name, fields, options) {
    this.#host.lastShown = undefined;
    const { refusal } = await this.report(name, fields, options);
    if (!refusal) return;
    await this.#host.showRefusedPrompt(refusal);
    throw new Error(refusal);
  }

  async halt(reason) {
    await this.#host.show(reason, "error");
    for (const { id, running } of new Set([this.root, this])) {
      if (running) await this.#host.client.session.abort({ path: { id } });
    }
  }

  /** Note that a call's result is being reported, and return how long it ran. */
  finish(callID) {
    const entry = this.calls.get(callID) ?? {};
    entry.durationMs = performance.now() - entry.started;
    return entry.durationMs;
  }
}
