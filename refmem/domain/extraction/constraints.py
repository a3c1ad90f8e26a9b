"""Standing constraints: allergies, diets, foods that a person avoids, and lasting conditions.

They matter most when nobody mentions them ("Suggest a cake"), so they are pinned. A person can have
several, so each value has a key of its own, and only a statement about that value ends it.
"""

import re

from refmem.domain.extraction.spelling import compiled, folded
from refmem.domain.extraction.wording import MEATLESS
from refmem.domain.extraction.words import FUNCTION, NOT_ALLERGENS

_AND = r",? (?:and|or|&|as well as) (?:also )?(?:to )?|, |[、和跟与]|以?及|还有"

DIET = rf"{MEATLESS}|halal|kosher|keto|(?:gluten|dairy)[ -]free|清真"

_FOOD = (
    "(?:(?:red )?meat|pork|beef|lamb|chicken|(?:shell)?fish|seafood|eggs?|dairy|milk|cheese"
    "|gluten|wheat|soy|(?:pea|tree )?nuts?|sugar|onions|garlic|mushrooms|spicy food|alcohol"
    "|caffeine|coffee"
    "|[猪牛羊鸡]?肉|海鲜|[鱼虾蟹葱蒜酒]|鸡蛋|牛奶|[奶乳]制品|麸质|花生|坚果|芒果|香菜|辣椒?|咖啡)"
)
FOODS = f"{_FOOD}(?:(?:{_AND}){_FOOD}){{0,6}}"
_COMMON = f"(?:{_FOOD}|sesame|pollen|dust|latex|penicillin|花粉|尘螨|青霉素|头孢|酒精|猫毛)"
COMMON_ALLERGENS = f"{_COMMON}(?:(?:{_AND}){_COMMON}){{0,6}}"  # for frames that prove less

_STOP = rf"(?:{FUNCTION.replace(' ', '|')})\b"
_ALLERGEN = (
    rf"(?:(?!{_STOP})[a-z][a-z'-]+(?: (?:with (?=fur))?(?!{_STOP})[a-z]+){{0,2}}|[一-鿿]{{1,6}}?)"
)
# An object shows that the word before it was a verb: "nuts and carry an EpiPen".
_LIST_ENDS = rf"$|[^a-z一-鿿 '-]| -| (?!(?:an?|the|my|you|me|it|them|to|some|any)\b){_STOP}"

_CONDITIONS = {
    "lactose intolerance": "lactose[ -]intoleran(?:t|ce)",
    "gluten intolerance": "gluten[ -]intoleran(?:t|ce)",
    "celiac disease": "co?eliac(?: disease)?",
    "diabetes": "(?:type [12] )?diabet(?:ic|es)",
    "asthma": "asthma(?:tic)?",
    "colour blindness": "colou?r[ -]?blind",
    "hearing loss": "deaf|hard of hearing",
    "a wheelchair": "wheelchair(?: user)?",
    "乳糖不耐受": "乳糖不耐受?症?",
    "麸质不耐受": "麸质不耐受?",
    "轮椅": "轮椅",
}
CONDITION = "|".join([*_CONDITIONS.values(), "糖尿病|乳糜泻|哮喘|色盲"])


def allergens(text: str) -> str:
    """The list of allergens that a text starts with, or "". Any short noun may be an allergen."""
    words, end = folded(text), 0
    while item := compiled(f"(?:^|{_AND})(?:all )?({_ALLERGEN})(?={_AND}|{_LIST_ENDS})").match(
        words, end
    ):
        if compiled(NOT_ALLERGENS).search(item[1]):
            break
        end = item.end()
    return text[:end]


def only_allergens(text: str) -> str:
    """For "a … allergy", where all of the words must be allergens."""
    return text if allergens(text) == text else ""


def items(listed: str) -> list[str]:
    return [item.removeprefix("all ") for item in compiled(_AND).split(folded(listed))]


def diet(said: str) -> str:
    return re.sub("素$", "素食", folded(said).replace(" ", "-"))


def condition(said: str) -> str:
    spelt = (name for name, ways in _CONDITIONS.items() if compiled(ways).fullmatch(folded(said)))
    return next(spelt, folded(said))
