"""Containers and clusters. Images, containers and pods can be made again; volumes cannot."""

from collections.abc import Iterator

from leverframe.shell import Command

from ..effects import Effect, destroys
from .phrases import Row

_VOLUMES = "deletes volumes, with the data in them"
_REPLACEABLE = "pod|pods|po|pod/*|pods/*|job|jobs|job/*"

ROWS = (
    Row("docker podman nerdctl", "container", _VOLUMES,
        "volume rm|remove|prune", "system prune --volumes", "system reset", "machine rm|reset",
        "compose down|rm -v|--volumes", "rm -v|--volumes", "container rm -v|--volumes"),
    Row("docker-compose podman-compose", "container", _VOLUMES, "down|rm -v|--volumes"),
    Row("docker", "container", "removes running services",
        "stack rm|down", "service rm", "swarm leave -f|--force"),
    Row("kubectl oc k microk8s k3s", "container", "deletes resources from a cluster",
        f"delete !{_REPLACEABLE}", "delete --all|-A|--all-namespaces",
        "kubectl delete", "delete ns|namespace|namespaces|pvc|pv|statefulset|sts|crd",
        "delete-project", "drain", "replace --force", "apply --prune"),
    Row("helm", "container", "removes a release, with its volumes", "uninstall|delete|del|un"),
    Row("helmfile skaffold flux", "container", "removes releases", "destroy|delete|uninstall"),
    Row("argocd", "container", "deletes what an application runs", "app|appset|proj delete"),
    Row("kind minikube k3d colima limactl multipass lxc incus", "container",
        "deletes a cluster or a machine, with its volumes", "delete", "cluster delete"),
    Row("kubeadm talosctl", "container", "wipes a cluster's node", "reset"),
    Row("nomad", "container", "deletes jobs or volumes", "... stop -purge", "volume delete"),
)  # fmt: skip


def _remove_all(command: Command) -> Iterator[Effect]:
    """`docker rm -f $(docker ps -aq)` also takes other projects' containers, and their data."""
    if "rm" not in command.arguments[:2] or {"-f", "--force"}.isdisjoint(command.arguments):
        return
    for word in command.arguments:
        for source in word.sources:
            is_filtered = any(each.startswith(("-f", "--filter")) for each in source.arguments)
            if source.program == command.program and not is_filtered:
                yield destroys("container", "removes every container on this machine")
                return


HANDLERS = {"docker podman": _remove_all}
