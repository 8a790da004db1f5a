import asyncio
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from leverframe import agents, ask, deny
from leverframe.agents import Call, LeverframeError
from tests.support.keys import github_token
from tests.support.plugins import write_plugin

WIPE = Call("bash", {"command": "rm -rf ~"})
LOOK = Call("bash", {"command": "ls"})


def refusal(supervisor, call=LOOK):
    with supervisor.session() as session:
        return session.before_tool(call).refusal


def test_the_defaults_are_on_unless_told_otherwise_and_nothing_is_written(supervisor, user_home):
    assert "shell-gate" in refusal(supervisor, WIPE)
    with agents.in_process(defaults=False) as bare:
        assert refusal(bare, WIPE) == ""
    with agents.in_process(defaults=False, plugins=["shell-gate"]) as chosen:
        assert "shell-gate" in refusal(chosen, WIPE)
    assert [path.name for path in user_home.iterdir()] == ["bin"]


def test_a_folder_is_loaded_and_settings_turn_a_plugin_on(tmp_path):
    hooks = [{"name": "run", "phase": "prompt.submit", "effect": "gate"}]
    folder = write_plugin(tmp_path / "mine", hooks, "def run(e, ctx): return deny('Mine.')")
    settings = {"keeper": {"constraints": ["Never push."]}}
    with agents.in_process(plugins=[folder], settings=settings) as kernel, kernel.session() as s:
        assert "Never push." in s.before_model("m").note
        with pytest.raises(agents.RefusedError, match="Mine"):
            s.prompt("Hello")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"plugins": ["shel-gate"]}, "Did you mean `shell-gate`"),
        ({"plugins": ["./absent"]}, "absent/plugin.toml: No such file"),
        ({"plugins": ["./broken"]}, "broken failed to load: ZeroDivisionError"),
        ({"settings": {"secret": {}}}, "Did you mean `secrets`"),
        ({"settings": {"secrets": {"allow": 5}}}, "plugins.secrets.allow"),
        ({"kinds": {"ssh": "shel"}}, "no tool kind `shel`"),
    ],
)
def test_a_mistake_in_the_set_up_raises(arguments, problem, user_home):
    write_plugin(
        user_home / "broken", [{"name": "a", "phase": "setup", "effect": "observe"}], "1/0"
    )
    with pytest.raises(LeverframeError, match=problem):
        agents.in_process(**arguments)


def test_the_admin_policy_holds(home):
    home.prepare()
    lock = '[[locks]]\nplugin = "shell-gate"\nmode = "on"\n'
    home.config.with_name("policy.toml").write_text(lock)
    with agents.in_process(defaults=False) as supervisor:
        assert "shell-gate" in refusal(supervisor, WIPE)


def test_function_hooks_run_by_priority_and_for_their_tools(supervisor):
    ran = []

    @supervisor.hook("tool.call.before")
    def last(call, ctx):
        ran.append("last")

    @supervisor.hook(["tool.call.before"], priority=5, tools=["shell"])
    async def first(call, ctx):
        ran.append("first")

    supervisor.hook("tool.call.before", tools="read")(lambda call, ctx: deny("No."))

    assert (refusal(supervisor), ran) == ("", ["first", "last"])


@pytest.mark.parametrize("mandatory", [True, False])
def test_a_gate_that_hangs_refuses(supervisor, mandatory):
    @supervisor.hook("tool.call.before", mandatory=mandatory, timeout_ms=5)
    async def hang(call, ctx):
        await asyncio.Event().wait()

    assert "app/hang" in refusal(supervisor)
    assert supervisor.records()[1]["verdict"] == ("deny" if mandatory else "ask")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [(["tool.call"], "tool.call.before"), (["session.end"], "does not fit"), ([print], "Name the")],
)
def test_a_mistake_in_a_hook_raises_where_it_is_declared(supervisor, arguments, problem):
    with pytest.raises(LeverframeError, match=problem):
        supervisor.hook(*arguments)(lambda event, ctx: None)


