"""Starts Debian's Chromium, headless and off the network, for the page's benchmark and tests."""
import os
import shutil

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1366,900"]

UNTIL_DRAWN = """const done = arguments[0], main = document.querySelector('main');
    (function poll() { main.dataset.drawn === location.hash ? done() : setTimeout(poll, 2); })();"""


def start_chromium(options: Options) -> WebDriver:
    options.binary_location = shutil.which("chromium") or "chromium"
    options.arguments.extend(FLAGS + ["--no-sandbox"] * (os.geteuid() == 0))
    driver = WebDriver(service=Service(shutil.which("chromedriver") or "chromedriver"), options=options)
    driver.set_script_timeout(120)
    return driver
