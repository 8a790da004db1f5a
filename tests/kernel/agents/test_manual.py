"""The examples in the manual's page on Python agents."""

import re

import pytest

from leverframe import agents
from tests.reference import DOCS
from tests.support.agents import Script, langchain, openai_agents, pydantic_ai
from tests.support.model import use

BLOCKS = re.findall(r"```python\n(.*?)```", (DOCS / "hosts/python.md").read_text(), re.DOTALL)


def example(containing, **names):
    (block,) = (block for block in BLOCKS if containing in block)
    exec(block, names := {"agents": agents, **names})
    return names


def own(script):
    def ask_model(request, messages):
        if isinstance(answer := script({"messages": messages}), str):
            return answer, []
        return "", [agents.Call(each["name"], each["input"], each["id"]) for each in answer]

    return ask_model


@pytest.mark.parametrize(
    ("containing", "fake"),
    [
        (".pydantic_ai()", pydantic_ai.fake),
        (".langchain()", lambda script: langchain.Fake(answer=script)),
        (".tool_node(", lambda script: langchain.Fake(answer=script)),
        (".openai_agents()", openai_agents.fake),
        (".session()", own),
    ],
)
def test_each_agent_is_supervised(supervisor, containing, fake, bash, ran):
    model = fake(script := Script([use("bash", command="rm -rf ~"), use("bash", command="ls")]))

    example(containing, supervisor=supervisor, model=model, ask_model=model, bash=bash)

    assert (ran, "shell-gate" in script.heard) == (["ls"], True)


@pytest.mark.parametrize("answer", ["y", "n"])
def test_the_function_hook_asks(answer, bash):
    supervisor = example("on_ask", input=lambda _: answer)["supervisor"]

    with supervisor, supervisor.session() as session:
        (result,) = session.run_tools([agents.Call("bash", {"command": "deploy"})], [bash])

    assert result.ran == (answer == "y")


@pytest.mark.parametrize(("containing", "refused"), [("attach()", False), ("kinds=", True)])
def test_attached_a_tool_is_judged_as_it_is_declared(containing, refused):
    with example(containing)["supervisor"] as supervisor, supervisor.session() as session:
        check = session.before_tool(agents.Call("go", {"todo": "rm -rf ~"}))

    assert bool(check.refusal) == refused
