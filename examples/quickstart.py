"""A tiny agent that mistakes an order number for a tracking id. Start `spanscore serve` first."""

import spanscore

spanscore.connect(service="shop")


@spanscore.tool
def shipping_status(tracking_id: str) -> str:
    """Say when a parcel will arrive."""
    return "No such parcel."


@spanscore.router(tools=[shipping_status])
def route(question: str):
    return "shipping_status", {"tracking_id": "1234"}


@spanscore.agent
def support(question: str) -> str:
    _, arguments = route(question)
    return shipping_status(**arguments)


print(support("My order number is 1234. When will my parcel arrive?"))
