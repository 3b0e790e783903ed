"""The first screen: what is the agent getting wrong?"""

from starlette.responses import Response

from spanscore.web.visits import Visit


def show(visit: Visit) -> Response:
    return visit.render("welcome.html", address=str(visit.request.base_url).rstrip("/"))
