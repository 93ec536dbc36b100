"""Chromium, and Affetto's servers as real processes. For tests, and for the scripts that time and picture the pages."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "mute-audio", "window-size=1280,900"):
            options.add_argument(f"--{flag}")
        options.accept_insecure_certs = True  # the tests' nginx signs its own
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        super().__init__(options, webdriver.ChromeService(shutil.which("chromedriver")))

    def find(self, selector):
        return self.find_element("css selector", selector)

    def wait(self, condition):
        WebDriverWait(self, 60, 0.02).until(lambda _: condition())

    def act(self):
        return webdriver.ActionChains(self, duration=0)

    def press(self, *keys):
        self.act().send_keys(*keys).perform()

    def emulate(self, width, height, scale=1, mobile=False):
        screen = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": mobile}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def fits_a_phone(self):
        self.emulate(320, 640, mobile=True)
        return self.execute_script("return document.documentElement.scrollWidth") <= 320


@contextmanager
def running(folder, *arguments):
    """Run a command that serves a page, in `folder`. Yields its process and the page's address."""
    with subprocess.Popen(
        [sys.executable, "-m", "affetto", *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
    ) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.kill()
