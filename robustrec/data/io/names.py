"""What a column's name says of its role."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache


class Fit(IntEnum):
    NONE = 0
    LABEL = 1  # what people call the user or the item, which need not be unique
    WEAK = 2  # counts only where no column is better named
    NAMED = 3
    SURE = 4


def _sets(*tiers: str) -> list[set[str]]:
    return [set(tier.split()) for tier in tiers]


# For each role: the sure names, the usual ones and the weak ones.
_NAMES = {
    "user": _sets(
        "user uid",
        "customer consumer reviewer member account rater visitor client person reader buyer shopper student "
        "player guest subscriber viewer listener author critic email mail emailaddress cust usr benutzer "
        "nutzer kunde kunden utilisateur usuario cliente",
        "username login profile session visit anonymous userpseudo u",
    ),
    "item": _sets(
        "item iid",
        "movie product book asin isbn sku film article business anime game song track recipe hotel app joke "
        "restaurant video course listing beer wine stock prod artikel produkt produit producto",
        "content post place show target artist album handle ean upc gtin mid pid i",
    ),
    "rating": _sets(
        "userrating myrating",
        "rating ratings stars star starrating overall ratingvalue ratingval ratinggiven bewertung sterne "
        "calificacion valoracion puntuacion",
        "score rate grade vote value preference mark points note nota voto like liked recommended thumbs "
        "votedup r",
    ),
    "time": _sets(
        "timestamp unixtime epoch",
        "time date datetime ts tstamp created rated reviewed submitted posted when datum zeit fecha",
        "updated modified t",
    ),
    "event": _sets(
        "event eventtype eventname", "action actiontype behavior behaviour behaviortype", "type kind"
    ),
    "count": _sets("count", "quantity qty plays playcount clicks views purchases weight", ""),
    "fake": _sets("fake", "label spam spammer shill fraud bot attacker malicious", "flagged class"),
    "title": _sets("title", "name titel titre titulo", ""),
    "genres": _sets("genres genre", "categories category", "tags"),
    "rank": _sets("rank", "position", ""),
    "score": _sets("score", "", ""),
}
_WRAPPERS = re.compile(r"^((attributes|data|fields|node|properties|review|_source)\.)+")  # in nested JSON
_KEYS, _LABELS, _AGGREGATES = _sets(
    "id ids idx index no nr number key code uuid hash handle slug",
    "name title nickname",
    "avg average mean num n total count predicted min max imdb",
)
_TIME_WORDS, _OWN_TIMES, _OTHER_TIMES = _sets(
    "time date datetime timestamp ts at on unix utc gmt",
    "create created creation posted submitted submission rated rating review reviewed comment feedback "
    "add added event invoice order",
    "release released birth signup registered registration joined reply replied response",
)


@lru_cache(maxsize=4096)
def fit(name: str, role: str) -> Fit:
    name = _WRAPPERS.sub("", name)
    # A unit or a type may follow: "Rating (1-5)", "user_id:token".
    name = unicodedata.normalize("NFKD", re.sub(r"(?<=.)[(\[:].*", "", name[:80]))
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub("[\u0300-\u036f]", "", name)).lower()
    words = re.findall(r"[a-z]+|[0-9]+", name)
    if not words or (role != "count" and _AGGREGATES.intersection(words)):
        return Fit.NONE
    if role in ("user", "item"):
        return _id_fit(words, role)
    if whole := _listed("".join(words).removesuffix("5").removesuffix("10"), role):
        return whole
    if role == "time":
        return _time_fit(words)
    if role == "event" and (_listed(words[0], "user") or _listed(words[0], "item")) and words[-1] == "type":
        return Fit.NONE  # the type of the user or the item, not of the row
    # A word in front may change the meaning, as in "Seller rating".
    return min(Fit.WEAK, _listed(words[-1], role)) if len(words[-1]) > 1 else Fit.NONE


def roles_named(row: Sequence[str]) -> int:
    return sum(any(fit(cell, role) for cell in row[:40]) for role in _NAMES)


def is_key_or_price(name: str) -> bool:
    """Whether it names numbers that are neither ratings nor counts."""
    return bool(re.search(r"(?i:price|cost|revenue|id(:\w+)?$|^id[_ ]|code$|[_ ]no$)|[a-z]No$", name))


def is_other_time(name: str) -> bool:
    """Whether it plainly names the time of something else, as `release_date` does."""
    return any(word in name.lower() for word in _OTHER_TIMES)


def _listed(word: str, role: str) -> Fit:
    tiers = zip((Fit.SURE, Fit.NAMED, Fit.WEAK), _NAMES.get(role, [{role}]), strict=False)
    return next((level for level, names in tiers if word in names), Fit.NONE)


def _id_fit(words: list[str], role: str) -> Fit:
    name = " ".join(words[1:] + words[:1] if words[0] == "id" else words)
    *stem, ending = re.sub(r"(?<=\w{3})(id|nummer)$| (external|unique) id$", " id", name).split()

    def level(words: list[str]) -> Fit:
        last = words[-1] if words and len(words[-1]) > 1 else ""
        return _listed("".join(words), role) or min(Fit.NAMED, _listed(last, role))

    if stem and ending in _KEYS:
        return Fit.SURE if level(stem) >= Fit.NAMED else level(stem)
    if stem and ending == "url":
        return min(Fit.WEAK, level(stem))
    if ending in _LABELS and not level([*stem, ending]):
        return min(Fit.LABEL, level(stem)) if stem else Fit(ending == ("name" if role == "user" else "title"))
    return level([*stem, ending])


def _time_fit(words: list[str]) -> Fit:
    if len(words) == 1:  # "eventdate", "createdat"
        words = re.sub(
            r"^(date|unix)(?=\w{3})|(?<=\w{4})(timestamp|date|time|at|on)$", r" \g<0> ", words[0]
        ).split()
    if _OTHER_TIMES.intersection(words) or not (
        _TIME_WORDS & {words[0], words[-1]} or _listed(words[-1], "time")
    ):
        return Fit.NONE
    if not set(words) <= _TIME_WORDS | _OWN_TIMES:
        return Fit.WEAK
    return Fit.SURE if "unix" in words else Fit.NAMED
