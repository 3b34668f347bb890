"""Debian's Chromium, headless, with the steps that a reader of the page takes."""
import json
from urllib.parse import parse_qsl, urlencode

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By

from bench.chromium import UNTIL_DRAWN, start_chromium

VISIBLE_POINT = """const element = arguments[0], box = element.getBoundingClientRect();
    const shows = (x, y) => element.contains(document.elementFromPoint(x, y));
    for (let y = Math.ceil(box.top) + 2; y < box.bottom; y += 4)
      for (let x = Math.ceil(box.left) + 2; x < box.right; x += 8)
        if (shows(x, y) && shows(x + 1, y + 1)) return [x, y];"""


class Browser:
    def __init__(self):
        options = Options()
        options.add_argument("--disable-features=BackForwardCache,SpareRendererForSitePerProcess")  # they cost time
        options.add_argument("--disable-smooth-scrolling")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        options.add_experimental_option("perfLoggingPrefs", {"enablePage": False})
        self.driver = start_chromium(options)
        self.page = None
        self.resize(1366, 768)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def settle(self):
        self.driver.execute_async_script(UNTIL_DRAWN)
        return self

    def load(self, page, fragment=""):
        """Load a page afresh."""
        if page == self.page:
            self.driver.get("about:blank")
        self.driver.get(page.as_uri() + fragment)
        self.page = page
        return self.settle()

    def open(self, page, **state):
        """Show a page in a state, without loading it again if it is open."""
        fragment = "#" + urlencode(state)
        if page != self.page:
            return self.load(page, fragment)
        self.script("document.activeElement.blur(); location.hash = arguments[0]", fragment)
        return self.settle()

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def each(self, selector, expression="e.textContent"):
        """The value of a JavaScript expression for each element `e` that the selector finds."""
        return self.script(f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})", selector)

    def text(self, selector="main"):
        return self.each(selector)[0]

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        self.find(selector).click()
        return self.settle()

    def move_to(self, x, y):
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(int(x), int(y))
        return actions

    def click_inside(self, selector):
        """Click where an element shows, which for a sector or a nested box is not its middle."""
        actions = self.move_to(*self.script(VISIBLE_POINT, self.find(selector)))
        actions.pointer_action.click()
        actions.perform()
        return self.settle()

    def hover(self, selector, corner=False):
        """The facts in the tooltip, with the pointer in an element or at its top right corner."""
        box = self.each(selector, "e.getBoundingClientRect()")[0]
        point = (box["right"] - 3, box["top"] + 3) if corner else self.script(VISIBLE_POINT, self.find(selector))
        self.move_to(*point).perform()
        return dict(zip(self.each("#tooltip dt"), self.each("#tooltip dd")))

    def follow(self, text):
        self.driver.find_element(By.LINK_TEXT, text).click()
        return self.settle()

    def press(self, *keys):
        for key in keys:
            self.driver.switch_to.active_element.send_keys(key)
            self.settle()
        return self

    def state(self):
        return dict(parse_qsl(self.script("return location.hash.slice(1)")))

    def rows(self):
        """The table's cells as text, by their columns' keys."""
        cells = "[...e.querySelectorAll('[data-key]')].map((cell) => [cell.dataset.key, cell.textContent])"
        return self.each("tbody tr", f"Object.fromEntries({cells})")

    def troubles(self):
        """What the console showed, and what was requested besides the pages themselves, since the last call."""
        events = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        foreign = [request["request"]["url"] for request in requests
                   if request["type"] != "Document" or not request["request"]["url"].startswith("file:")]
        return [entry["message"] for entry in self.driver.get_log("browser")] + [u for u in foreign if u != "data:,"]