async def agree(request):
    return (request.subject, request.reason, request.risk) == ("ls", "Sure?", "medium")


@pytest.mark.parametrize(
    ("on_ask", "allowed"),
    [
        (None, False),
        (lambda request: True, True),
        (agree, True),
        (lambda request: "n", False),
        (lambda request: 1 / 0, False),
    ],
)
def test_only_a_plain_yes_allows_an_ask(on_ask, allowed):
    with agents.in_process(on_ask=on_ask) as supervisor:
        supervisor.hook("tool.call.before")(lambda call, ctx: ask("Sure?"))

        assert (refusal(supervisor) == "") == allowed


def test_records_are_masked_and_bounded():
    token = github_token()
    with agents.in_process(keep_mb=0.2) as supervisor, supervisor.session() as session:
        for index in range(400):
            session.prompt(f"{index} {token} {'word ' * 300}")
        records = supervisor.records()

    assert 1 < len(records) < 150
    assert "'399 " in str(records[-3:])
    assert token not in str(records)


def test_threads_share_a_supervisor_and_a_session(supervisor):
    together = threading.Barrier(8, timeout=30)

    def meet(index):
        together.wait()
        return index

    def work(index):
        return session.run_tools([Call("meet", {"index": index})], [meet])[0].value

    with supervisor.session() as session, ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(8))) == list(range(8))


def test_a_closed_kernel_refuses(supervisor):
    supervisor.close()

    assert "was closed" in refusal(supervisor)


@pytest.mark.parametrize("pure", [False, True])
def test_a_hook_that_fails_is_logged_without_secrets(supervisor, caplog, pure):
    token = github_token()

    @supervisor.hook("tool.call.before", "contribute", pure=pure)
    def advise(call, ctx):
        raise KeyError(token)

    assert refusal(supervisor) == ""
    assert "The hook app/advise failed: KeyError" in caplog.text
    assert token not in caplog.text


def test_closing_ends_every_thread_that_it_started():
    def use():
        with agents.in_process(on_ask=lambda request: True) as supervisor:
            supervisor.hook("tool.call.before")(lambda call, ctx: ask("Sure?"))
            assert refusal(supervisor) == ""

    use()  # The kernels of one process share a few.
    before = set(threading.enumerate())
    use()

    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_is_told_to_open_its_own_kernel_and_can(supervisor):
    def child():
        assert "in each process" in refusal(supervisor)
        with agents.in_process() as own:
            assert "shell-gate" in refusal(own, WIPE)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(30)
    process.kill()

    assert process.exitcode == 0


async def test_an_async_on_ask_runs_on_the_loop_that_waits_for_it():
    loop, questions = asyncio.get_running_loop(), asyncio.Queue()

    async def on_ask(request):
        questions.put_nowait(answer := loop.create_future())
        return await answer

    with agents.in_process(on_ask=on_ask) as supervisor:
        supervisor.hook("tool.call.before")(lambda call, ctx: ask("Sure?"))
        async with supervisor.async_session() as session:
            checking = asyncio.create_task(session.before_tool(LOOK))
            (await questions.get()).set_result(True)

            assert (await checking).refusal == ""


async def test_closing_refuses_the_calls_that_are_held():
    asked = threading.Semaphore(0)

    async def on_ask(request):
        asked.release()
        await asyncio.Event().wait()

    with agents.in_process(on_ask=on_ask) as supervisor:
        supervisor.hook("tool.call.before")(lambda call, ctx: ask("Sure?"))
        held = asyncio.gather(
            supervisor.async_session().before_tool(LOOK),
            asyncio.to_thread(supervisor.session().before_tool, LOOK),
        )
        for _ in range(2):
            await asyncio.to_thread(asked.acquire)

    assert ["was closed" in check.refusal for check in await held] == [True, True]
