"""What a store's URL says. docs/deployment.md lists the forms and the options.

A URL may hold passwords, and a mistyped one may hold them anywhere, so no error quotes any of it
but the name of an option.
"""

import re
import ssl
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from refmem.domain.errors import ConfigError

_FORMS = (
    "write redis://[USER:PASSWORD@]HOST[:PORT][/DB], redis+sentinel://HOST:PORT,HOST:PORT/NAME or "
    "redis+cluster://HOST:PORT, with rediss for TLS, and percent-encode the password"
)
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_OPTIONS = (*_TLS_FILES, "ssl_check_hostname")
_SENTINEL_OPTIONS = ("sentinel_username", "sentinel_password")
_OPTIONS = ("timeout", "prefix", "wait_replicas", "cache")


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Login:
    """How to open a connection."""

    username: str | None
    password: str | None = field(repr=False)
    db: int
    tls: dict[str, Any] | None  # redis-py's `ssl_…` arguments


@dataclass(frozen=True)
class Settings:
    topology: str  # "standalone", "sentinel" or "cluster"
    addresses: tuple[Address, ...]
    service: str  # the name under which the sentinels know the primary
    login: Login
    sentinel_login: Login
    timeout_seconds: float
    prefix: str
    wait_replicas: int
    cache: "Settings | None"


def parse_url(url: str) -> Settings:
    try:
        return _parse(url)
    except ValueError:
        pass  # Its text may quote the URL, so it must not even be the next error's context.
    raise ConfigError(f"the Redis URL is malformed: {_FORMS}")


def _parse(url: str) -> Settings:
    scheme, _, rest = url.partition("://")
    kind = re.fullmatch(r"redis(s?)(?:\+(sentinel|cluster))?", scheme.lower())
    rest, _, query = rest.partition("?")
    location, _, path = rest.partition("/")
    if not kind or "#" in url or "@" in path or ("@" in query and "=" not in query.split("@")[0]):
        raise ValueError
    secure, topology = bool(kind[1]), kind[2] or "standalone"
    credentials, _, hosts = location.rpartition("@")
    username, _, password = credentials.partition(":")
    default_port = 26379 if topology == "sentinel" else 6379
    addresses = tuple(_address(each, default_port) for each in hosts.split(","))
    service = ""
    if topology == "sentinel":
        service, _, path = path.partition("/")
    db = int(path or 0)
    if (
        db < 0
        or (topology == "standalone" and len(addresses) > 1)
        or (topology == "sentinel" and not service)
        or (topology == "cluster" and db)
    ):
        raise ValueError

    known = _OPTIONS + _TLS_OPTIONS * secure + _SENTINEL_OPTIONS * (topology == "sentinel")
    options = _options(query, known)
    tls = _tls(options) if secure else None
    prefix = _matching(options, "prefix", "refmem", r"[\w.:-]{1,128}", "letters, digits or _.:-")
    return Settings(
        topology,
        addresses,
        unquote(service),
        Login(unquote(username) or None, unquote(password) or None, db, tls),
        Login(options.get("sentinel_username"), options.get("sentinel_password"), 0, tls),
        float(_matching(options, "timeout", "0.5", r"(?=.*[1-9])\d{0,5}\.?\d+", "seconds above 0")),
        prefix,
        int(_matching(options, "wait_replicas", "0", r"\d{1,3}", "a number of replicas")),
        replace(_parse(options["cache"]), prefix=prefix) if "cache" in options else None,
    )


def _address(text: str, default_port: int) -> Address:
    parts = urlsplit("//" + text)
    if not parts.hostname:
        raise ValueError
    parts.hostname.encode("idna")  # The resolver would raise this later, in the middle of a call.
    return Address(parts.hostname, parts.port or default_port)


def _options(query: str, known: tuple[str, ...]) -> dict[str, str]:
    # Not `parse_qsl`, which would turn a password's "+" into a space.
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    options = {name: unquote(value) for name, _, value in pairs}
    for name in options:
        if name not in known:
            shown = "of that name" if "@" in query or "password" in query else repr(name)
            raise ConfigError(f"this Redis URL has no option {shown}; it takes {', '.join(known)}")
    return options


def _matching(options: dict[str, str], name: str, default: str, pattern: str, wanted: str) -> str:
    value = options.get(name, default)
    if not re.fullmatch(pattern, value, re.ASCII):
        raise ConfigError(f"the Redis URL's option {name} must be {wanted}")
    return value


def _tls(options: dict[str, str]) -> dict[str, Any]:
    files = {name: options[name] for name in _TLS_FILES if name in options}
    if "ssl_keyfile" in files and "ssl_certfile" not in files:
        raise ConfigError("the Redis URL's option ssl_keyfile needs ssl_certfile as well")
    context, loading = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "ssl_ca_certs"
    try:  # now, because while connecting a bad file would look like an outage
        if loading in files:
            context.load_verify_locations(files[loading])
        if (loading := "ssl_certfile") in files:
            context.load_cert_chain(files[loading], files.get("ssl_keyfile"), password="")
    except OSError:
        key = ", with its unencrypted key in it or in ssl_keyfile" * (loading == "ssl_certfile")
        raise ConfigError(f"the Redis URL's option {loading} must name a PEM file{key}") from None
    checked = _matching(options, "ssl_check_hostname", "true", "true|false", "true or false")
    return {**files, "ssl_check_hostname": checked == "true"}
