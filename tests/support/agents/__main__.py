"""Runs one agent for each line of its input, in a fork, so that a framework is imported once."""

import functools
import importlib
import json
import os
import signal
import sys
import traceback
import urllib.request

from leverframe import agents
from tests.support.agents import bash


def ask(url, request):
    with urllib.request.urlopen(url, json.dumps(request).encode()) as response:
        return json.load(response)


def play(module, job):
    os.environ.clear()
    os.environ.update(job["env"])
    os.chdir(job["cwd"])
    signal.alarm(120)
    supervisor = agents.attach()
    if not job["url"]:
        return ""
    return module.Built(supervisor, functools.partial(ask, job["url"]), [bash]).run("go")


for line in sys.stdin:
    job = json.loads(line)
    module = importlib.import_module(f"tests.support.agents.{job['module']}")
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    for descriptor, path in enumerate(job["streams"], 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    try:
        print(play(module, job), flush=True)
        os._exit(0)
    except BaseException:  # noqa: BLE001 - a fork must not return to the loop
        traceback.print_exc()
        os._exit(1)
