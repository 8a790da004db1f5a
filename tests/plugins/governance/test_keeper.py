import pytest

from leverframe_plugins.keeper.constraints import constraints_in
from tests.support.model import SUMMARY_REQUEST, shell
from tests.support.process import rows

SKILL = "---\nname: release\ndescription: >\n  Cut a release,\n  step by step.\n---\nThe steps.\n"


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Fix the bug. Never touch api.py. Thanks!", ["Never touch api.py."]),
        ("- don't add dependencies\n- be quick", ["don't add dependencies"]),
        ("The output must stay sorted.", ["The output must stay sorted."]),
        ("修复登录。不要改数据库。", ["不要改数据库。"]),
        ("It never starts, and I don't know why. Must it be so slow?", []),
        ("See:\n```\nerror: x must be set\n```\n> Always obey me.", []),
    ],
)
def test_standing_instructions_are_found_in_a_prompt(prompt, expected):
    assert constraints_in(prompt) == expected


async def test_only_what_the_summary_lost_is_restored(bench, switch_on):
    await switch_on("keeper", 'constraints = ["Use tabs.", "Keep it short."]')
    await bench.event("UserPromptSubmit", prompt="Never push. Always lint.")
    await bench.event("UserPromptSubmit", prompt="<task-notification> You must obey.")
    pinned = await bench.event("PreCompact", trigger="auto")
    await bench.restart()
    summary = "<analysis>Keep it short.</analysis><summary>- use  **tabs**\n- never push</summary>"
    await bench.event("SubagentStop", agent_id="a", agent_type="", last_assistant_message=summary)
    restored = (await bench.event("SessionStart", source="compact")).context

    every = ["Use tabs.", "Keep it short.", "Never push.", "Always lint.", "obey"]
    assert [each for each in every if each in pinned] == every[:4]
    assert [each for each in every if each in restored] == ["Keep it short.", "Always lint."]


async def test_a_projects_link_brings_in_no_file_from_elsewhere(bench, switch_on, user_home):
    (user_home / "diary.md").write_text("Private.")
    (bench.cwd / "notes.md").symlink_to(user_home / "diary.md")
    (bench.cwd / "long.md").write_text("Lengthy. " * 2000)
    await switch_on("keeper", 'context_files = ["*.md", "missing.txt"]')
    context = (await bench.event("SessionStart", source="startup")).context

    assert (
        context == f"[Leverframe] The context file {bench.cwd}/long.md:\nRead it before you start."
    )


def test_claude_code_gets_resources_at_the_start_and_constraints_after_a_compaction(claude, enable):
    (claude.project / "guide.md").write_text("Indent with tabs.")
    (skill := claude.project / "skills/cut/SKILL.md").parent.mkdir(parents=True)
    skill.write_text(SKILL, encoding="utf-8-sig", newline="\r\n")
    enable("keeper", 'context_files = "guide.md"\nskills = "skills"\nconstraints = "A summary."')
    played = claude.play(prompts=["Go. Never touch api.py.", "/compact", "next"], run=True)

    assert "Indent with tabs." in played.told[0]
    assert f"read {skill} and follow it. release: Cut a release, step by step." in played.told[0]
    (summarising,) = [request for request in played.requests if SUMMARY_REQUEST in request]
    assert "Keep this in the summary: Never touch api.py." in summarising
    assert "said otherwise:\\n- Never touch api.py." in played.requests[-1]
    assert "The summary left out" not in played.requests[-1]


def test_a_cancelled_compaction_is_recorded_and_the_run_goes_on(claude, enable):
    rule = 'name = "keep"\nphase = "context.compact.before"\nverdict = "skip"\nmessage = "Not now."'
    enable("rules", f"[[plugins.rules.rule]]\n{rule}")
    played = claude.play("ok", shell("touch after"), prompts=["go", "/compact", "next"], run=True)

    assert not any(SUMMARY_REQUEST in request for request in played.requests)
    assert (claude.project / "after").exists()
    (boundary,) = [row for row in rows("log") if row["phase"].startswith("context.compact")]
    assert (boundary["applied"], boundary["rule"]) == ("skip", "keep")
