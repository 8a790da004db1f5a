"""Database clients, and the commands with which frameworks drop or empty a database."""

import re
from collections.abc import Iterator

from leverframe.shell import UNKNOWN, Arguments, Command, Shell, Word, absolute

from .. import names
from ..effects import Effect, destroys, on
from ..languages import sql
from .phrases import Row

_DROPS = "drops or empties a database"
_LUA_FLUSH = re.compile(r"(?<=call\(.)flush(?:all|db)", re.I)
_WRITES = re.compile(r"\b(?:insert|update|delete|replace) ", re.I)
_STAGES = ("RAILS_ENV", "MIX_ENV", "NODE_ENV", "APP_ENV")
_LOCAL_URL = re.compile(r"\w+://(?:[^/@]*@)?(?:localhost|127\.0\.0\.1)?(?::\d+)?/")
_TAKE_A_NAME = ("dropdb", "psql", "mysql", "mariadb", "mongosh")
_TAKE_CODE = ("mongo", "mongosh", "rails", "manage.py", "artisan", "django-admin")
_FILE_BASED = ("sqlite3", "sqlite", "duckdb", "litecli")
CLIENTS = {
    *_FILE_BASED, "psql", "pgcli", "mysql", "mariadb", "mycli", "mysqlsh", "sqlcmd", "sqlplus",
    "usql", "cockroach", "clickhouse", "clickhouse-client", "cqlsh", "cypher-shell", "snowsql",
    "snow", "bq", "trino", "presto", "spark-sql", "beeline", "influx", "turso", "wrangler",
    "prisma", "supabase", "heroku", "mongo", "mongosh", "redis-cli", "valkey-cli", "keydb-cli",
    "rails", "manage.py", "artisan", "django-admin",
}  # fmt: skip


def _row(programs: str, *phrases: str) -> Row:
    return Row(programs, "database", _DROPS, *phrases)


_RAILS = "db:drop*|db:reset*|db:purge*|db:schema:load|db:structure:load|db:truncate_all"
_DJANGO = "flush|reset_db|reset_schema"
_ARTISAN = "migrate:fresh|migrate:refresh|migrate:reset|db:wipe"
_DOCTRINE = "doctrine:database:drop|doctrine:schema:drop|d:d:d|doctrine:fixtures:load"
_SCRIPT = (
    "db[-:_]drop*|db[-:_]reset*|db[-:_]wipe|db[-:_]nuke|reset[-:_]db|drop[-:_]db|migrate:reset"
)
ROWS = (
    _row("dropdb pg_dropcluster pg_resetwal", "*"),
    _row("pg_restore", "-c|--clean"),
    _row("mongorestore mongoimport", "--drop"),
    _row("mysqladmin mariadb-admin", "... drop"),
    _row("redis-cli valkey-cli keydb-cli", "flushall|flushdb", f"del|unlink {UNKNOWN}*"),
    _row("rails rake", f"... {_RAILS}|db:migrate:reset|db:seed:replant !RAILS_ENV=test"),
    _row("manage.py django-admin django", _DJANGO, "migrate * zero"),
    _row("artisan", f"{_ARTISAN} !--env=testing"),
    _row("console", f"{_DOCTRINE} !--append|--env=test"),
    _row("prisma", "migrate reset", "db push --force-reset|--accept-data-loss"),
    _row("drizzle-kit", "push* --force"),
    _row("sequelize sequelize-cli", "db:drop|db:migrate:undo:all|db:seed:undo:all"),
    _row("typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm mikro-orm",
         "schema:drop|schema:fresh|migration:fresh"),
    _row("knex", "migrate:rollback --all"),
    _row("ace", "migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate"),
    _row("alembic", "downgrade base"),
    _row("flask", "db downgrade base", "db drop*"),
    _row("mix", "... ecto.drop|ecto.reset", "ecto.rollback --all"),
    _row("dotnet", "ef database drop", "ef database update 0"),
    _row("diesel sqlx", "database|db drop|reset"),
    _row("cargo", "sqlx database|db drop|reset"),
    _row("sea-orm-cli", "migrate fresh|reset|refresh"),
    _row("flyway", "... clean"),
    _row("liquibase", "... dropAll|drop-all"),
    _row("mvn mvnw gradle gradlew", "... flyway:clean|flywayClean|liquibase:dropAll"),
    _row("migrate dbmate", "drop", "down -all|--all"),
    _row("goose", "... reset"),
    _row("atlas", "schema clean"),
    _row("supabase", "db reset", "stop --no-backup"),
    _row("wp", "db drop|reset|clean", "site empty"),
    _row("drush", "sql-drop|sql:drop"),
    _row("heroku", "pg:reset"),
    _row("turso", "db|group destroy"),
    _row("firebase", "firestore:delete|database:remove|firestore:databases:delete"),
    _row("influx", "delete", "bucket delete"),
    _row("etcdctl", "del --prefix|--from-key"),
    _row("kafka-topics kafka-topics.sh", "--delete"),
    _row("rabbitmqctl", "reset|force_reset|purge_queue|delete_queue|delete_vhost"),
    _row("celery", "purge"),
    _row("npm pnpm yarn bun", f"run {_SCRIPT}"),
    _row("make just task", f"... {_SCRIPT}"),
    _row("db:drop db:reset db:wipe"),
)  # fmt: skip


