"""Programs that run another command or a piece of code, and where in their words it is."""

from typing import Literal, NamedTuple


class Wrapper(NamedTuple):
    valued: str = ""
    """Its options that take a value."""
    skips: int = 0
    """How many operands come before the command."""
    folder: str = ""
    """The options that set the working folder."""
    text: str = ""
    """The options whose value is shell text."""
    joins: bool = False
    """The command's words are joined and given to a shell."""
    each: bool = False
    """Each operand is shell text."""
    reads_script: bool = False
    """Given no command, it runs its input in a shell."""
    rest: str = ""
    """The options that the command follows."""
    dashes: bool = False
    """If there is a `--`, the command follows it."""
    machine: Literal["", "existing", "fresh"] = ""
    """The first operand names another host or a container."""
    inert: str = ""
    """The options with which it runs nothing."""
    own: tuple[str, ...] = ()
    """Its own subcommands that share a name with a program."""
    sets: str = ""
    """A variable that it gives the command."""


class Interpreter(NamedTuple):
    language: str
    code: str
    """The options whose value is code."""
    valued: str = ""
    inert: str = ""


_DOCKER = (
    "-H --host --context -f --file -p --project-name --profile --project-directory --env-file "
    "-e --env -u --user -w --workdir -v --volume --mount --name --network --net --publish -l "
    "--label --entrypoint --platform -m --memory --cpus -h --hostname --add-host --restart --gpus "
    "--cap-add --cap-drop --device --security-opt --tmpfs --pull --index --volumes-from --pid"
)
_KUBECTL = "-n --namespace -c --container --context --kubeconfig --image --env --restart"
_NODE = "-p --package -w --workspace -F --filter -C --dir --cwd --prefix"
_UV = "--with --from -p --python --project --directory --package --extra --group --env-file --spec"
_PAAS = "-a --app -r --remote -e --environment -s --service"

