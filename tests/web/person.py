"""A reviewer at a browser, who acts only through what the page shows."""

from contextlib import contextmanager

from tests.support import eventually
from tests.web.support import run_admission

READY = """document.readyState == "complete" && !document.documentElement.dataset.left"""
SCREEN = """[...document.querySelectorAll(".choice")].map((row) => ({
  name: row.getAttribute("aria-label"),
  offered: [...row.querySelectorAll("button[value]")].map((button) => button.value),
  decision: row.querySelector('[aria-pressed="true"]')?.value ?? "",
  note: row.querySelector("textarea").value,
  added: [...row.closest("[data-changes]").querySelectorAll('.file:not([id*="since"]) .t.add')]
    .map((line) => line.textContent),
}))"""


class Person:
    def __init__(self, browser):
        self.browser = browser

    def texts(self, selector):
        found = f"[...document.querySelectorAll({selector!r})]"
        return self.browser.evaluate(f"{found}.map((each) => each.textContent)")

    @contextmanager
    def loading(self):
        """Wait afterwards until the page has been replaced, or says why it was not."""
        self.browser.evaluate("document.documentElement.dataset.left = 'yes'")
        yield
        eventually(lambda: self.browser.evaluate(READY) or self.texts("#status p"), 60)

    def press(self, selector):
        with self.loading():
            self.browser.click(selector)

    def go(self, script):
        with self.loading():
            self.browser.evaluate(f"void setTimeout(() => {script})")

    def enrol(self, link, width=1280):
        """Make a passkey, and return its code."""
        self.browser.open(link, width=width)
        self.browser.shows("This link is for")
        self.browser.click("#enrol")
        self.browser.shows("Read this code")
        return self.texts("#code")[0]

    def sign_in_once_admitted(self):
        self.browser.shows("Your passkey counts now.")
        self.press("#admitted .sign-in")
        self.browser.shows("Sign out")

    def join(self, server, owner, width=1280):
        """Enrol, have an owner run the commands that the page gives, and sign in."""
        self.enrol(server.invitations[0], width)
        run_admission(self.texts("#commands")[0].split(" &&\n"), server.folder, owner)
        self.sign_in_once_admitted()

    def open_entry(self, name):
        self.go("location.assign('/')")
        eventually(lambda: self.texts('#inbox[data-unrated="0"]'))
        self.press(f'.entry[href*="{name}"] h2')

    def choose(self, name, decision="", note=""):
        row = f'.choice[aria-label="{name}"]'
        if decision:
            self.browser.click(f'{row} [value="{decision}"]')
        if note:
            self.browser.type(f"{row} textarea", note)

    def screen(self):
        return self.browser.evaluate(SCREEN)

    def choices(self):
        rows = (row for row in self.screen() if row["decision"] or row["note"])
        return {row["name"]: (row["decision"], row["note"]) for row in rows}

    def confirm(self):
        """Press the button that signs, and return what the page then says."""
        self.press("#confirm")
        return " ".join(self.texts("#receipt > *, #status p"))
