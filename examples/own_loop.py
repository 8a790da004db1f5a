"""An agent loop of one's own, through every phase that decides. The model is a script.

Run it as it is, with no key and no kernel. Its tools only pretend.
"""

from leverframe import (
    Completion,
    ConfigChange,
    Context,
    Prompt,
    Task,
    ToolCall,
    Verdict,
    agents,
    ask,
    inject,
)
from leverframe.agents import Call

# With `agents.attach()`, the running kernel's plugins decide, and the console shows the session.
supervisor = agents.in_process(on_ask=lambda request: "staging" in request.subject)


@supervisor.hook("tool.call.before", tools="shell")
def hold_deploys(call: ToolCall, ctx: Context) -> Verdict | None:
    return ask("Deploys need a yes.") if "deploy" in call.command else None


@supervisor.hook("run.complete.before", "contribute")
def want_tests(completion: Completion, ctx: Context) -> Verdict | None:
    return inject("Run the tests first.", once="tests")


def bash(command: str) -> str:
    return f"ran {command}"


def write_file(path: str, content: str) -> str:
    return f"wrote {path}"


SCRIPT: list[str | list[Call]] = [
    [Call("bash", {"command": text}) for text in ("deploy staging", "deploy live", "rm -rf ~")],
    [Call("write_file", {"path": "AGENTS.md", "content": "Deploy to staging first."})],
    "Deployed.",
    [Call("bash", {"command": "make test"})],
    "Deployed and tested.",
]


def converse(session: agents.Session, prompt: str) -> None:
    messages = [session.prompt(prompt)]
    for answer in SCRIPT:
        request = session.before_model("script", messages)
        messages += filter(None, [request.note])
        # A real loop calls request.model here, with request.temperature and the rest.
        if isinstance(answer, list):
            session.after_model(tokens=agents.Tokens(input=900, output=40))
            messages += (result.text for result in session.run_tools(answer, [bash, write_file]))
        else:
            session.after_model(answer)
            messages += filter(None, [answer, more := session.finish(answer)])
            if not more:
                break
    print(*messages, sep="\n")


def other_phases(session: agents.Session) -> None:
    if not session.before_compaction().refusal:
        session.after_compaction("The agent deployed to staging.")
    with session.subagent("reviewer") as reviewer:
        reviewer.finish("Nothing to add.")
    # `fire` raises a `RefusedError` if a hook says no.
    session.fire("prompt.expand", Prompt(text="/review"))
    session.fire("permission.request", session.before_tool(Call("bash", {"command": "ls"})).event)
    session.fire("task.created", Task(text="Deploy"))
    session.fire("task.completed", Task(text="Deploy"))
    session.fire("teammate.idle", Completion())
    session.fire("config.change", ConfigChange(path="agent.toml"))
    session.after_tool(session.before_tool(Call("lookup")), TimeoutError("no answer"))


with supervisor.session() as session:
    converse(session, "Deploy the site.")
    other_phases(session)
