"""The rules: how hard each one stops a call, and the safer way that it offers."""

from typing import Literal, NamedTuple

from leverframe import Risk


class Rule(NamedTuple):
    verdict: Literal["ask", "deny"]
    risk: Risk
    safer: str


class Finding(NamedTuple):
    rule: str
    harm: str
    """What the call does, as the rest of a sentence about it."""


RULES = {
    "delete-home": Rule("deny", "critical", "Name the exact files that you mean."),
    "delete-system": Rule("deny", "critical", "Name the exact files that you mean."),
    "delete-outside": Rule("ask", "high", "Leave it, or move it aside for the user to remove."),
    "delete-repository": Rule("ask", "critical", "Clone into a new folder, and keep this one."),
    "delete-unsaved": Rule("ask", "high", "Commit it or move it aside first, or delete less."),
    "overwrite": Rule("ask", "high", "Write to a new name, or edit only the part that changes."),
    "unknown-target": Rule("ask", "medium", "List the targets first, then name them in full."),
    "git-discard": Rule("ask", "high", "Save the work first with `git stash -u` or a commit."),
    "git-history": Rule("ask", "high", "Leave it, or keep the commits on a backup branch."),
    "git-remote": Rule(
        "ask", "high", "Push a new branch, or use `--force-with-lease` on one of your own."
    ),
    "disk": Rule("ask", "critical", "Work on an image file, or leave this to the user."),
    "system": Rule("ask", "high", "Give the user the command to run themselves."),
    "database": Rule("ask", "high", "Use a scratch database, or take a backup and ask the user."),
    "cloud": Rule("ask", "high", "Show the user a plan, a listing or a dry run instead."),
    "container": Rule("ask", "high", "Stop or restart the workload, and leave its data in place."),
    "secret-read": Rule(
        "ask", "high", "Read the example file, list only the names, or test that the value is set."
    ),
    "secret-send": Rule("ask", "critical", "Leave the credentials out of what you send."),
    "download-run": Rule("ask", "high", "Save it to a file and read it before you run it."),
    "hook-settings": Rule("ask", "critical", "Tell the user which change you need, and why."),
    "leverframe-files": Rule("deny", "critical", "Tell the user which change you need, and why."),
    "leverframe-controls": Rule("deny", "critical", "Tell the user what you need, and wait."),
    "unreadable": Rule("ask", "medium", "Write the command out in plain, valid bash."),
    "too-large": Rule("ask", "medium", "Split it into smaller commands."),
    "open-prompt": Rule(
        "ask", "medium", "Give it the code in the command, with `-c` or a heredoc."
    ),
}
