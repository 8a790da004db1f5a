"""Whether a plugin may be installed. The review says so first, and the kernel checks again."""

from pathlib import Path

from leverframe import sandbox
from leverframe.config.policy import Policy
from leverframe.plugins import signature
from leverframe.plugins.installation import Installation
from leverframe.plugins.manifest import Manifest
from leverframe.plugins.risk import assess


def objections(installation: Installation, folder: Path, policy: Policy) -> list[str]:
    manifest = installation.approved()
    found = bars(manifest, folder, policy)
    # Every save would break the signature of a folder that its author is working on.
    if not (found or installation.linked):
        signer = signature.signer_of(folder, ())
        if signer.state == "invalid":
            found.append(f"It was tampered with: {signer}. Get a fresh copy, or sign it again.")
    for phase in dict.fromkeys(hook.phase.name for hook in manifest.declared_hooks()):
        if ban := policy.phase_ban(phase):
            found.append(f"{ban} Untick it, or add `--without {phase}`.")
    if not manifest.hooks:
        found.append("It has no hook left that Leverframe can run.")
    return found


def bars(manifest: Manifest, folder: Path, policy: Policy) -> list[str]:
    """Why the policy lets none of an installed plugin run."""
    risk, _ = assess(manifest, confined=not sandbox.why_unenforced())
    found = [*policy.objections(manifest.name, risk), signature.objection(folder, policy)]
    return [each for each in found if each]
