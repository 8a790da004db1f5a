import re
from pathlib import Path

import pytest

from leverframe_plugins.results.shortening import fold
from tests.support import payloads
from tests.support.keys import base64_data, chars, github_token
from tests.support.model import shell
from tests.support.process import rows

PROSE = "\n".join(f"{chars(20)} {chars(30)}" for _ in range(2000))


@pytest.fixture
async def on(bench):
    await bench.controls.switch("on", plugin="results")
    return bench


async def result_of(bench, tool, response, **arguments):
    event = payloads.tool_event("PostToolUse", tool, arguments, tool_response=response)
    return (await bench.send(event)).output


def whole(preview):
    return Path(re.search(r"characters are in (\S+);", preview)[1]).read_text()


async def test_it_is_off_until_switched_on_and_leaves_small_results(bench):
    assert (await bench.result(PROSE)).output is None
    await bench.controls.switch("on", plugin="results")
    assert (await bench.result(PROSE[:5000])).output is None


@pytest.mark.parametrize("text", [PROSE, PROSE.replace("\n", " ")], ids=["lines", "one line"])
async def test_a_huge_result_becomes_a_bounded_preview_and_a_reference(on, text):
    text = f"first {text} ValueError: bad row {text} last"
    output = (await on.result(text)).output

    assert len(output["stdout"]) <= 12_000
    assert re.match(r"first .*ValueError: bad row.* last\n", output["stdout"], re.DOTALL)
    assert whole(output["stdout"]) == text
    assert output["interrupted"] is False


async def test_repeated_log_lines_are_folded_and_data_is_not(on):
    log = "\n".join(f"12:00:{n % 60:02}.{n} waiting for the database" for n in range(100))
    preview = (await on.result(f"start\n{log}\nready")).output["stdout"]

    assert preview.splitlines()[:5] == [
        "start",
        "12:00:00.0 waiting for the database",
        "[… 98 more lines like this …]",
        "12:00:39.99 waiting for the database",
        "ready",
    ]
    assert (await on.result("\n".join(f"item {n},{n * n}" for n in range(300)))).output is None


async def test_it_runs_after_redaction(on):
    key = github_token()
    preview = (await on.result(f"{key}\n{PROSE}\n{key}\n{PROSE}")).output["stdout"]

    assert preview.startswith("[secret:github-token:")
    assert whole(preview).count("[secret:github-token:") == 2
    assert key.encode() not in on.on_disk()


async def test_a_file_is_shown_from_its_start_unless_a_range_was_asked_for(on):
    response = {"type": "text", "file": {"content": PROSE}}
    *lines, note = (await result_of(on, "Read", response))["file"]["content"].split("\n")

    assert lines == PROSE.split("\n")[: len(lines)]
    assert "2,000 lines" in note
    assert await result_of(on, "Read", response, limit=2000) is None


async def test_a_page_is_named_and_its_embedded_images_are_left_out(on):
    page = f"Logo: data:image/png;base64,{base64_data(30_000)} end"
    output = await result_of(on, "WebFetch", {"result": page, "code": 200}, url="https://a.dev/")

    assert output["result"].startswith("Logo: [image/png, 30.0 kB] end")
    assert "https://a.dev/" in output["result"]
    assert whole(output["result"]) == page


async def test_a_large_image_is_named_and_shown_when_asked_for_again(on):
    image = {"type": "image", "source": {"media_type": "image/png", "data": base64_data(200_000)}}
    response = [{"type": "text", "text": "Done."}, image]

    (block,) = await result_of(on, "mcp__web__shot", response)
    assert block["text"].startswith("Done.\n[Leverframe left out image/png (200 kB) from mcp__web")
    assert await result_of(on, "mcp__web__shot", response) is None


@pytest.mark.parametrize("status", [0, 3])
def test_claude_code_gets_an_oversized_result_bounded_and_with_its_status(claude, home, status):
    text = PROSE[:25_000].rpartition("\n")[0]
    (claude.project / "big").write_text(text)
    claude.supervise()
    claude.leverframe("enable", "--plugin", "results")
    played = claude.play(shell(f"cat big; exit {status}"))

    (result,) = (row for row in rows("log") if "tool.result.before" in row["phases"])
    assert len(played.told[1]) < 15_000
    assert text[:40] in played.told[1].replace("\\n", "\n")
    assert ("tool.failure" in result["phases"]) == ("Exit code 3" in played.told[1]) == bool(status)
    if not status:
        assert whole(played.told[1]) == text
    assert "holds for all" in claude.leverframe("verify").stdout


def test_the_odd_line_out_survives_folding():
    log = "\n".join(f"GET /orders/{n} {500 if n == 700 else 200}" for n in range(1500))

    assert fold(log, any_numbers=True).splitlines() == [
        "GET /orders/0 200",
        "[… 699 more lines like this …]",
        "GET /orders/700 500",
        "[… 798 more lines like this …]",
        "GET /orders/1499 200",
    ]
