"""The proxy that the environment names for a URL.

httpx would build a route for every entry, and fail on one that it cannot read even if that has
nothing to do with the URL.
"""

import ipaddress
from contextlib import suppress
from urllib.request import getproxies

import httpx

from comitia.protocol.errors import InvalidInput
from comitia.protocol.keys import is_loopback


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    named = getproxies()
    scheme = url.scheme if named.get(url.scheme) else "all"
    exempt = named.get("no", "").lower().replace(",", " ").split()
    # A proxy would carry loopback traffic off the machine.
    if is_loopback(url.host) or not named.get(scheme) or any(_covers(e, url) for e in exempt):
        return None
    address = named[scheme] if "://" in named[scheme] else f"http://{named[scheme]}"
    try:
        return httpx.Proxy(address.replace("socks://", "socks5://", 1))
    except (ValueError, httpx.InvalidURL):  # Their messages may show a password.
        raise InvalidInput(
            "invalid_proxy",
            f"{scheme.upper()}_PROXY must be an http://, https:// or socks5:// URL. Mend it, or "
            f"add {url.host} to NO_PROXY.",
        ) from None


def _covers(entry: str, url: httpx.URL) -> bool:
    """An entry of NO_PROXY is *, an address, a range, or a domain with or without a port."""
    entry = entry.removeprefix(f"{url.scheme}://").removeprefix("all://")
    port = url.port or {"http": 80, "https": 443}[url.scheme]
    for name in {entry, entry.removesuffix(f":{port}")}:
        with suppress(ValueError):
            network = ipaddress.ip_network(name.replace("[", "").replace("]", ""), strict=False)
            if ipaddress.ip_address(url.host) in network:
                return True
        if name == "*" or f".{url.host}".endswith(f".{name.lstrip('*.')}"):
            return True
    return False
