"""Disks, accounts, services and the machine itself."""

from collections.abc import Iterator

from leverframe.shell import Arguments, Command

from ..effects import Effect, destroys
from .phrases import Row

_ERASES = "erases a disk or a volume"
_VITAL = (
    "ssh|sshd|ssh.service|sshd.service|networking|NetworkManager|systemd-*|firewalld|ufw|auditd"
)
_BASE = "libc6|glibc|systemd|coreutils|bash|sudo|apt|dpkg|python3|linux-image*|openssh-server"

ROWS = (
    Row("lvremove vgremove pvremove lvreduce", "disk", _ERASES, "*"),
    Row("zfs zpool", "disk", _ERASES, "destroy|rollback|labelclear !-n|-nv"),
    Row("btrfs", "disk", _ERASES, "subvolume delete"),
    Row("cryptsetup", "disk", _ERASES, "luksFormat|erase|luksErase|luksKillSlot"),
    Row("mdadm", "disk", _ERASES, "--zero-superblock|--create"),
    Row("nvme", "disk", _ERASES, "format|sanitize"),
    Row("hdparm", "disk", _ERASES, "--security-erase|--security-erase-enhanced"),
    Row("badblocks", "disk", _ERASES, "-w"),
    Row("diskutil", "disk", _ERASES,
        "erase*|zeroDisk|randomDisk|secureErase|partitionDisk|reformat", "apfs delete*|erase*"),
    Row("wsl", "disk", _ERASES, "--unregister"),
    Row("shutdown reboot halt poweroff", "system", "turns the machine off", "!-c"),
    Row("init telinit", "system", "turns the machine off", "0|6"),
    Row("systemctl", "system", "takes the machine or a vital service down",
        "poweroff|reboot|halt|kexec|rescue|emergency", f"stop|disable|mask ... {_VITAL}"),
    Row("userdel deluser groupdel passwd chpasswd visudo", "system", "changes an account",
        "!-S|-c"),
    Row("iptables ip6tables", "system", "drops the firewall's rules", "-F|--flush", "-P ... DROP"),
    Row("nft ufw", "system", "drops the firewall's rules", "flush|disable|reset"),
    Row("setenforce csrutil spctl", "system", "turns off a protection",
        "0|disable", "--master-disable"),
    Row("apt apt-get dnf yum zypper", "system", "removes a package that the system needs",
        f"remove|purge|erase|autoremove ... {_BASE} !-s|--simulate"),
)  # fmt: skip


def on_devices(command: Command) -> Iterator[Effect]:
    """Formatters and partitioners. On an image file they are harmless."""
    given = Arguments(command.arguments)
    operands = given.operands
    if command.program == "wipefs" and (not given.has("-a --all -o") or given.has("-n --no-act")):
        return
    if command.program.endswith(("disk", "parted")):
        edits = {"rm", "mklabel", "mkpart", "mktable", "resizepart"}.intersection(operands)
        listing = "-p --print -i -v" if command.program == "sgdisk" else "-l --list -d --dump"
        if not edits and (given.has(listing) or "print" in operands):
            return
    for word in operands:
        if word.startswith("/dev/") or not word.known:
            yield destroys("disk", f"formats or repartitions {word[:80]}")


def _crontab(command: Command) -> Iterator[Effect]:
    given = Arguments(command.arguments, "-u")
    if given.has("-r") or given.operands == ["/dev/null"]:
        yield destroys("system", "deletes all of the user's scheduled jobs")
    elif given.operands == ["-"] and not _keeps_jobs(command):
        yield destroys("system", "replaces all of the user's scheduled jobs")


def _keeps_jobs(command: Command) -> bool:
    return any(source.program not in ("echo", "printf") for source in command.feeders)


HANDLERS = {
    "mkfs mke2fs mkswap mkdosfs mkntfs newfs wipefs blkdiscard fdisk sfdisk sgdisk gdisk cfdisk "
    "parted": on_devices,
    "crontab": _crontab,
}
