// Written by `git msd install opencode`; `--undo` removes it.
import { spawnSync } from "node:child_process";

export const GitMsd = async ({ directory }) => {
  const subagents = new Map();

  const ask = (args, sessionID, fields) => {
    const agent = subagents.has(sessionID) && { agent_id: sessionID, agent_type: subagents.get(sessionID) };
    const input = JSON.stringify({ cwd: directory, session_id: sessionID, ...agent, ...fields });
    return spawnSync("git-msd", args, { input, cwd: directory, encoding: "utf8", timeout: 10000 });
  };

  return {
    event: async ({ event }) => {
      const session = event.type === "session.created" && event.properties.info;
      if (session?.parentID) subagents.set(session.id, undefined);
    },

    "chat.params": async ({ sessionID, agent }) => {
      if (subagents.has(sessionID)) subagents.set(sessionID, agent?.name ?? agent);
    },

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const { stdout } = ask(["hook", "agent-start"], sessionID, {});
      if (stdout) system.push(JSON.parse(stdout).hookSpecificOutput.additionalContext);
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const { stdout } = ask(["hook", "after-tool"], sessionID, { tool_name: tool, tool_input: args });
      if (stdout) result.output += `\n\n${JSON.parse(stdout).hookSpecificOutput.additionalContext}`;
    },

    // Throwing denies the call. A teammate who lacks the program is not stopped.
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const { status, error, stderr } = ask(["guard"], sessionID, { tool_name: tool, tool_input: args });
      if (status !== 0 && error?.code !== "ENOENT") throw new Error(stderr || "git-msd guard failed");
    },
  };
};
