"""The one wording of each standard fact.

Equal facts merge only if their texts are equal (M2), so however the user put it, the text comes
from here. People ask for a fact in other words than it is stated in ("where do I live?"), so each
key also has words under which keyword recall finds it.
"""

import re

KEYS = ("name", "surname", "membership_tier", "address", "payment_method", "language")
CONSTRAINTS = ("allergy", "diet", "avoids", "condition")
PINNED_KEYS = tuple(key for key in KEYS if key != "address")  # who the user is (M3)
MEATLESS = "vegan|vegetarian|pesc[ae]tarian|纯素食?|素食?"  # a person follows only one of these

ASKED_AS = {
    "name": "name called 名字 姓名 叫 称呼",
    "surname": "name surname last family 名字 姓名 称呼",
    "membership_tier": "membership member tier status level 会员 等级",
    "address": "address live home city ship deliver delivery 地址 住 家 收货 寄",
    "payment_method": "payment pay 支付 付款",
    "language": "language speak 语言",
}

# In English, then in Chinese.
_STATED = {
    "name": ("The user's name is {}", "用户的名字是{}"),
    "surname": ("The user's surname is {}", "用户姓{}"),
    "membership_tier": ("The user's membership tier is {}", "用户的会员等级是{}"),
    "address": ("The user's address is {}", "用户的地址是{}"),
    "payment_method": ("The user's preferred payment method is {}", "用户偏好的支付方式是{}"),
    "language": ("The user's preferred language is {}", "用户偏好的语言是{}"),
    "allergy": ("The user is allergic to {}", "用户对{}过敏"),
    "diet": ("The user's diet is {}", "用户的饮食习惯是{}"),
    "avoids": ("The user's diet excludes {}", "用户忌口：{}"),
    "condition": ("The user lives with {}", "用户的健康状况：{}"),
    "order": ("The user has an order with the number {}", "用户有一笔订单，订单号是{}"),
    "booking": (
        "The user has a booking with the reservation number {}",
        "用户有一个预订，预订号是{}",
    ),
}
# Some values need another sentence than the rest of their kind. Each has the pattern that tells it.
_VARIANTS = {
    "address": (r"[^\d号號]*", ("The user lives in {}", "用户住在{}")),  # a town
    "condition": ("a wheelchair|轮椅", ("The user gets around in {}", "用户出行使用{}")),
}
# Without the old value, so that no search for it finds a record that seems to confirm it.
_ENDED = {
    "membership_tier": ("The user's earlier membership has ended", "用户原来的会员等级已失效"),
    "address": ("The user has left their earlier address", "用户已不住在原来的地址"),
    "payment_method": ("The user gave up their earlier payment method", "用户已不用原来的支付方式"),
    "diet": ("The user gave up their earlier diet", "用户已改变原来的饮食习惯"),
}
_LIFTED = ("One of the user's earlier constraints has ended", "用户原来的一项限制已解除")


def stated(kind: str, value: str, chinese: bool) -> str:
    pattern, variant = _VARIANTS.get(kind, (None, _STATED[kind]))
    templates = variant if pattern and re.fullmatch(pattern, value) else _STATED[kind]
    return templates[chinese].format(value)


def ended(kind: str, chinese: bool) -> str:
    return _ENDED.get(kind, _LIFTED)[chinese]


def key_for(kind: str, value: str) -> str | None:
    """The key under which a newer statement replaces this one. An order has none."""
    if kind in KEYS or (kind == "diet" and re.fullmatch(MEATLESS, value)):
        return kind
    if kind == "allergy":  # "allergy:peanut", whether the user said peanut or peanuts
        value = re.sub("(?<=[^su])s$|(?<=o)es$", "", re.sub("ies$", "y", value))
    return f"{kind}:{value.removeprefix('a ')}" if kind in CONSTRAINTS else None


def key_of(text: str) -> str | None:
    """The key of a fact that was worded here."""
    if not text.startswith(("The user", "用户")):
        return None
    variants = ((kind, templates) for kind, (_, templates) in _VARIANTS.items())
    for kind, templates in (*_STATED.items(), *_ENDED.items(), *variants):
        for opening, _, closing in (template.partition("{}") for template in templates):
            if text.startswith(opening) and text.endswith(closing):
                value = text.removeprefix(opening).removesuffix(closing)
                return key_for(kind, value) if value else kind
    return None


def is_chinese(text: str) -> bool:
    """Whether the text is mainly Chinese. Two characters weigh about as much as a word."""
    if text.isascii():
        return False
    return len(re.findall("[一-鿿]", text)) > 1.5 * len(re.findall(r"[A-Za-z]{2,}", text))


def is_order(text: str) -> bool:
    return text.startswith(tuple(t.format("") for t in _STATED["order"] + _STATED["booking"]))
