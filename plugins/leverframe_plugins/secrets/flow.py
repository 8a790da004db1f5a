"""What text can reach each command of a shell call."""

from leverframe import Context, ToolCall
from leverframe.shell import Command, Shell, Word, absolute


class Flow:
    """Raises `ShellError` for a call that cannot be followed."""

    def __init__(self, call: ToolCall, ctx: Context) -> None:
        self._shell = Shell(home=ctx.home, project=ctx.project)
        self.commands = self._shell.commands(call.command, call.cwd)

    def reaching(self, command: Command, with_env: bool = False) -> str:
        """Its words, with those of every command that feeds it, however they are encoded."""
        texts: list[str] = []
        waiting, seen = [command], {command}
        while waiting:
            words = self._words(waiting.pop(), with_env)
            texts += words
            sources = {source for word in words for source in word.sources} - seen
            waiting += sources
            seen |= sources
        return "\n".join(texts)

    def _words(self, command: Command, with_env: bool) -> list[Word]:
        words = [*command.argv, *filter(None, (command.stdin, command.code))]
        # Any argument may name a file that the same call has written.
        paths = (word.rpartition("@")[2].rpartition("=")[2] for word in command.arguments)
        words += (self._shell.content(absolute(path, command.cwd)) for path in paths if path)
        return [*words, *command.env.values()] if with_env else words
