"""Function calls in inline code, whatever its language, and what the known ones do."""

import re
from typing import Literal, NamedTuple

MAX_VALUE = 64 << 10

Value = str | list[str]
Meaning = Literal[
    "delete", "delete-file", "open", "read", "write", "edit", "wipe", "move", "copy", "permit",
    "shell", "query", "evaluate", "network", "chdir", "print", "cloud",
]  # fmt: skip


class Call(NamedTuple):
    name: str
    """With what it is called on, as far as that is a plain name: `shutil.rmtree`."""
    arguments: list[Value]
    """What only running the code would tell is marked as `leverframe.shell` marks it."""
    folder: str = "."
    """Where a command that it starts runs."""


_TABLE: dict[Meaning, str] = {
    "delete": "rmtree rm rmSync rm_rf rm_r remove_dir remove_entry remove_tree removeSync rimraf "
    "rimrafSync emptyDirSync emptyDir Deno.remove rmdirSync fs.rmdir fs.remove"
    " promises.rmdir",
    "delete-file": "os.remove unlink unlinkSync File.delete rm_f",
    "open": "open openSync fopen",
    "read": "read_text read_bytes readFile readFileSync readTextFile createReadStream File.read "
    "IO.read File.readlines file_get_contents readfile dotenv_values Bun.file",
    "write": "write_text write_bytes writeFile writeFileSync writeTextFile createWriteStream "
    "File.write file_put_contents Bun.write",
    "edit": "appendFile appendFileSync",
    "wipe": "os.truncate truncateSync",
    "move": "shutil.move os.rename os.replace Path.rename renameSync File.rename FileUtils.mv",
    "copy": "shutil.copy copy2 copyfile copytree copyFile copyFileSync cpSync FileUtils.cp",
    "permit": "chmod chmodSync",
    "shell": "system popen Popen subprocess.run subprocess.call check_call check_output getoutput "
    "getstatusoutput execvp execSync execFile execFileSync spawn spawnSync child_process.exec "
    "cp.exec shell_exec passthru",
    "query": "execute executescript exec_driver_sql query raw sql $executeRawUnsafe db.exec db.run",
    "evaluate": "eval exec",
    "network": "urlopen fetch requests.get requests.post requests.put httpx.get httpx.post "
    "axios.get axios.post https.get https.request http.request sendall",
    "cloud": "delete_bucket delete_objects terminate_instances delete_db_instance delete_table "
    "delete_db_cluster delete_stack delete_volume delete_namespace",
    "chdir": "chdir",
    "print": "print pprint console.log console.error puts stdout.write print_r var_dump",
}
_MEANINGS = {name: meaning for meaning, spaced in _TABLE.items() for name in spaced.split()}
MENTION = re.compile(
    "|".join(re.escape(name.rpartition(".")[2]) for name in _MEANINGS) + "|drop|flush|delete|`"
)


def meaning_of(name: str) -> Meaning | None:
    parts = name.rsplit(".", 2)
    meaning = _MEANINGS.get(".".join(parts[-2:])) or _MEANINGS.get(parts[-1])
    # As methods, `eval` and `exec` belong to models and regular expressions.
    return None if meaning == "evaluate" and len(parts) > 1 else meaning
