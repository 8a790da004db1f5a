// OpenCode's event bus. It waits for no handler, so each notes what it needs at once.

import { BRIEF_MS, callOf } from "../carrier/link.mjs";
import { screenPart, textOf } from "./history.mjs";

export function hear(agents, { type, properties }) {
  const id = properties?.sessionID;
  if (id && Object.hasOwn(HANDLERS, type)) {
    const agent = agents.get(id, type === "session.created" ? properties.info : undefined);
    HANDLERS[type](agent, properties, agents);
  }
}

const HANDLERS = {
  "session.created": (agent) => agent.later(() => {}),

  "session.deleted": (agent, _, agents) => agents.end(agent.id),

  "message.part.updated": (agent, { part }) => {
    if (part.type === "step-start") agent.writing = part.messageID;
    if (part.messageID === agent.writing) {
      agent.parts.set(part.id, structuredClone(part));
    } else if (part.tool === "bash" && part.state.status === "completed" && !agent.running) {
      agent.userCommands.push(part);
    }
  },

  "message.updated": (agent, { info }) => {
    if (info.id === agent.writing && info.time.completed) endTurn(agent, info);
  },

  "session.status": (agent, { status }) => {
    if (status.type === "retry") reportFailure(agent, { name: "retried" });
  },

  "session.error": (agent, { error }) => {
    agent.error = named(error);
    // A message that the model has begun is reported when it ends.
    if (agent.running && !agent.writing) reportFailure(agent, agent.error);
  },

  "session.compacted": (agent) => {
    const { summary } = agent;
    agent.later(() => agent.report("session.compacted", { summary }));
  },

  "session.idle": (agent, _, agents) => {
    const { running, error, last, prompt } = agent;
    Object.assign(agent, { running: false, compacting: false, error: undefined, last: undefined });
    agent.interrupt();
    if (!running) return;
    agent.later(async () => {
      const { turn } = await agent.report("session.idle", { ...last, error });
      if (!turn) return;
      agent.forcedTurn = turn;
      const { variant, ...model } = prompt.model;
      const body = { agent: prompt.agent, model, variant, parts: [{ type: "text", text: turn }] };
      await agents.client.session.promptAsync({ path: { id: agent.id }, body });
    });
  },

  // OpenCode shows its own prompt meanwhile, and whoever answers first decides.
  "permission.asked": async (agent, { id, permission, patterns, tool }, agents) => {
    const call = agent.calls.get(tool?.callID)?.call;
    if (!call) return;
    const answered = new AbortController();
    agent.permissions.set(id, { answered, call });
    const signal = AbortSignal.any([answered.signal, agent.signal]);
    try {
      const { answer } = await agent.report(
        "permission.asked",
        { ...call, permission, patterns },
        { signal },
      );
      if (answer) await agents.answerPermission(id, answer);
    } catch {
      // The prompt is still there for the user.
    }
  },

  "permission.replied": (agent, { requestID, reply }) => {
    const { answered, call } = agent.permissions.get(requestID) ?? {};
    agent.permissions.delete(requestID);
    answered?.abort();
    const entry = agent.calls.get(call?.tool_use_id);
    if (entry) entry.started = reply === "reject" ? undefined : performance.now();
    if (reply === "reject") {
      agent.later(() =>
        agent.report("permission.replied", { tool: call?.tool_name }, { timeoutMs: BRIEF_MS }),
      );
    }
  },
};

function endTurn(agent, { tokens, modelID, finish, summary, error }) {
  const parts = [...agent.parts.values()];
  const text = parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
  const response = {
    text,
    tokens,
    summary,
    error: named(error),
    modelID: agent.routedTo ?? modelID,
  };
  Object.assign(agent, { parts: new Map(), writing: undefined, compacting: false });
  Object.assign(agent, summary ? { summary: text } : { last: { text, finish } });
  agent.later(async () => {
    await agent.report("message.updated", response);
    const results = [];
    for (const part of parts.filter(({ type }) => type === "tool")) {
      const { tool, callID, state } = part;
      const seen = await screenPart(agent, part, false);
      const { durationMs } = agent.calls.get(callID) ?? {};
      const outcome = {
        status: state.status,
        exit: state.metadata?.exit,
        text: textOf(seen),
        durationMs,
      };
      results.push({ ...callOf(tool, state.input, callID), ...outcome });
    }
    agent.calls.clear();
    if (results.length && !error) await agent.report("tool.batch", { results });
  });
}

function reportFailure(agent, error) {
  if (error?.name !== "MessageAbortedError")
    agent.later(() => agent.report("message.updated", { error }));
}

/** A provider's error can quote the key that it refused, so its words stay here. */
function named(error) {
  return error && { name: error.name, status: error.data?.statusCode };
}
