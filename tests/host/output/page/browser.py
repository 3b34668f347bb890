"""The steps that a reader of the page takes, in any browser."""
import json
from urllib.parse import parse_qsl, urlencode

from bench.chromium import UNTIL_DRAWN

VISIBLE_POINT = """const [selector, text] = arguments;
    const element = [...document.querySelectorAll(selector)].find((e) => text === null || e.textContent === text);
    const shows = (x, y) => element.contains(document.elementFromPoint(x, y));
    const find = (box) => {
      for (let y = Math.ceil(Math.max(0, box.top)) + 2; y < Math.min(box.bottom, innerHeight); y += 4)
        for (let x = Math.ceil(box.left) + 2; x < box.right; x += 8)
          if (shows(x, y) && shows(x + 1, y + 1)) return [x, y];
      const middle = [Math.floor(box.left + box.width / 2), Math.floor(box.top + box.height / 2)];
      if (shows(...middle)) return middle;
    };
    return find(element.getBoundingClientRect()) ??
      (element.scrollIntoView({block: 'center'}), find(element.getBoundingClientRect()));"""


class Browser:
    """A subclass has quit, resize, navigate, evaluate, perform (WebDriver's actions) and screenshot. Its `troubles`
    gives what the console showed since the last call."""
    USUAL_SIZE = 1366, 768
    page = None

    def script(self, text, *arguments):
        """The result of a function's body, which may await."""
        call = f"(async function () {{ {text} }})(...{json.dumps(arguments)})"
        return json.loads(self.evaluate(f"{call}.then((value) => JSON.stringify(value ?? null))"))

    def settle(self):
        self.script(f"await new Promise(function () {{ {UNTIL_DRAWN} }})")
        return self

    def load(self, page, fragment=""):
        """Load a page afresh."""
        if page == self.page:
            self.navigate("about:blank")
        self.navigate(page.as_uri() + fragment)
        self.page = page
        return self.settle()

    def open(self, page, fragment=None, **state):
        """Show a page in a state, without loading it again if it is open."""
        fragment = fragment or "#" + urlencode(state)
        if page != self.page:
            return self.load(page, fragment)
        self.script("document.activeElement.blur(); location.hash = arguments[0]", fragment)
        return self.settle()

    def back(self):
        self.script("await new Promise((done) => { addEventListener('hashchange', done); history.back(); })")
        return self.settle()

    def each(self, selector, expression="e.textContent"):
        """The value of a JavaScript expression for each element `e` that the selector finds."""
        return self.script(f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})", selector)

    def text(self, selector="main"):
        return self.each(selector)[0]

    def point_at(self, x, y, *steps):
        move = {"type": "pointerMove", "x": int(x), "y": int(y), "duration": 0}
        self.perform({"type": "pointer", "id": "mouse", "actions": [move, *({"type": s, "button": 0} for s in steps)]})
        return self

    def click(self, selector, text=None):
        """Click where an element shows, which for a sector or a nested box is not its middle."""
        return self.point_at(*self.script(VISIBLE_POINT, selector, text), "pointerDown", "pointerUp").settle()

    def follow(self, text):
        return self.click("a", text)

    def choose(self, menu, text):
        """Choose the first option that starts with the text."""
        self.script("""const menu = document.querySelector(`select[name=${arguments[0]}]`);
            menu.value = [...menu.options].find((option) => option.text.startsWith(arguments[1])).value;
            menu.dispatchEvent(new Event('change'));""", menu, text)
        return self.settle()

    def hover(self, selector, corner=False):
        """The facts in the tooltip, with the pointer in an element or at its top right corner."""
        box = self.each(selector, "e.getBoundingClientRect()")[0]
        self.point_at(*((box["right"] - 3, box["top"] + 3) if corner else self.script(VISIBLE_POINT, selector, None)))
        return dict(zip(self.each("#tooltip dt"), self.each("#tooltip dd")))

    def press(self, *texts):
        """Type each text, and wait for the page after each."""
        for text in texts:
            strokes = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
            self.perform({"type": "key", "id": "keyboard", "actions": strokes})
            self.settle()
        return self

    def state(self):
        return dict(parse_qsl(self.script("return location.hash.slice(1)")))

    def rows(self):
        """The table's cells as text, by their columns' keys."""
        cells = "[...e.querySelectorAll('[data-key]')].map((cell) => [cell.dataset.key, cell.textContent])"
        return self.each("tbody tr", f"Object.fromEntries({cells})")
