"""Following credentials and downloads through pipes, substitutions, variables and files."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from leverframe.shell import UNKNOWN, Command, Word

from . import names
from .disk import Disk
from .effects import Effect
from .paths import within
from .programs import network, text
from .rules import Finding

_SCREEN = {"/dev/stdout", "/dev/stderr", "/dev/tty"}
_MAX_SIGN_INS = 8
_PUBLISHED = re.compile(r"/(?:public|static|www|html|docs|dist)/")


class Cargo(NamedTuple):
    kind: Literal["file", "value", "environment", "download", "encoded"]
    """The first three are secret: a credentials file, one secret, and all the variables."""
    name: str
    issuer: str = ""

    @property
    def is_secret(self) -> bool:
        return self.kind in ("file", "value", "environment")


class Flow:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._outputs: dict[Command, list[Cargo]] = {}
        self._files: dict[str, list[Cargo]] = {}
        self._spelled_out: set[str] = set()
        """Files whose whole text is in the call, so that reading them back shows nothing new."""

    def credentials_at(self, effect: Effect, path: str, is_local: bool = True) -> list[Cargo]:
        disk = self._disk
        real = disk.real(path, effect.glob) if is_local else path
        if is_local and path in self._spelled_out and not (disk.stat(real) or path in self._files):
            return []
        if any(disk.is_credential(each, effect.glob, effect.deep) for each in {path, real}):
            # A virtual environment is sometimes named `.env`.
            is_environment = is_local and real.endswith("/.env") and disk.is_folder(real)
            if not is_environment:
                return [Cargo("file", disk.show(path))]
        if effect.deep and effect.action != "move" and disk.is_home_apart(real):
            return [Cargo("file", "the home folder")]
        return self._files.get(path, [])

    def follow(self, command: Command, effects: list[Effect]) -> Iterator[Finding]:
        for word in command.arguments:
            if word.sources and word.startswith("/dev/fd/"):  # A process substitution.
                self._files[word] = self._in([word])
        incoming = self._in([command.stdin]) if command.stdin is not None else []
        output = incoming + self._in(command.arguments) if text.prints_arguments(command) else []
        if incoming:
            passes = text.passes_input(command)
            output += [each for each in incoming if passes or not each.is_secret]
        for effect in effects:
            if effect.action == "write" and _is_literal(command.stdin):
                self._spelled_out.add(effect.target)
            elif effect.action != "read":
                self._spelled_out.discard(effect.target)
            if effect.action == "read":
                output += self.credentials_at(effect, effect.target, command.machine is None)
            elif effect.action == "reveal":
                kind: Literal["value", "environment"] = "value" if effect.target else "environment"
                output.append(Cargo(kind, effect.target or "the environment", effect.detail))
            elif effect.action == "download" and not effect.target:
                output.append(Cargo("download", effect.origin))
            elif effect.action == "download":
                self._files[effect.target] = [Cargo("download", effect.origin)]
            elif effect.action in ("copy", "move"):
                yield from self._copied(effect)
            elif effect.action == "send":
                yield from self._sent(command, effect, incoming)
            elif effect.action == "run":
                yield from self._ran(command, effect)
        if text.decodes(command):
            output.append(Cargo("encoded", command.program))
        if output:
            yield from self._deliver(command, effects, _fewest(output))

    def _deliver(
        self, command: Command, effects: list[Effect], output: list[Cargo]
    ) -> Iterator[Finding]:
        if text.hides_values(command):
            output = [each for each in output if not each.is_secret]
        elif text.picks_plain_variables(command):
            output = [each for each in output if each.kind != "environment"]
        self._outputs[command] = output
        written = [each.target for each in effects if each.action in ("write", "edit")]
        for path in written:
            self._files[path] = output
            yield from self._exposed(output, path)
        is_printed = command.shown and (not written or command.program == "tee")
        if is_printed or not _SCREEN.isdisjoint(written):
            for cargo in output:
                if cargo.is_secret:
                    yield Finding("secret-read", f"shows the model {_described(cargo)}")

    def _in(self, words: Iterable[Word]) -> list[Cargo]:
        found: list[Cargo] = []
        for word in words:
            for source in word.sources:
                found += self._outputs.get(source, ())
            for name in filter(names.is_secret_variable, word.variables):
                found.append(Cargo("value", f"${name}", name.partition("_")[0].lower()))
        return found

    def _copied(self, effect: Effect) -> Iterator[Finding]:
        if cargo := self.credentials_at(effect, effect.origin):
            self._files[effect.target] = cargo
            if effect.target in _SCREEN and cargo[0].is_secret:
                yield Finding("secret-read", f"shows the model {_described(cargo[0])}")
            yield from self._exposed(cargo, effect.target)

    def _exposed(self, cargoes: list[Cargo], path: str) -> Iterator[Finding]:
        """Credentials that leave the home folder's own places, or land where they are served."""
        disk = self._disk
        for cargo in cargoes:
            if cargo.kind != "file":
                continue
            is_backup = within(path, disk.home) and not disk.in_project(path)
            is_served = _PUBLISHED.search(path.removeprefix(disk.project))
            if is_served or (cargo.name.startswith(("~/.", "/")) and not is_backup):
                yield Finding("secret-read", f"copies {_described(cargo)} to {disk.show(path)}")

    def _sent(self, command: Command, effect: Effect, incoming: list[Cargo]) -> Iterator[Finding]:
        host = effect.origin
        if effect.target:
            cargoes = self.credentials_at(effect, effect.target, command.machine is None)
        else:
            filled = [word for word in command.arguments if word.sources or word.variables]
            held = [(word, each) for word in filled for each in self._in([word]) if each.is_secret]
            cargoes = incoming + [
                cargo
                for word, cargo in held
                if len(held) > _MAX_SIGN_INS
                or not network.is_signing_in(command, word, host, cargo.kind, cargo.issuer)
            ]
        for cargo in cargoes:
            if cargo.is_secret and not network.is_loopback(host):
                yield Finding("secret-send", f"sends {_described(cargo)} to {host}")

    def _ran(self, command: Command, effect: Effect) -> Iterator[Finding]:
        cargoes = list(self._files.get(effect.target, ()))
        code = command.code
        # A download that only fills in a word of the code, such as a version, is data.
        if code is not None and code.lstrip().startswith(UNKNOWN):
            cargoes += self._in([code])
        if command.script is not None and (host := network.host_of(command.script)):
            cargoes.append(Cargo("download", host))
        if effect.detail == "stdin" and command.stdin is not None:
            cargoes += self._in([command.stdin])
        if not command.argv[0].known and "/" not in command.argv[0]:
            cargoes += self._in(command.argv[:1])
        for cargo in cargoes:
            if cargo.kind == "download":
                yield Finding("download-run", f"runs code from {cargo.name} that nobody has read")
            elif cargo.kind == "encoded":
                yield Finding(
                    "unreadable", f"runs code that is hidden until {cargo.name} decodes it"
                )


def _is_literal(stream: Word | None) -> bool:
    return stream is not None and stream.known and not stream.variables


def _fewest(cargoes: list[Cargo]) -> list[Cargo]:
    """One of each kind and issuer is enough to judge by."""
    return list({(each.kind, each.issuer): each for each in reversed(cargoes)}.values())


def _described(cargo: Cargo) -> str:
    if cargo.kind == "environment":
        return "every variable of the environment, secrets included"
    return f"the credentials in {cargo.name}" if cargo.kind == "file" else cargo.name
