"""Debian's Chromium, headless, through its driver."""
import json

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.remote.command import Command

from bench.chromium import start_chromium
from page.browser import Browser


class Chromium(Browser):
    def __init__(self):
        options = Options()
        options.add_argument("--disable-features=BackForwardCache,SpareRendererForSitePerProcess")  # they cost time
        options.add_argument("--disable-smooth-scrolling")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        options.add_experimental_option("perfLoggingPrefs", {"enablePage": False})
        self.driver = start_chromium(options)
        self.resize(*self.USUAL_SIZE)

    def quit(self):
        self.driver.quit()

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def navigate(self, url):
        self.driver.get(url)

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def perform(self, source):
        self.driver.execute(Command.W3C_ACTIONS, {"actions": [source]})

    def screenshot(self):
        return self.driver.get_screenshot_as_png()

    def troubles(self):
        """Those of the console, and what was requested besides the pages themselves."""
        events = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        foreign = [request["request"]["url"] for request in requests
                   if request["type"] != "Document" or not request["request"]["url"].startswith("file:")]
        return [entry["message"] for entry in self.driver.get_log("browser")] + [u for u in foreign if u != "data:,"]
