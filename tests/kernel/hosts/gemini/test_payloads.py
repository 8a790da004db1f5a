"""What is particular to Gemini CLI, without the program."""

import json

from leverframe.engine import intake
from tests.support.dialects import Gemini
from tests.support.keys import github_token


async def test_a_long_redacted_result_cannot_fill_the_context(bench):
    lines = "\n".join(map(str, range(100_000)))
    gemini, token = Gemini("s1", bench.cwd), github_token()
    body = gemini.result(*gemini.shell("make"), f"{lines}\nkey {token}")
    reason = json.loads(await intake.answer(bench.kernel, "gemini", body, {}))["reason"]

    assert len(reason) < 65_000
    assert "The result:\n0\n1\n" in reason
    assert "99999\nkey [secret:" in reason
