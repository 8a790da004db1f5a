"""What is particular to Gemini CLI, without the program."""

import json
import subprocess

from leverframe.client import launch
from leverframe.engine import intake
from leverframe.hosts.known import CONNECTORS
from tests.support.dialects import Gemini
from tests.support.keys import github_token
from tests.support.process import logged, status_of


def test_only_a_responses_last_chunk_needs_the_kernel(home, project):
    entries, clock = CONNECTORS["gemini"].handlers(home), iter(range(10, 60))

    def fire(event, task, **fields):
        payload = {"session_id": "s1", "cwd": str(project), "hook_event_name": event}
        payload["timestamp"] = f"2027-01-02T15:31:{next(clock)}.000Z"
        payload["llm_request"] = {"model": "m", "messages": [{"role": "user", "content": task}]}
        body = json.dumps(payload | fields, separators=(",", ":"), ensure_ascii=False)
        argv = ["bash", "-c", entries[event]["command"]]
        done = subprocess.run(argv, input=body.encode(), capture_output=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, b"")

    def chunk(text, task='Explain ,"llm_response":{"finishReason":"STOP"}', **more):
        fire("AfterModel", task, llm_response={"text": text, "candidates": [{}], **more})

    launch.write_launcher(home)
    chunk("An attempt that broke off. ")
    launch.start(home)
    fire("BeforeModel", "Go.")
    chunk('It is "finishReason":"STOP", ', usageMetadata={"candidatesTokenCount": 7})
    chunk("Beside it.", task="Another task")
    chunk("100% \\ $HOME 好")
    assert logged("model.response.after") == []
    chunk(".", candidates=[{"finishReason": "STOP"}])

    (response,) = logged("model.response.after")
    assert response["subject"] == 'It is "finishReason":"STOP", 100% \\ $HOME 好.'
    assert status_of(home)["sessions"][0]["usage"]["output_tokens"] == 7
    assert ["Beside it." in each.read_text() for each in home.state.glob("chunks-*")] == [True]


async def test_a_long_redacted_result_cannot_fill_the_context(bench):
    lines = "\n".join(map(str, range(100_000)))
    gemini, token = Gemini("s1", bench.cwd), github_token()
    body = gemini.result(*gemini.shell("make"), f"{lines}\nkey {token}")
    reason = json.loads(await intake.answer(bench.kernel, "gemini", body, {}))["reason"]

    assert len(reason) < 65_000
    assert "The result:\n0\n1\n" in reason
    assert "99999\nkey [secret:" in reason
