"""Which column is which."""

import re
from collections.abc import Iterable, Mapping

from helpers import checks
from helpers.checks import InputError

_PEOPLE = "user customer reader reviewer member rater student person viewer critic respondent"
_THINGS = "item movie film book product song track game anime joke business recipe course show app"


def _ids(nouns: str) -> str:
    return " ".join(f"{noun}id id{noun}" for noun in nouns.split())


# For each role, its usual names from the surest to the least sure. Two names of one rank are a tie.
USUAL_NAMES = {
    "user": [f"{_ids(_PEOPLE)} uid", _PEOPLE, "username"],
    "item": [f"{_ids(_THINGS)} iid", "isbn asin tconst", "isbn13 parentasin sku", _THINGS],
    "rating": [
        "rating ratings score stars star bookrating userrating myrating yourrating overall",
        "starrating myscore reviewscore reviewrating",
        "vote grade rate thumbs liked",
    ],
    "timestamp": [
        "timestamp unixreviewtime",
        "datetime date ratedat daterated ratingdate reviewdate",
        "time ts createdat",
        "reviewtime ratingtime unixtime created dateadded submissiontime",
    ],
    "title": [
        "title movietitle booktitle itemtitle",
        "moviename itemname productname",
        "producttitle primarytitle",
        "originaltitle",
    ],
    "year": [
        "originalpublicationyear",
        "year releaseyear yearofpublication publicationyear",
        "yearpublished startyear yearofrelease",
        "releasedate publicationdate",
    ],
    "genres": ["genres genre", "categories category", "classtokenseq maincategory"],
}
_USUAL = {name for ranks in USUAL_NAMES.values() for rank in ranks for name in rank.split()}
HOW_TO_NAME = (
    'Name them with --columns "user=A,item=B,rating=C" (columns= in Python), where A, B and C are headers or '
    "positions counted from 1."
)
HOW_TO_NAME_ITEMS = 'Name its columns with --item-columns "item=A,title=B" (item_columns= in Python).'
KEY = r".*(id|key|code|isbn\d*|asin)|name"

Columns = Mapping[str, str | int] | str | None


def simplified(name: str) -> str:
    """Without case, punctuation or RecBole's type, which only its "class" of genres needs."""
    return re.sub(r"(?<!^class):(token|float)(_seq)?$|[\W_]", "", name.casefold())


def is_usual(name: str) -> bool:
    return simplified(name) in _USUAL


def parse_columns(columns: Columns, roles: Iterable[str] = USUAL_NAMES) -> dict[str, str]:
    """The user's own naming of columns, from a mapping or from "role=name,role=name"."""
    if isinstance(columns, str):
        pairs = [pair.partition("=") for pair in columns.split(",") if pair.strip()]
        columns = {role.strip(): name.strip() for role, _, name in pairs}
    if not isinstance(columns, Mapping | None):
        raise InputError(f'Columns are named as in "item=id,title=name", or by a dict, not by {columns!r:.60}.')
    named = {("timestamp" if role == "time" else role): str(name) for role, name in (columns or {}).items()}
    return {checks.one_of("column role", role, roles): name for role, name in named.items()}


def find_roles(source: str, names: list[str], named: Mapping[str, str], advice: str = HOW_TO_NAME) -> dict[str, int]:
    """The position of each role that the user named or the header shows. An empty name switches a role off."""
    roles = {role: _position(source, names, name, advice) for role, name in named.items() if name}
    simple = [simplified(name) for name in names]
    if len(set(roles.values())) < len(roles):
        raise InputError(f"{source}: one column was named for two roles. Give each role its own.")
    for role, ranks in USUAL_NAMES.items():
        for rank in [] if role in named else ranks:
            found = [
                at for at, name in enumerate(simple) if name and f" {name} " in f" {rank} " and at not in roles.values()
            ]
            if len(found) > 1:
                rivals = " and ".join(repr(names[at]) for at in found)
                raise InputError(f"{source}: the columns {rivals} could each be the {role}. {advice}")
            if found:
                roles[role] = found[0]
                break
    return roles


def _position(source: str, names: list[str], name: str, advice: str) -> int:
    for spellings, wanted in ((names, name), ([simplified(each) for each in names], simplified(name))):
        if spellings.count(wanted) == 1:
            return spellings.index(wanted)
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    raise InputError(f"{source}: no single column is called {name!r}.{checks.nearest(name, names)} {advice}")
