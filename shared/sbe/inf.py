"""Which network drivers an INF file offers to a 64-bit Windows Server, and on which builds."""

import datetime
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial

from shared.sbe.inf_syntax import Inf, InfError
from shared.sbe.matching import version_key
from shared.sbe.package import Driver

_NET_CLASS_GUID = "{4d36e972-e325-11ce-bfc1-08002be10318}"
# `$ARCH$` is what the driver kit's templates say until a build stamps them.
_PLATFORMS = ("ntamd64", "nt$arch$")
_WINDOWS = (10, 0)
_SERVER = 3
_SERVER_SUITES = 0x2 | 0x10 | 0x80 | 0x100  # Enterprise, Terminal Services, Datacenter, single-user Remote Desktop.
_MAX_MODEL_SECTIONS = 256

type _Release = tuple[str, datetime.date | None]


def read_drivers(data: bytes, path: str) -> tuple[Driver, ...]:
    """Returns no drivers for an INF of another device class. Raises InfError."""
    inf = Inf(data)
    if not inf.has("Version"):
        raise InfError("it has no [Version] section")
    if _setting(inf, "Class").lower() != "net" and _setting(inf, "ClassGuid").lower() != _NET_CLASS_GUID:
        return ()
    sections = dict.fromkeys(choice for line in inf.entries("Manufacturer") for choice in _model_sections(line))
    if len(sections) > _MAX_MODEL_SECTIONS:
        raise InfError(f"it names more than {_MAX_MODEL_SECTIONS} model sections")

    provider = _setting(inf, "Provider")
    devices_in = cache(partial(_devices, inf))
    return tuple(
        Driver(
            inf=path,
            provider=provider,
            version=version,
            date=date,
            hardware_ids=ids,
            from_build=from_build,
            before_build=before_build,
        )
        for section, from_build, before_build in sections
        for (version, date), ids in devices_in(section).items()
    )


def _setting(inf: Inf, key: str) -> str:
    return next(iter(inf.value("Version", key)), "")


def _model_sections(manufacturer: Sequence[str]) -> Iterator[tuple[str, int, int | None]]:
    """Each section with its range of builds: it applies until one for a later Windows takes over."""
    name, *decorations = manufacturer
    ranked = sorted((rank, decoration) for decoration in decorations if (rank := _rank(decoration)))
    by_first_build = {(rank[2] if rank[:2] == _WINDOWS else 0): decoration for rank, decoration in ranked}
    builds = list(by_first_build)
    for build, following in zip(builds, [*builds[1:], None], strict=False):
        yield f"{name}.{by_first_build[build]}".lower(), build, following


def _rank(decoration: str) -> tuple[int, ...] | None:
    """`NTamd64.major.minor.product.suite.build` in the order that Windows prefers, or None if it is not for a node."""
    platform, *parts = decoration.lower().split(".")
    if platform not in _PLATFORMS:
        return None
    try:
        major, minor, product, suite, build = (
            int(part or "0", 16 if part.startswith("0x") else 10) for part in [*parts, *[""] * (5 - len(parts))]
        )
    except ValueError:
        raise InfError(f"{decoration[:60]!r} is not a target version") from None
    if (major, minor) > _WINDOWS or product not in (0, _SERVER) or suite & ~_SERVER_SUITES:
        return None
    return major, minor, build, product, suite


def _devices(inf: Inf, section: str) -> dict[_Release, tuple[str, ...]]:
    release_of = cache(partial(_release, inf))
    devices: dict[_Release, dict[str, None]] = {}
    for install, *ids in inf.entries(section):
        for hardware_id in filter(None, ids):
            devices.setdefault(release_of(install), {})[hardware_id.upper()] = None
    return {release: tuple(ids) for release, ids in devices.items()}


def _release(inf: Inf, install: str) -> _Release:
    section = next(filter(inf.has, (f"{install}.{platform}" for platform in (*_PLATFORMS, "nt"))), install)
    fields = inf.value(section, "DriverVer") or inf.value("Version", "DriverVer")
    if not fields:
        raise InfError("it has no DriverVer")
    date, version, *_ = (*fields, "")
    if not re.fullmatch(r"[0-9]{1,5}(\.[0-9]{1,5}){0,3}", version):
        raise InfError(f"its DriverVer has no version that can be read: {','.join(fields)[:60]!r}")
    return ".".join(map(str, version_key(version))), _date(date)


def _date(text: str) -> datetime.date | None:
    """Windows takes a driver whose date is not one, and ranks it as the oldest."""
    try:
        month, day, year = map(int, re.split("[/-]", text))
        return datetime.date(year, month, day)
    except (ValueError, OverflowError):
        return None
