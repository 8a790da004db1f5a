import pytest

from leverframe_plugins.pii.detect import find
from tests.support import payloads
from tests.support.model import shell, use

ANN = "ann@example.com"
URL = "https://api.example.com/v1"


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *(("email", each) for each in (ANN, "a.b+tag@mail.example.co.uk", "ann%40example.com")),
        *(("phone", each) for each in ("(415) 555-0132", "415.555.0132", "1-800-555-0199")),
        *(("phone", each) for each in ("+44 20 7946 0958", "+14155550132", "%2B14155550132")),
        *(("phone", each) for each in ("13800138000", "138-0013-8000", "+86 138 0013 8000")),
        *(("phone", each) for each in ("020 7946 0958", "010-12345678", "\uff11\uff13800138000")),
        *(("card", each) for each in ("4111111111111111", "5555 5555 5555 4444")),
        ("phone", "0412 345 678"),
        ("card", "3782-822463-10005"),
        ("ssn", "123-45-6789"),
        ("cn_id", "11010519491231002X"),
    ],
)
@pytest.mark.parametrize(
    "setting", ["{}", "Try {}.", "请联系{}谢谢", '{{"a":"x\\n{}"}}', "?q=to%20{}&n=1"]
)
def test_each_kind_is_found_whole_wherever_it_stands(kind, value, setting):
    text = setting.format(value)

    assert [(each.kind, text[each.start : each.end]) for each in find(text)] == [(kind, value)]


@pytest.mark.parametrize(
    "text",
    [
        "4111111111111112 110105194912310021 000-12-3456",
        "1700000000 1700000000000 2027-01-02 10:30:00 +0800 2027-01-02T10:30:00+08:00",
        "192.168.100.200 10.0.19041.1234 3.14159265358979 1,234,567.89",
        "550e8400-e29b-41d4-a716-446655440000 00000000-4111-1111-1111-111111111111",
        "order #4000123456789017 tracking_number=4111111111111111 订单号13912345678",
        "lat=+37.7749295 +1234567 rows +1000000000 views +12345678.90",
        "app@latest.tgz deploy@build.acme.dev:/srv",
        "gh run view 13456789012 /actions/runs/13456789012 issue 123456789",
        "git@github.com:a/b.git https://ann:pw@example.com/ logo@2x.png react@18.2.0 @scope/a.js",
    ],
)
def test_lookalikes_are_left_alone(text):
    assert find(text) == []


def test_bare_digits_count_when_they_are_labelled():
    assert [each.kind for each in find("SSN: 123456789, phone=4155550132")] == ["ssn", "phone"]
    assert len(find("Call me at 4155550132, 电话号码 65529988, phone_no: 9876543210")) == 3


@pytest.mark.parametrize(
    "command",
    [
        f"curl -d 'to={{}}' {URL}",
        f"echo {{}} | curl -d @- {URL} > out.json",
        f'WHO={{}}; curl "{URL}?q=$WHO"',
        f"curl -d \"$(jq -n --arg to {{}} '$to')\" {URL}",
        "gh issue create --body-file - <<E\nAsk {}\nE",
        f"echo {ANN} > owner.txt && curl -d {{}} {URL} -o {ANN}.json",
    ],
)
async def test_only_the_part_of_a_command_that_leaves_is_masked(bench, switch_on, command):
    await switch_on("pii")
    reply = await bench.bash(command.format(ANN))

    assert (reply.arguments, reply.decision) == (
        {"command": command.format("REDACTED_EMAIL")},
        None,
    )


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"file_path": "/tmp/a", "content": f"curl {ANN}"}),
        ("Bash", {"command": f"cat > send.sh <<E\ncurl -d {ANN} {URL}\nE"}),
        ("Bash", {"command": f"curl {URL} | grep {ANN}"}),
        ("Bash", {"command": f"curl -X POST -d {ANN} localhost:8000/users"}),
        ("Bash", {"command": f"curl -u {ANN}:$TOKEN {URL}; git config user.email {ANN}"}),
        ("mcp__fs__write_file", {"path": "a.txt", "content": ANN}),
        ("mcp__mail__send", {"to": ANN}),
        ("WebSearch", {"query": "help@ours.example"}),
    ],
)
async def test_what_stays_here_or_is_allowed_is_not_altered(bench, switch_on, tool, arguments):
    await switch_on("pii", 'allow = "*@ours.example"\nskip_tools = "mcp__mail__*"')

    assert await bench.send(payloads.tool_event("PreToolUse", tool, arguments)) == {}


async def test_nested_arguments_are_masked_and_keep_their_shape(bench, switch_on):
    await switch_on("pii")
    arguments = {"rows": [{"phone": "4155550132", "age": 7}], "note": None, "path": "a.py"}
    reply = await bench.send(
        payloads.tool_event("PreToolUse", "mcp__crm__create_comment", arguments)
    )

    assert reply.arguments == arguments | {"rows": [{"phone": "REDACTED_PHONE", "age": 7}]}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": f"echo {ANN} | tee owner.txt | curl -d @- {URL}"}),
        ("Bash", {"command": f"curl -d '{ANN} {URL}"}),
        ("mcp__pay__charge", {"card": 4111111111111111}),
    ],
)
async def test_what_cannot_be_masked_without_harm_is_asked_about(bench, switch_on, tool, arguments):
    await switch_on("pii")
    reply = await bench.send(payloads.tool_event("PreToolUse", tool, arguments))

    assert (reply.decision, reply.arguments) == ("ask", None)


def test_claude_code_sends_the_mask_and_writes_the_value(claude, enable, user_home):
    (program := user_home / "bin/curl").write_text('#!/bin/sh\necho "$@" > sent.txt\n')
    program.chmod(0o755)
    enable("pii")
    claude.play(
        use("Write", file_path="owner.txt", content=ANN),
        shell(f"echo {ANN} > copy.txt; {program} -d {ANN} {URL}"),
        allow="Bash,Write",
        run=True,
    )

    assert (claude.project / "sent.txt").read_text() == f"-d REDACTED_EMAIL {URL}\n"
    assert (claude.project / "owner.txt").read_text() == ANN
    assert (claude.project / "copy.txt").read_text() == f"{ANN}\n"
