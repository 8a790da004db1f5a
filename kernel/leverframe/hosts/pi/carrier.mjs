// Carries Pi's events to the kernel and applies the replies. decode.py and encode.py translate.

import { BRIEF_MS, Link, callOf, explainingDelay, withheld } from "../carrier/link.mjs";
import { applySettings } from "../carrier/settings.mjs";

export async function attach(pi, place) {
  const link = new Link(place, "pi");
  await link.answerProbe();

  /** Send an event, and carry out the parts of the reply that mean the same for all. */
  async function report(name, ctx, fields, options) {
    const { id, api, contextWindow, maxTokens } = ctx.model ?? {};
    const session_id = ctx.sessionManager.getSessionId();
    const about = {
      session_id,
      cwd: ctx.cwd,
      mode: ctx.mode,
      model: { id, api, contextWindow, maxTokens },
    };
    const reply = await link.send(name, { ...about, ...fields }, options);
    if (reply.notice) show(ctx, reply.notice, "warning");
    if (reply.verdict === "abort") halt(ctx, reply.refusal);
    return reply;
  }

  /** Pi holds the message back until it can go between two turns. */
  function tell({ context }) {
    if (context) pi.sendMessage(note(context), { triggerTurn: false });
  }

  const wire = { pi, report, tell };
  const screen = userCommandScreen(wire);
  carrySession(wire);
  carryModel(wire, screen);
  carryTools(wire);
  carryCompaction(wire, screen);
}

function carrySession({ pi, report, tell }) {
  let skillPaths = [];

  pi.on("session_start", async ({ reason }, ctx) => {
    const reply = await report("session_start", ctx, { reason }, { starts: true });
    tell(reply);
    skillPaths = reply.skills ?? [];
    for (const [name, config] of reply.servers ?? []) pi.registerMcpServer(name, config);
  });

  pi.on("resources_discover", () => ({ skillPaths }));

  pi.on("input", async ({ text, source }, ctx) => {
    const reply = await report("input", ctx, { text, source }, { starts: true });
    if (!reply.refusal) return tell(reply);
    if (reply.verdict !== "abort") show(ctx, reply.refusal, "error");
    if (!ctx.hasUI) process.exitCode = 1;
    return { action: "handled" };
  });

  pi.on("session_shutdown", async ({ reason }, ctx) => {
    await report("session_shutdown", ctx, { reason }, { timeoutMs: BRIEF_MS });
  });
}

function carryModel({ pi, report, tell }, screen) {
  let request = {};
  let response = {};
  let reportedEnd = false;

  async function prepare(history, ctx) {
    const messages = await Promise.all(history.map((message) => screen(message, ctx)));
    const fields = { system: ctx.getSystemPrompt(), messages: messages.map(wordsOf) };
    request = await report("context", ctx, fields, { signal: ctx.signal });
    if (request.missed) halt(ctx, request.refusal);
    if (request.context) {
      // What is added here lasts for one request, so the history gets it as well.
      messages.push({ role: "custom", ...note(request.context), timestamp: Date.now() });
      tell(request);
    }
    return messages;
  }

  pi.on("context", async ({ messages }, ctx) => {
    // Pi sends the history as it is if this handler throws.
    try {
      return { messages: await prepare(messages, ctx) };
    } catch (error) {
      halt(ctx, failed(error));
      return { messages: [] };
    }
  });

  pi.on("before_provider_request", ({ payload }) => {
    applySettings(payload, request.settings);
    return payload;
  });

  pi.on("message_end", async ({ message }, ctx) => {
    // Once aborted, Pi closes the run with a message that no model wrote.
    if (message.role !== "assistant" || (ctx.signal?.aborted && !message.usage?.totalTokens))
      return;
    const { usage, stopReason, errorMessage } = message;
    response = { ...wordsOf(message), stopReason, errorMessage };
    const answeredBy = request.model ?? message.model;
    tell(await report("message_end", ctx, { ...response, usage, answeredBy }, afterwards(ctx)));
  });

  pi.on("agent_before_settle", async ({ outcome, entries }, ctx) => {
    const reply = await report(
      "agent_before_settle",
      ctx,
      { ...response, outcome },
      afterwards(ctx),
    );
    reportedEnd = !reply.context;
    if (!reply.context) return;
    return {
      continue: true,
      entries: [...entries, { type: "custom_message", ...note(reply.context) }],
    };
  });

  pi.on("agent_settled", async ({ aborted }, ctx) => {
    if (!reportedEnd) await report("agent_settled", ctx, { aborted }, { timeoutMs: BRIEF_MS });
    reportedEnd = false;
  });
}