_TABLE = {
    "sudo, doas, pkexec, run0": Wrapper(
        "-u --user -g --group -p -C -h -D --chdir", folder="-D --chdir", inert="-l -e",
        reads_script=True,
    ),
    "su, runuser": Wrapper("-s -u -g", skips=1, text="-c --command", dashes=True,
                           reads_script=True),
    "env": Wrapper("-u --unset -C --chdir", folder="-C --chdir", text="-S --split-string"),
    "command": Wrapper(inert="-v -V"),
    "builtin, nohup, setsid, unbuffer, busybox, chronic, noglob, nocorrect, fakeroot": Wrapper(),
    "torsocks, proxychains, cross-env, corepack, winpty, firejail, unshare, valgrind": Wrapper(),
    "exec": Wrapper("-a"),
    "time": Wrapper("-f -o --format --output"),
    "timeout": Wrapper("-s --signal -k --kill-after", skips=1),
    "nice, ionice": Wrapper("-n -c --adjustment"),
    "caffeinate": Wrapper("-t -w"),
    "stdbuf": Wrapper("-i -o -e"),
    "taskset, chrt, gosu, su-exec, chroot, faketime, direnv exec": Wrapper(skips=1),
    "flock": Wrapper("-w -E --timeout", skips=1, text="-c --command"),
    "strace, ltrace, xvfb-run, systemd-run, sshpass, nsenter": Wrapper("-e -o -p -s -u -t --unit"),
    "script": Wrapper(skips=1, text="-c --command"),
    "watch": Wrapper("-n --interval", joins=True),
    "npx, bunx, pnpx, npm exec, npm x, pnpm exec, pnpm dlx, yarn exec, yarn dlx, bun x": Wrapper(
        _NODE, text="-c --call"
    ),
    "pnpm, yarn, pnpm run, yarn run, bun run": Wrapper(
        _NODE, folder="-C --dir --cwd",
        own=("rm", "install", "unlink", "ln", "patch", "env", "set", "init", "config", "unpublish"),
    ),
    "yarn workspace": Wrapper(skips=1),
    "uv run, uvx, uv tool run, pipx run": Wrapper(_UV, folder="--directory"),
    "poetry run, pipenv run, pdm run, hatch run, rye run, pixi run": Wrapper("-C -e"),
    "conda run, mamba run, micromamba run": Wrapper("-n --name -p --prefix"),
    "bundle exec, rbenv exec, pyenv exec, asdf exec, composer exec, spring, sail": Wrapper(),
    "mise exec, mise x, devbox run, op run, doppler run, infisical run": Wrapper(dashes=True),
    "dotenv, dotenv run, dotenv-cli, dotenvx run, env-cmd": Wrapper(
        "-e -f -c -v", dashes=True, own=("list", "get", "set")
    ),
    "aws-vault exec, chamber exec": Wrapper(skips=1, dashes=True),
    "railway run": Wrapper(_PAAS),
    "nix develop, nix shell": Wrapper(rest="-c --command"),
    "wsl, distrobox enter, toolbox run": Wrapper(
        "-d -u -c --distribution --user", dashes=True, inert="--unregister"
    ),
    "at, batch": Wrapper("-q -t", skips=99, reads_script=True),
    "concurrently": Wrapper("-n --names -c --prefix-colors -p -s", each=True),
    "ansible": Wrapper("-m -i -u -e -l", skips=1, text="-a --args", machine="existing"),
    "nix-shell": Wrapper("-p", skips=99, text="--run --command"),
    "tmux new, tmux new-session, tmux new-window, tmux split-window, tmux run-shell": Wrapper(
        "-s -n -t -c -L -S -x -y", folder="-c", joins=True
    ),
    "tmux send-keys, tmux send": Wrapper("-t -L -S", joins=True),
    "screen": Wrapper("-S -c"),
    "git submodule foreach": Wrapper("-C", joins=True, sets="sm_path"),
    "git bisect run": Wrapper("-C"),
    "git rebase": Wrapper("-C --onto", skips=99, text="-x --exec"),
    "ssh": Wrapper(
        "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w",
        skips=1, joins=True, reads_script=True, machine="existing",
    ),
    "docker exec, docker container exec, docker compose exec, docker-compose exec, podman exec, "
    "podman compose exec, podman-compose exec, nerdctl exec, docker compose run, "
    "docker-compose run": Wrapper(_DOCKER, skips=1, folder="-w --workdir", machine="existing"),
    "docker run, docker container run, podman run, nerdctl run": Wrapper(
        _DOCKER, skips=1, folder="-w --workdir", machine="fresh"
    ),
    "kubectl exec, oc exec, oc rsh, lxc exec, incus exec, multipass exec": Wrapper(
        _KUBECTL, skips=1, dashes=True, machine="existing"
    ),
    "kubectl run": Wrapper(_KUBECTL, skips=1, dashes=True, machine="fresh"),
    "heroku run": Wrapper(_PAAS, joins=True, machine="existing"),
    "vagrant ssh, fly ssh console, flyctl ssh console, gcloud compute ssh": Wrapper(
        _PAAS, skips=99, text="-c -C --command", machine="existing"
    ),
}  # fmt: skip
WRAPPERS = {
    tuple(phrase.split()): wrapper
    for phrases, wrapper in _TABLE.items()
    for phrase in phrases.split(",")
}

_SHELL = Interpreter("shell", "", "-o -O --rcfile --init-file", inert="-n --version")
_PYTHON = Interpreter("python", "-c", "-W -X -m")
_POWERSHELL = Interpreter("powershell", "-c -Command", "-ExecutionPolicy")
_JAVASCRIPT = Interpreter(
    "javascript", "-e --eval -p --print", "-r --require --import --loader", inert="-c --check"
)
INTERPRETERS = {
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "source", "."), _SHELL),
    **dict.fromkeys(("python", "pypy", "ipython"), _PYTHON),
    **dict.fromkeys(("node", "nodejs", "bun", "deno", "tsx", "ts-node"), _JAVASCRIPT),
    **dict.fromkeys(("pwsh", "powershell"), _POWERSHELL),
    "ruby": Interpreter("ruby", "-e", "-r -I", inert="-c"),
    "perl": Interpreter("perl", "-e -E", "-I -M", inert="-c"),
    "php": Interpreter("php", "-r", "-d -c -S", inert="-l"),
}
