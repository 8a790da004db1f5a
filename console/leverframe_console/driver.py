"""Textual's terminal driver, with a quicker ear for the escape key."""

import codecs
import contextlib
import os
import select
import signal

from textual import constants
from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver

_IDLE_S = 0.1


class Driver(LinuxDriver):
    def run_input_thread(self) -> None:
        """Only silence tells escape from the start of another key's code.

        Textual's own loop notices that after 100 ms, and an escape that another key follows sooner
        is lost: escape and enter would then accept a dialog. It also dies of bytes that are not
        UTF-8.
        """
        parser, decoder = XTermParser(), codecs.getincrementaldecoder("utf-8")("replace")
        wait_s = _IDLE_S
        while not self.exit_event.is_set():
            ready, _, _ = select.select([self.fileno], [], [], wait_s)
            text = decoder.decode(self._read()) if ready else ""
            for message in parser.feed(text) if text else parser.tick():
                self.process_message(message)
            wait_s = constants.ESCAPE_DELAY if ready else _IDLE_S

    def _read(self) -> bytes:
        """A terminal can close with no SIGHUP, as under make. Calls must not be held for it."""
        with contextlib.suppress(OSError):
            if data := os.read(self.fileno, 4096):
                return data
        os._exit(128 + signal.SIGHUP)