function carryTools({ pi, report, tell }) {
  const cleared = new Map();

  pi.on("tool_call", async (event, ctx) => {
    const { signal } = ctx;
    const status = (text) => ctx.ui.setWorkingMessage(text);
    const sent = report("tool_call", ctx, callIn(event), { signal });
    const reply = await explainingDelay(sent, status).finally(status);
    tell(reply);
    if (reply.refusal && !(await isApproved(ctx, reply.question))) {
      return { block: true, reason: reply.refusal };
    }
    if (reply.args) {
      for (const key of Object.keys(event.input)) delete event.input[key];
      Object.assign(event.input, reply.args);
    }
    // The calls of one turn start together, once the last of them is cleared.
    const starting = event.parentToolCallId ? [] : [...cleared.keys()];
    for (const id of [...starting, event.toolCallId]) cleared.set(id, performance.now());
  });

  pi.on("tool_result", async (event, ctx) => {
    const { content, details, structuredContent, isError, parentToolCallId } = event;
    const durationMs = performance.now() - cleared.get(event.toolCallId);
    cleared.delete(event.toolCallId);
    const result = { content, details, structuredContent };
    const fields = { ...callIn(event), result, isError, durationMs, parentToolCallId };
    // Pi passes the result on untouched if this handler throws.
    try {
      const reply = await report("tool_result", ctx, fields, afterwards(ctx));
      tell(reply);
      return reply.missed ? withholding(reply) : reply.result;
    } catch (error) {
      return withholding({ refusal: failed(error) });
    }
  });

  pi.on("turn_end", async ({ message, toolResults }, ctx) => {
    cleared.clear();
    if (!toolResults.length || ctx.signal?.aborted) return;
    const calls = message.content.filter(({ type }) => type === "toolCall");
    const results = toolResults.map(({ toolCallId, toolName, content, isError, durationMs }) => {
      const input = calls.find(({ id }) => id === toolCallId)?.arguments;
      return { ...callOf(toolName, input, toolCallId), result: { content }, isError, durationMs };
    });
    tell(await report("turn_end", ctx, { results }, { signal: ctx.signal }));
  });
}

function carryCompaction({ pi, report, tell }, screen) {
  pi.on(
    "session_before_compact",
    async ({ preparation, customInstructions, reason, signal }, ctx) => {
      const options = { signal, starts: true };
      const reply = await report(
        "session_before_compact",
        ctx,
        { customInstructions, reason },
        options,
      );
      if (reply.refusal) {
        if (reply.verdict !== "abort") show(ctx, reply.refusal, "warning");
        return { cancel: true };
      }
      for (const messages of [preparation.messagesToSummarize, preparation.turnPrefixMessages]) {
        for (const [index, message] of messages.entries())
          messages[index] = await screen(message, ctx);
        // An extension cannot add to the instructions, only to what is summarised.
        if (reply.guidance && messages.length) {
          messages.push({ role: "user", content: reply.guidance, timestamp: Date.now() });
        }
      }
    },
  );

  pi.on("session_compact", async ({ compactionEntry: { summary, usage }, reason }, ctx) => {
    const reply = await report("session_compact", ctx, { summary, usage, reason }, afterwards(ctx));
    // Compaction can come just before a request, which a message held for the turn's end misses.
    if (reply.context)
      pi.sendMessage(note(reply.context), ctx.isIdle() ? {} : { deliverAs: "steer" });
  });

  pi.on(
    "session_before_tree",
    async ({ preparation: { entriesToSummarize, userWantsSummary } }, ctx) => {
      for (const [index, entry] of userWantsSummary ? entriesToSummarize.entries() : []) {
        if (entry.message)
          entriesToSummarize[index] = { ...entry, message: await screen(entry.message, ctx) };
      }
    },
  );
}

/** The output of the user's `!` commands raises no event, so it is checked on its way to a model. */
function userCommandScreen({ report }) {
  const outputs = new Map();
  return async (message, ctx) => {
    if (message.role !== "bashExecution" || message.excludeFromContext) return message;
    const { command, output, exitCode, fullOutputPath } = message;
    const key = `${message.timestamp} ${command}`;
    if (!outputs.has(key)) {
      const fields = { command, output, exitCode, fullOutputPath };
      const reply = await report("user_bash", ctx, fields, afterwards(ctx));
      if (reply.missed) return { ...message, output: withheld(reply) };
      outputs.set(key, reply.text);
    }
    return { ...message, output: outputs.get(key) ?? output };
  };
}

/** What has happened is reported even in a run that the user has interrupted, but not for long. */
function afterwards({ signal }) {
  return signal?.aborted ? { timeoutMs: BRIEF_MS } : { signal };
}

/** "No" comes first, because the dialog can open under an Enter that was meant for the editor. */
async function isApproved({ ui, signal }, question) {
  return Boolean(question) && (await ui.select(question, ["No", "Yes"], { signal })) === "Yes";
}

function callIn({ toolName, input, toolCallId }) {
  return callOf(toolName, input, toolCallId);
}

/** A message without its images and thinking. */
function wordsOf({ role, content, output, summary }) {
  const kept = ({ type }) => type === "text" || type === "toolCall";
  return {
    role,
    content: Array.isArray(content) ? content.filter(kept) : (content ?? output ?? summary),
  };
}

function failed({ message }) {
  return `Leverframe's extension failed: ${message}`;
}

function withholding(reply) {
  return { content: [{ type: "text", text: withheld(reply) }], details: {} };
}

function note(content) {
  return { customType: "leverframe", content, display: true };
}

function halt(ctx, reason) {
  if (ctx.signal?.aborted) return;
  show(ctx, reason, "error");
  ctx.abort();
}

function show(ctx, text, level) {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else console.error(text);
}
