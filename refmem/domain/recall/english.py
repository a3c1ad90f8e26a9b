"""English words reduced to stems, so that "bought" finds "buying" and "hikes" finds "hiking".

A stem need not be a word. It only has to be the same for the forms of one word.
"""

import re

_STOP_WORDS = """
    a about above after again against all also am an and any are as at be because been before being
    below between both but by can cannot could did do does doing done down during each either ever
    few for from further had has have having he her here hers herself him himself his how i if in
    into is it its itself just many me might more most much must my myself no nor not of off on once
    only onto or other our ours ourselves out over own same shall she should so some such than that
    the their theirs them themselves then there these they this those through to too under until up
    upon us very was we were what when where whether which while who whom whose why will with would
    you your yours yourself yourselves
    aren couldn didn doesn hadn hasn haven isn shouldn wasn weren wouldn
"""
# Each group is a word and its irregular forms. Forms that are mostly other words are left out.
_IRREGULAR_FORMS = """
    become,became begin,began,begun bite,bitten blow,blew,blown break,broke,broken bring,brought
    build,built burn,burnt buy,bought catch,caught child,children choose,chose,chosen come,came
    deal,dealt die,died,dying dig,dug draw,drew,drawn dream,dreamt drink,drank,drunk
    drive,drove,driven eat,ate,eaten fall,fell,fallen feed,fed feel,felt fight,fought find,found
    fly,flew,flown foot,feet forget,forgot,forgotten freeze,froze,frozen get,got,gotten
    give,gave,given go,went,gone,goes,going grow,grew,grown hang,hung hear,heard hide,hid,hidden
    hold,held keep,kept knife,knives know,knew,known lead,led learn,learnt leave,left lend,lent
    lose,lost make,made man,men mean,meant meet,met mouse,mice pay,paid ride,rode,ridden run,ran
    say,said see,saw,seen seek,sought sell,sold send,sent shelf,shelves shoot,shot show,shown
    sing,sang,sung sit,sat sleep,slept speak,spoke,spoken spend,spent stand,stood steal,stole,stolen
    swim,swam,swum take,took,taken teach,taught tell,told think,thought throw,threw,thrown
    tooth,teeth understand,understood use,used,using wake,woke,woken wear,wore,worn wife,wives
    win,won woman,women write,wrote,written
    color,colour,colours favorite,favourite,favourites,fav,fave mother,mom,mum,moms father,dad,dads
"""
# Names that would be stop words in lower case. "Will you come?" holds none.
_IN_FULL = {"US": "usa", "IT": "infotech", "Will": "william"}
_SUBJECT = r"I|you|he|she|it|we|they|the|this|that|there|an?|my|your|our|do"
_NAME = rf"\b(?:US|IT|Will(?! (?:{_SUBJECT})\b))\b"
STOP_WORDS = frozenset(_STOP_WORDS.split())
_GROUPS = [group.split(",") for group in _IRREGULAR_FORMS.split()]
_PLAIN = {form: group[0] for group in _GROUPS for form in group[1:]}

# Longest first. Those that end in "e" come without it too, as "-ed" and "-ing" leave them.
_SUFFIXES = (
    *("ational", "ation", "ative", "ment", "ness", "ence", "ance", "enc", "anc", "ion", "ful"),
    *("ity", "ive", "ate", "ous", "ent", "ist", "ism", "iv", "at", "al", "ly", "ic", "er"),
)
_MIN_ROOT = 5  # or "mother" would be a moth, and "station" a saint
_VOWELS = frozenset("aeiouy")


def with_names_in_full(text: str) -> str:
    if "US" in text or "IT" in text or "Will" in text:
        return re.sub(_NAME, lambda name: _IN_FULL[name[0]], text)
    return text


def stem(word: str) -> str:
    """The stem of a lower-case word. Numbers, codes and other scripts stay as they are."""
    word = _PLAIN.get(word, word)
    if len(word) < 3 or not (word.isascii() and word.isalpha()):
        return word
    if word.endswith(("s", "ed", "ing")):
        word = _uninflected(word)
    word = _underived(_underived(word))
    if word[-1] == "e" and len(word) > 3 and not _is_short(word[:-1]):
        word = word[:-1]
    elif word[-1] == "y" and word[-2] not in _VOWELS:
        word = word[:-1] + "i"
    return word[:-1] if len(word) > _MIN_ROOT and word.endswith(("i", "ll")) else word


def _uninflected(word: str) -> str:
    if len(word) > 4 and word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    if len(word) > 3 and word[-1] == "s" and word[-2] not in "sui" and word != "news":
        word = word[:-1]
    root = word.removesuffix("ing" if word[-1] == "g" else "ed")
    if root == word or _VOWELS.isdisjoint(root) or len(root) < 2 or word.endswith("eed"):
        return word
    if len(root) > 3 and root[-1] == root[-2] and root[-1] in "bdgmnprt":
        return root[:-1]
    return root + "e" if _is_short(root) else root


def _underived(word: str) -> str:
    if word.endswith(_SUFFIXES, _MIN_ROOT):
        for suffix in _SUFFIXES:
            if word.endswith(suffix, _MIN_ROOT):
                return word.removesuffix(suffix)
    return word


def _is_short(root: str) -> bool:
    """One short syllable, where a final "e" tells words apart: "car" and "care"."""
    closed = root[-2] in _VOWELS and root[-1] not in "aeiouwxy"
    return closed and _VOWELS.isdisjoint(root[:-2])
