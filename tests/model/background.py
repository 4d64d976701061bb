"""A fit on a thread of its own."""

import threading
import time

from capstan_ctypes import CapstanError
from model_api import Monitor

PATIENCE = 60  # seconds, so that a hang fails instead


class BackgroundFit:
    """By default it goes on until it is stopped. Leaving the block cancels it."""

    def __init__(self, optimizer, x, y, **options):
        self.monitor, self._status = Monitor(), "OK"
        options = {"epochs": 10**9, "monitor": self.monitor} | options
        self._thread = threading.Thread(target=self._fit, args=(optimizer, x, y, options))
        self._thread.daemon = True

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_exception):
        self.monitor.cancel()
        self.status()
        self.monitor.free()

    def wait_for_steps(self, steps):
        deadline = time.monotonic() + PATIENCE
        while (progress := self.monitor.poll()).steps < steps:
            assert self._status == "OK"
            assert time.monotonic() < deadline
            time.sleep(1e-4)
        return progress

    def is_alive(self):
        return self._thread.is_alive()

    def status(self):
        """Waits for the fit to return."""
        self._thread.join(PATIENCE)
        assert not self._thread.is_alive()
        return self._status

    def _fit(self, optimizer, x, y, options):
        try:
            optimizer.fit(x, y, **options)
        except CapstanError as error:
            self._status = error.status
