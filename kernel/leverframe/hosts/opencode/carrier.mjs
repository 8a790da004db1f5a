// Carries OpenCode's callbacks to the kernel and applies the replies. decode.py and encode.py
// translate. OpenCode hands plugins the provider's API key, so only named fields are ever sent.

import { Link, callOf, explainingDelay, withheld } from "../carrier/link.mjs";
import { applySettings } from "../carrier/settings.mjs";
import { hear } from "./bus.mjs";
import { Agents } from "./agents.mjs";
import { screenPart, weaveNotes, withoutProviderError } from "./history.mjs";

export async function attach({ client, directory }, place) {
  const link = new Link(place, "opencode");
  await link.answerProbe();
  const agents = new Agents(link, client, directory);

  return {
    config: ({ mcp }) => {
      agents.servers = Object.keys(mcp ?? {});
    },
    event: ({ event }) => hear(agents, event),
    dispose: () => agents.end(),

    "command.execute.before": async ({ sessionID, command, arguments: words }) => {
      const agent = await agents.started(sessionID);
      await agent.gate("command.execute.before", { command, arguments: words }, { starts: true });
    },

    "chat.message": async ({ sessionID }, { parts }) => {
      const agent = await agents.started(sessionID);
      const texts = parts.filter(({ type }) => type === "text");
      if (texts.length === 1 && texts[0].text === agent.forcedTurn) return;
      // This is how a background task reports.
      for (const part of texts.filter(({ synthetic, text }) => synthetic && /^<task /.test(text))) {
        part.text = withoutProviderError(part.text);
      }
      if (!agent.parent) {
        const fields = { parts: texts.map(({ text, synthetic }) => ({ text, synthetic })) };
        await agent.gate("chat.message", fields, { starts: true });
      }
      // The files that a prompt names are read with no tool event.
      for (const part of texts.filter(({ synthetic }) => synthetic)) {
        const reply = await agent.report("attachment", { text: part.text });
        part.text = reply.missed ? withheld(reply) : (reply.text ?? part.text);
      }
      // The request for a title bypasses `messages.transform`, so these are changed where they lie.
      for (const part of agent.userCommands.splice(0)) {
        const screened = await screenPart(agent, part, true);
        if (screened !== part) await agents.savePart(screened);
      }
    },

    "experimental.chat.messages.transform": async (_, { messages }) => {
      if (!messages.length) return;
      const agent = await agents.started(messages[0].info.sessionID);
      const compacting = agent.compacting;
      await agent.backlog;
      for (const message of messages) {
        const byUser = !message.parts.some(({ type }) => type === "step-start");
        message.parts = await Promise.all(
          message.parts.map((part) => screenPart(agent, part, byUser)),
        );
      }
      if (!compacting) {
        agent.prompt = messages.findLast(({ info }) => info.role === "user").info;
        Object.assign(agent, { running: true, error: undefined });
        await request(agent, messages.map(wordsOf));
      }
      weaveNotes(agent, messages, compacting);
    },

    "chat.params": async ({ sessionID, agent: role, model }, params) => {
      if (role === "title" || role === "compaction") return;
      const agent = await agents.started(sessionID);
      const { temperature, maxOutputTokens } = params;
      agent.params = {
        temperature,
        maxOutputTokens,
        npm: model.api?.npm,
        context: model.limit?.context,
      };
      // A request that is retried comes here again without passing `messages.transform`.
      if (!agent.settings) await agent.backlog.then(() => request(agent, []));
      applySettings(params, agent.settings);
      agent.settings = undefined;
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const agent = await agents.started(sessionID);
      const call = callOf(tool, args, callID);
      agent.calls.set(callID, { call });
      const sent = agent.report("tool.execute.before", call, { signal: agent.signal });
      const reply = await explainingDelay(sent, (text) => agents.toast(text, "info", 5000));
      if (reply.refusal) throw new Error(reply.refusal);
      if (reply.args) {
        // OpenCode keeps the object that it handed over, so it is changed and not replaced.
        for (const key of Object.keys(args)) delete args[key];
        Object.assign(args, reply.args);
      }
      agent.calls.set(callID, { call, started: performance.now() });
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, output) => {
      if (!output) return;
      const agent = await agents.started(sessionID);
      const durationMs = agent.finish(callID);
      const { title, metadata, content, structuredContent, attachments, isError } = output;
      const result = {
        title,
        output: output.output,
        metadata,
        content,
        structuredContent,
        attachments,
      };
      const fields = { ...callOf(tool, args, callID), result, isError, durationMs };
      const reply = await agent.report("tool.execute.after", fields);
      Object.assign(output, reply.missed ? withholding(reply, output) : reply.result);
    },

    "experimental.session.compacting": async ({ sessionID }, output) => {
      const agent = await agents.started(sessionID);
      agent.compacting = true;
      await agent.backlog;
      const { guidance } = await agent.report(
        "experimental.session.compacting",
        {},
        { starts: true },
      );
      if (guidance) output.context.push(guidance);
    },
  };
}

async function request(agent, messages) {
  const fields = { ...agent.params, modelID: agent.prompt?.model.modelID, messages };
  const reply = await agent.report("chat.params", fields, { signal: agent.signal });
  if (reply.missed) await agent.halt(reply.refusal);
  if (reply.refusal) throw new Error(reply.refusal);
  agent.settings = reply.settings ?? [];
  agent.routedTo = reply.model;
}

function wordsOf({ info, parts }) {
  const text = (part) =>
    part.type === "tool" ? (part.state.output ?? part.state.error) : part.text;
  const said = parts.filter(({ type }) => type === "text" || type === "tool");
  return { role: info.role, content: said.map(text).join("\n") };
}

/** An MCP tool's result has `content` where the others have `output`. */
function withholding(reply, { content }) {
  const text = withheld(reply);
  const emptied = { metadata: {}, attachments: undefined, structuredContent: undefined };
  return { ...emptied, output: text, ...(content && { content: [{ type: "text", text }] }) };
}
