"""HTTP clients, all from one library."""

import ssl

import httpx2

CONNECT_SECONDS = 10


def direct_client(seconds: float | None, trust: ssl.SSLContext | bool = True) -> httpx2.Client:
    """For a collector. It ignores the environment's proxy, which cannot reach our loopback."""
    timeout = httpx2.Timeout(seconds, connect=CONNECT_SECONDS)
    return httpx2.Client(verify=trust, timeout=timeout, trust_env=False)


def bearer(token: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}
