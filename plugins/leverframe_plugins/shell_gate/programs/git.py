"""Git and the forges' command lines: the ways to lose local work or remote history."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from leverframe.shell import Arguments, Command, Word, absolute

from ..effects import Effect, destroys, on
from .phrases import Row

_GLOBAL = "-C -c --git-dir --work-tree --namespace --config-env"
_VALUED = "-m --message -F -b -B -c -C -e --exclude -o --push-option --orphan -S -G"
_EXCLUDING = (":!", ":^", ":(exclude")
_TRACKED = "staged unstaged"

ROWS = (
    Row("git", "git-history", "drops stashed work", "stash clear"),
    Row("git", "git-history", "deletes a branch even if it is unmerged", "update-ref -d"),
    Row("git", "git-history", "erases the record that lets lost commits be found",
        "reflog expire|delete|drop", "gc --prune=now|--prune=all", "prune !-n"),
    Row("git", "git-history", "rewrites every commit", "filter-branch", "filter-repo !--analyze"),
    Row("git-filter-repo bfg", "git-history", "rewrites every commit", "!--analyze|--version"),
    Row("hg sl", "git-discard", "discards uncommitted work",
        "revert -C|--no-backup", "update|up -C|--clean", "purge|strip"),
    Row("svn", "git-discard", "discards uncommitted work", "revert"),
    Row("gh glab hub tea", "git-remote", "deletes or gives away what the forge holds",
        "repo|project delete|archive|transfer", "release|issue|gist|secret|variable delete",
        "ssh-key|gpg-key delete", "repo sync --force", "repo edit --visibility", "delete"),
)  # fmt: skip


def _discards(kinds: str, paths: list[Word], command: Command) -> Iterator[Effect]:
    """No path means the whole worktree."""
    if "sm_path" in command.env:  # `git submodule foreach` runs it.
        kinds, paths = f"{kinds} submodules", []
    whole = Effect("discard", "", origin=command.cwd, detail=kinds)
    if not paths or any(path.startswith(":") for path in paths):
        yield whole
        return
    for path in paths:
        # In a pathspec, `*` also matches `/`.
        folder, _, name = path.rpartition("/")
        is_pattern = "*" in path or path.glob
        spec = f"{folder or '.'}/**/{name}" if "*" in name and "**" not in path else path
        yield replace(whole, target=absolute(spec, command.cwd), glob=is_pattern)


def _reset(given: Arguments, command: Command) -> Iterator[Effect]:
    if given.has("--hard --har") or (given.has("-u") and given.has("--reset")):
        yield from _discards(_TRACKED, [], command)


def _checkout(given: Arguments, command: Command) -> Iterator[Effect]:
    paths, operands = given.after_dashes, given.operands
    if given.has("--ours --theirs -p --patch"):
        return
    if paths:
        yield from _discards(_TRACKED if len(operands) > len(paths) else "unstaged", paths, command)
    elif given.has("-f --force --pathspec-from-file"):
        yield from _discards(_TRACKED, [], command)
    elif len(operands) > 1 and not given.has("-b -B --orphan"):
        yield from _discards(_TRACKED, operands[1:], command)
    elif operands and not given.has("-b -B --orphan -t --track --detach"):
        # A branch or a path. One that cannot be worked out is a branch, unless it is from a list.
        is_listed = "xargs" in command.via or any(map(_lists_files, operands[0].sources))
        for effect in _discards("unstaged", operands, command):
            if operands[0].known or is_listed:
                yield replace(effect, keeps_old=operands[0].known and not effect.glob)


def _lists_files(command: Command) -> bool:
    return not {"--name-only", "ls-files", "status"}.isdisjoint(command.arguments)


def _switch(given: Arguments, command: Command) -> Iterator[Effect]:
    if given.has("-f --force --discard-changes"):
        yield from _discards(_TRACKED, [], command)


def _restore(given: Arguments, command: Command) -> Iterator[Effect]:
    staged = given.has("-S --staged")
    if (given.has("-W --worktree") or not staged) and not given.has("--ours --theirs -p --patch"):
        yield from _discards(_TRACKED if staged else "unstaged", given.operands, command)


def _clean(given: Arguments, command: Command) -> Iterator[Effect]:
    if not given.has("-n -i --interactive"):
        kinds = "ignored" if given.has("-X") else "untracked ignored" if given.has("-x") else ""
        yield from _discards(kinds or "untracked", given.operands or [Word(".")], command)


def _remove(given: Arguments, command: Command) -> Iterator[Effect]:
    if given.has("-f --force") and not given.has("--cached -n"):
        yield from _discards(_TRACKED, given.operands, command)


def _stash(given: Arguments, command: Command) -> Iterator[Effect]:
    verb, *paths = given.operands or [Word("push")]
    is_partial = (verb == "push" and paths) or given.has("-p --patch -S --staged -k --keep-index")
    if verb in ("pop", "apply"):
        is_kept = verb == "apply" and command.checked and _is_newest(paths)
        yield Effect("unstash", command.cwd, detail="kept" if is_kept else "")
    elif verb == "drop" and _is_newest(paths):
        yield Effect("drop-stash", "the newest stash")
    elif verb == "drop":
        yield destroys("git-history", "drops stashed work")
    elif verb in ("push", "save") and not is_partial:
        more = " untracked" if given.has("-u --include-untracked -a --all") else ""
        yield Effect("save", command.cwd, detail=_TRACKED + more)


def _is_newest(stashes: list[Word]) -> bool:
    return stashes in ([], ["stash@{0}"], ["0"])


def _branch(given: Arguments, command: Command) -> Iterator[Effect]:
    if given.has("-D") or (given.has("-d --delete") and given.has("-f --force")):
        yield from (Effect("drop-branch", name) for name in given.operands)
    elif given.operands and not given.options:
        yield Effect("branch", given.operands[0])


def _submodule(given: Arguments, command: Command) -> Iterator[Effect]:
    if given.operands[:1] in (["deinit"], ["update"]) and given.has("-f --force"):
        yield from _discards(f"{_TRACKED} untracked submodules", [], command)


def _commit(given: Arguments, command: Command) -> Iterator[Effect]:
    # A commit can be turned down by a hook, so it counts only if the rest waits for it.
    if command.checked and not given.operands:
        yield Effect("save", command.cwd, detail=_TRACKED if given.has("-a --all") else "staged")


def _add(given: Arguments, command: Command) -> Iterator[Effect]:
    if given.operands == ["."] or (given.has("-A --all") and not given.operands):
        yield Effect("save", command.cwd, detail="added")
    if given.has("-f --force"):
        for path in given.operands:
            yield on("send", path, command, origin="the repository's history")


def _push(given: Arguments, command: Command) -> Iterator[Effect]:
    if given.has("-n"):
        return
    refs = given.operands[1:]
    named = ", ".join(refs) or "the current branch"
    if given.has("--mirror --prune"):
        yield destroys("git-remote", "deletes every remote branch that is not here")
    elif given.has("-d --delete") or any(ref.startswith(":") and ref != ":" for ref in refs):
        yield destroys("git-remote", f"deletes {named.lstrip(':')} on the remote")
    elif given.has("-f --force") or any(ref.startswith("+") for ref in refs):
        yield destroys("git-remote", f"overwrites the remote history of {named}")
    elif given.has("--force-with-lease"):
        for ref in refs or [Word("HEAD")]:
            branch = ref.rpartition(":")[2].removeprefix("refs/heads/")
            yield Effect("rewrite", "main" if given.has("--all") else branch, origin=command.cwd)


def _show(given: Arguments, command: Command) -> Iterator[Effect]:
    if not given.has("--stat --name-only --name-status --quiet -l -e"):
        for word in given.operands:
            if not word.startswith(_EXCLUDING):
                yield on("read", word.with_text(word.rpartition(":")[2]), command)


def _log(given: Arguments, command: Command) -> Iterator[Effect]:
    if given.has("-p --patch"):
        yield from _show(given, command)


def _grep(given: Arguments, command: Command) -> Iterator[Effect]:
    if not given.has("-c -q -l -L --count --quiet --name-only"):
        paths = [path for path in given.after_dashes or () if not path.startswith(_EXCLUDING)]
        yield from (on("read", path, command) for path in paths)


def _clone(given: Arguments, command: Command) -> Iterator[Effect]:
    words = [word for word in given.operands if not word.isdecimal()]
    if words:
        name = words[0].rstrip("/").rpartition("/")[2].removesuffix(".git")
        yield on("create", words[-1] if len(words) > 1 else name, command)


def _worktree(given: Arguments, command: Command) -> Iterator[Effect]:
    if given.operands[:1] == ["remove"] and given.has("-f --force"):
        checkout = absolute(given.operands[-1], command.cwd)
        yield from _discards(f"{_TRACKED} untracked", [], replace(command, cwd=checkout))


def _apply(given: Arguments, command: Command) -> Iterator[Effect]:
    """`git diff | git apply -R` takes the changes back."""
    is_own_diff = any(each.argv[:2] == ("git", "diff") for each in command.feeders)
    if given.has("-R --reverse") and is_own_diff:
        yield from _discards("unstaged", [], command)


_SUBCOMMANDS: dict[str, Callable[[Arguments, Command], Iterator[Effect]]] = {
    "reset": _reset, "read-tree": _reset, "checkout": _checkout, "checkout-index": _switch,
    "switch": _switch, "restore": _restore, "clean": _clean, "rm": _remove, "stash": _stash,
    "commit": _commit, "add": _add, "push": _push, "show": _show, "cat-file": _show,
    "diff": _show, "blame": _show, "log": _log, "clone": _clone, "apply": _apply,
    "worktree": _worktree, "branch": _branch, "submodule": _submodule, "grep": _grep,
}  # fmt: skip


def _git(command: Command) -> Iterator[Effect]:
    given = Arguments(command.arguments, _GLOBAL, in_order=True)
    if not given.operands:
        return
    name, *words = given.operands
    for setting in given.values("-c"):
        if setting.startswith(f"alias.{name}="):
            alias = setting.partition("=")[2].removeprefix("!git ")
            name, *words = [*map(Word, alias.split() or [name]), *words]
    if (name not in _SUBCOMMANDS and name != "mv") or words[-1:] == ["-h"]:
        return
    cwd = command.cwd
    tree = [command.env["GIT_WORK_TREE"]] if "GIT_WORK_TREE" in command.env else []
    for folder in given.values("-C") + tree + given.values("--work-tree"):
        cwd = absolute(folder, cwd)
    command = replace(command, cwd=cwd)
    given = Arguments(words, "-s --source" if name == "restore" else _VALUED)
    if name in _SUBCOMMANDS:
        yield from _SUBCOMMANDS[name](given, command)
    if name in ("checkout", "switch", "worktree"):
        yield from (Effect("branch", branch) for branch in given.values("-b -c"))
    # Git can put these files back, but a changed hook setting takes effect meanwhile.
    if name in ("rm", "mv", "checkout", "restore") and not given.has("--cached --staged -n"):
        paths = [path for path in given.operands if path.startswith(".") and path.strip("./")]
        yield from (on("edit", path, command, deep=True) for path in paths)


def _forge(command: Command) -> Iterator[Effect]:
    given = Arguments(
        command.arguments, "-X --method -f -F --field -H -d --desc -t --title -b --body"
    )
    verb = given.operands[:2]
    if verb[:1] == ["api"]:
        yield Effect("download", "", origin="the forge")
        method = (given.value("-X --method") or "").upper()
        if method == "DELETE" and not re.search("comments|labels|reactions|caches", verb[-1]):
            yield destroys("git-remote", f"deletes {verb[-1][:80]} on the forge")
        elif "force=true" in given.values("-f -F --field"):
            yield destroys("git-remote", "overwrites a remote branch's history")
    elif verb in (["gist", "create"], ["snippet", "create"], ["release", "upload"]) or (
        verb[1:] in (["create"], ["comment"], ["edit"])
    ):
        files = given.operands[2:] + given.values("-F --body-file")
        for path in files:
            yield on("send", path, command, origin="the forge")
        yield Effect("send", "", origin="the forge")


HANDLERS = {
    "git": _git,
    "gh glab": _forge,
    "patch": lambda command: _apply(Arguments(command.arguments), command),
}