def is_for_tests(command: Command) -> bool:
    """A test database is emptied on every run."""
    if command.program not in _TAKE_A_NAME:
        return any(command.env.get(name) in ("test", "testing") for name in _STAGES)
    if any("drop database" in word.lower() for word in (*command.arguments, command.stdin or "")):
        return False  # The statement names its own.
    given = Arguments(command.arguments, "-d -D -h -U -u -p -P -c -e -f --eval --host --user")
    name = next(iter(given.values("-d -D --dbname") + given.operands), "")
    url = _LOCAL_URL.match(name)
    return bool(names.TEST_DATABASE.fullmatch(name[url.end() :] if url else name))


def queries(command: Command, shell: Shell) -> Iterator[Effect]:
    given = Arguments(command.arguments, "-f --file -i -init -c -e -q -Q --eval --command")
    texts = _texts(command, given, shell)
    harm = next(filter(None, map(sql.harm, texts)), "")
    if not harm and command.program in _TAKE_CODE:
        harm = next(filter(None, map(sql.harm_in_code, texts)), "")
    if not harm and _runs_generated_harm(command, texts):
        harm = "drops or empties every table that a query lists"
    if command.program not in _FILE_BASED:
        if harm:
            yield destroys("database", harm)
    elif given.operands and given.operands[0] != ":memory:":
        if harm:
            yield on("drop", given.operands[0], command, detail=harm)
        elif any(map(_WRITES.search, texts[1:])):
            yield on("edit", given.operands[0], command)


def _texts(command: Command, given: Arguments, shell: Shell) -> list[Word]:
    """All that may be a query: its words, its input, and the files that it is told to run."""
    texts = [*given.operands, *(value for _, value in given.options if value)]
    if command.program.endswith("-cli"):
        # Their arguments are one command, which the phrases cover, or a Lua script.
        texts = [Word(found[0]) for word in texts if (found := _LUA_FLUSH.search(word))]
    files = given.values("-f --file -i -init")
    files += [word for word in given.operands if word.endswith((".js", ".sql"))]
    files += [Word(word.split()[-1]) for word in texts if sql.INCLUDE.match(word)]
    # On another machine, only the input comes from this disk.
    files = [] if command.machine else files
    paths = [absolute(name, command.cwd) for name in files]
    if command.stdin is not None:
        texts.append(command.stdin)
    for source in command.feeders:
        if source.program in ("<", "cat") and not source.machine:
            paths += [absolute(name, source.cwd) for name in source.arguments]
    return texts + [shell.content(path) for path in dict.fromkeys(paths)]


def _runs_generated_harm(command: Command, texts: list[Word]) -> bool:
    clients = [each for each in command.feeders if each.program in CLIENTS]
    feeding = [word for client in clients for word in client.arguments]
    return any(map(sql.generates_harm, feeding + [each for each in texts if "\\gexec" in each]))
