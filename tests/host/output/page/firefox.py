"""Debian's Firefox, headless and off the network. Debian has no geckodriver, so this speaks WebDriver BiDi to it."""
import base64
import json
import os
import shutil
import subprocess

import websocket

from harness import TIMEOUT_SECONDS, wait_until
from page.browser import Browser

PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0, "general.smoothScroll": False,
               "dom.ipc.processPrelaunch.enabled": False, "browser.newtab.preload": False}


class Firefox(Browser):
    def __init__(self, folder):
        (folder / "user.js").write_text("".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
                                                for name, value in PREFERENCES.items()))
        program = shutil.which("firefox-esr") or "firefox"
        self.process = subprocess.Popen(
            [program, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port=0", "about:blank"],
            env=os.environ | {"HOME": str(folder)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.events, self.calls = [], 0
        try:
            self.connect(folder / "WebDriverBiDiServer.json")
        except BaseException:
            self.process.kill()
            raise

    def connect(self, announcement):
        address = json.loads(wait_until(lambda: announcement.exists() and announcement.read_text()))
        self.socket = websocket.create_connection(f"ws://127.0.0.1:{address['ws_port']}/session", TIMEOUT_SECONDS,
                                                  suppress_origin=True, http_no_proxy=["127.0.0.1"])
        self.call("session.new", capabilities={})
        self.context = self.call("browsingContext.getTree")["contexts"][0]["context"]
        self.call("session.subscribe", events=["log.entryAdded"])
        self.resize(*self.USUAL_SIZE)

    def call(self, method, **parameters):
        self.calls += 1
        self.socket.send(json.dumps({"id": self.calls, "method": method, "params": parameters}))
        while (message := json.loads(self.socket.recv())).get("id") != self.calls:
            self.events.append(message)
        assert message["type"] == "success", message
        return message["result"]

    def quit(self):
        self.call("browser.close")
        self.process.wait(TIMEOUT_SECONDS)

    def resize(self, width, height):
        self.call("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})

    def navigate(self, url):
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        outcome = self.call("script.evaluate", expression=expression, target={"context": self.context},
                            awaitPromise=True)
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return outcome["result"]["value"]

    def perform(self, source):
        self.call("input.performActions", context=self.context, actions=[source])

    def screenshot(self):
        return base64.b64decode(self.call("browsingContext.captureScreenshot", context=self.context)["data"])

    def troubles(self):
        events, self.events = self.events, []
        return [event["params"]["text"] for event in events]
