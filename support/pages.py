"""Pages as a test reads them without a browser, and traces to fill them with."""

import re
from functools import cache
from html.parser import HTMLParser
from urllib.parse import urlencode

from support.spans import QUESTION, STATUS, TRACK, agent, llm, pairs, tool, trace

FORM = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "text/html"}
_VOID = {"meta", "link", "input", "img", "br", "wbr"}


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def __getitem__(self, name):
        return self.attributes.get(name) or ""

    @property
    def text(self):
        return " ".join(self.raw.split())

    @property
    def raw(self):
        return "".join(c if isinstance(c, str) else c.raw for c in self.children)

    def all(self, selector=""):
        """Takes `tag`, `.class` and `#id`, alone or with spaces between them."""
        first, _, rest = selector.partition(" ")
        found = [element for element in self._below() if element._is(first)]
        return [inner for element in found for inner in element.all(rest)] if rest else found

    def one(self, selector):
        [found] = self.all(selector)
        return found

    def _below(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child._below()

    def _is(self, selector):
        names = ["", self.tag, f"#{self['id']}", *(f".{name}" for name in self["class"].split())]
        return selector in names


class Page(HTMLParser, Element):
    def __init__(self, reply):
        HTMLParser.__init__(self)
        Element.__init__(self, "", {})
        self.status, self.headers, self.html = reply.status, reply.headers, reply.body.decode()
        self._open = [self]
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self._open[-1].children.append(element := Element(tag, attrs))
        if tag not in _VOID:
            self._open.append(element)

    def handle_endtag(self, tag):
        while tag in (element.tag for element in self._open) and self._open.pop().tag != tag:
            pass

    def handle_data(self, data):
        self._open[-1].children.append(data)

    def trace_ids(self):
        return [re.search("[0-9a-f]{32}", link["href"])[0] for link in self.all(".asked")]

    def total(self):
        return number_in(self.one("#total").text)


def number_in(text):
    return int(re.search(r"\d[\d,]*", text)[0].replace(",", ""))


def get(server, path, status=200, /, **query):
    address = f"{path}?{urlencode(query)}" if query else path
    page = Page(server.post(address, None, {"Accept": "text/html"}, "GET"))
    assert page.status == status, page.text
    return page


@cache
def form_token(server):
    return get(server, "/sql").one("#editor input")["value"]


def submit(server, path, /, **fields):
    return server.post(path, urlencode({"form_token": form_token(server)} | fields), FORM)


def run_query(server, sql, path="/sql"):
    reply = submit(server, path, sql=sql)
    if reply.status == 303:
        reply = server.post(reply.headers["Location"], None, {}, "GET")
    return Page(reply)


def turn(made=STATUS, expected=STATUS, *, question=QUESTION, minutes_ago=0, session=None, **root):
    """A trace with one call, and ground truth for it."""
    own = {"session.id": session} if session else {}
    spans = trace(
        agent(question, tool_calls=expected if isinstance(expected, str) else [expected], **root)
        | own,
        llm(made, question=question, tokens=1000),
        tool(made),
    )
    for span in spans:
        span.start_time_unix_nano -= minutes_ago * 60 * 10**9
        span.end_time_unix_nano -= minutes_ago * 60 * 10**9
    return spans


def stored(server, service, *traces):
    server.send(*traces, service=service)
    server.flush()


def bad_release(server, service):
    """Release 1.1 makes `shipping_status` fail. Returns the three turns of a user who complains."""

    def said(minutes_ago, made=TRACK, *, fails=False, user="bob", session=None, **words):
        spans = turn(made, made, minutes_ago=minutes_ago, session=session, **words)
        spans[-1].attributes.extend(pairs({"user.id": user}))
        if fails:
            spans[1].status.code, spans[1].status.message = 2, "503 from the carrier"
        return spans

    def release(first_minute, fails):
        tracked = [said(first_minute - n, fails=fails) for n in range(12)]
        return [*tracked, *(said(first_minute - n, STATUS) for n in range(12))]

    maria = {"user": f"maria-{service}", "session": f"chat/{service}?"}
    talk = [
        said(9, STATUS, question="Has my lamp shipped?", answer="**Yes**, it has.", **maria),
        said(8, fails=True, question="When does it arrive?", answer="On Friday.", **maria),
        said(7, STATUS, question=f"{'Well. ' * 80}Friday came, and no parcel did!", **maria),
    ]
    server.send(*release(200, False), service=service, release="1.0")
    server.send(*release(60, True), *talk, service=service, release="1.1")
    server.flush()
    return talk
