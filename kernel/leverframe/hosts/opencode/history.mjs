// What the carrier changes in the history that goes to the model. OpenCode's own copy stays as it is.

import { callOf, withheld } from "../carrier/link.mjs";

const MAX_NOTES = 200;
const SUBAGENT_FAILURE = /(Subagent failed \(task_id: \w+\)): .*/s;

/** A subagent's failure repeats its provider's error, which can quote the API key. */
export function withoutProviderError(text) {
  return text.replace(SUBAGENT_FAILURE, "$1. The user can see why.");
}

/**
 * A tool that throws, one that is interrupted and the user's `!` command get no
 * `tool.execute.after`. Returns the part as the model is to see it.
 */
export async function screenPart(agent, given, byUser) {
  if (given.type !== "tool") return given;
  const { status, error } = given.state;
  if (status !== "error" && !(byUser && status === "completed")) return given;
  const isFailedTask = given.tool === "task" && status === "error";
  const part = isFailedTask ? withText(given, withoutProviderError(error)) : given;
  if (!agent.screened.has(part.id)) {
    const reply = await reportPart(agent, part);
    if (reply.missed) return withText(part, withheld(reply));
    agent.screened.set(part.id, reply.text);
  }
  const text = agent.screened.get(part.id);
  return text === undefined ? part : withText(part, text);
}

/** What the model reads of a tool's part. */
export function textOf({ state }) {
  return (
    state.output ??
    (state.metadata?.interrupted && state.metadata.output ? state.metadata.output : state.error)
  );
}

/** Put each note back where it was first delivered, so that the provider's cache still holds. */
export function weaveNotes(agent, messages, compacting) {
  const { info } = messages.findLast((message) => message.info.role === "user") ?? messages[0];
  if (!compacting) {
    for (const note of agent.notes) note.after ??= messages.at(-1).info.id;
    const present = new Set(messages.map((message) => message.info.id));
    agent.notes = agent.notes.filter(({ after }) => present.has(after)).slice(-MAX_NOTES);
  }
  for (const [number, { after, text }] of [...agent.notes.entries()].reverse()) {
    const index = messages.findIndex((message) => message.info.id === after);
    const added = {
      info: { ...info, role: "user", id: `${after}-${number}` },
      parts: [{ type: "text", text, synthetic: true }],
    };
    if (index >= 0) messages.splice(index + 1, 0, added);
  }
}

async function reportPart(agent, part) {
  const { tool, callID, state } = part;
  const entry = agent.calls.get(callID);
  // It holds our own refusal.
  if (entry && !entry.started) return {};
  const fields = { text: textOf(part), status: state.status };
  if (!entry || entry.durationMs !== undefined) {
    return agent.report("tool.history", { ...callOf(tool, state.input), ...fields });
  }
  return agent.report("tool.error", { ...entry.call, ...fields, durationMs: agent.finish(callID) });
}

function withText(part, text) {
  const field = part.state.status === "error" ? "error" : "output";
  const metadata = { ...part.state.metadata, output: text };
  return { ...part, state: { ...part.state, [field]: text, metadata } };
}
