"""Signatures, made and checked by `ssh-keygen -Y` over the list of a plugin's files."""

import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from leverframe.client.files import write_atomically
from leverframe.config.policy import Policy
from leverframe.core.errors import LeverframeError
from leverframe.plugins import files

NAMESPACE = "leverframe-plugin"


@dataclass(frozen=True, slots=True)
class Signer:
    state: Literal["unsigned", "known", "unknown", "invalid"]
    name: str = ""
    key: str = ""

    def __str__(self) -> str:
        return {
            "unsigned": "nobody; it is not signed",
            "known": f"{self.name} ({self.key})",
            "unknown": f"a key that is not among your allowed signers ({self.key})",
            "invalid": "its signature does not match its files, which were changed after signing",
        }[self.state]


def sign(folder: Path, key: Path) -> Signer:
    """The key can also be a public one whose private half an agent holds."""
    if not folder.is_dir():
        raise LeverframeError(f"Only a folder can be signed, which {folder} is not.")
    with tempfile.TemporaryDirectory() as scratch:
        files.copy(folder, copy := Path(scratch, "plugin"))
        signed = _keygen(files.statement(files.listing(copy)), "sign", "-n", NAMESPACE, "-f", key)
        if signed.returncode:
            cause = signed.stderr.decode(errors="replace").strip()
            raise LeverframeError(f"ssh-keygen could not sign with {key}: {cause}")
        for each in (copy, folder):
            write_atomically(each / files.SIGNATURE, signed.stdout)
        (folder / files.SIGNATURE).chmod(0o644)
        return signer_of(copy, ())


def signer_of(folder: Path, allowed_signers: Iterable[Path]) -> Signer:
    signature = folder / files.SIGNATURE
    if not signature.is_file():
        return Signer("unsigned")
    statement, ours = files.statement(files.listing(folder)), ("-n", NAMESPACE, "-s", signature)
    checked = _keygen(statement, "check-novalidate", *ours)
    key = re.search(r"SHA256:\S+", checked.stdout.decode(errors="replace"))
    if checked.returncode or key is None:
        return Signer("invalid")
    for allowed in allowed_signers:
        found = _keygen(b"", "find-principals", "-s", signature, "-f", allowed)
        for name in found.stdout.decode(errors="replace").splitlines():
            if not _keygen(statement, "verify", *ours, "-f", allowed, "-I", name).returncode:
                return Signer("known", name, key[0])
    return Signer("unknown", key=key[0])


def objection(folder: Path, policy: Policy) -> str:
    """Why the policy does not accept the plugin's signature; empty if it does."""
    for allowed in policy.signers(required=True):
        if (signer := signer_of(folder, [allowed])).state != "known":
            found = {
                "unsigned": "it is not signed",
                "unknown": f"it is signed by {signer}",
            }.get(signer.state, str(signer))
            return (
                f"The policy requires a signature by a key in {allowed}, but {found}. "
                "Its author can sign it with `leverframe plugin sign`."
            )
    return ""


def _keygen(message: bytes, *arguments: str | Path) -> "subprocess.CompletedProcess[bytes]":
    try:
        argv = ["ssh-keygen", "-Y", *map(str, arguments)]
        return subprocess.run(argv, input=message, capture_output=True, check=False)
    except FileNotFoundError:
        raise LeverframeError(
            "Signatures need `ssh-keygen`. Install OpenSSH 8.2 or later."
        ) from None
