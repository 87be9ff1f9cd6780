"""The page as a user works it."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import expect


class Viewer:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.summary, self.panel, self.card = map(page.locator, ("#summary", "#panel", "#card"))
        self.lit, self.selected = page.locator("#labels .lit"), page.locator("#labels .selected")
        self.title, self.messages = page.locator("#card h2"), page.locator("#messages")
        self.listed, self.matches = page.locator("#things b"), page.locator("#matches b")

    def open(self, scene, **state):
        self.page.goto(f"{self.url}/#{urlencode({'map': scene.name, **state})}")
        expect(self.page.get_by_label("Map", exact=True)).to_have_value(scene.name)

    def follow(self, link):
        """One that the service gave, which knows nothing of the proxy."""
        self.page.goto(f"{self.url}/#{urlsplit(link).fragment}")

    def address(self):
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).fragment))

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def enter(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).first.click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def label(self, text):
        return self.page.locator("#labels").get_by_text(text, exact=True)

    def foot_of(self, text):
        """The middle of a label's lower edge, in the page's pixels."""
        while not (box := self.label(text).first.bounding_box()):
            pass  # each drawing replaces the labels
        return box["x"] + box["width"] / 2, box["y"] + box["height"]

    def click_at(self, x, y):
        """A point of the map, in metres. Only in a plan view whose camera is in the address."""
        middle_x, middle_y, _, span, *_ = map(float, self.address()["camera"].split(","))
        stage = self.page.locator("#stage").bounding_box()
        scale = stage["height"] / span
        self.page.mouse.click(
            stage["x"] + stage["width"] / 2 + (x - middle_x) * scale,
            stage["y"] + stage["height"] / 2 - (y - middle_y) * scale,
        )
