"""The one wording of each standard fact.

Equal facts merge only if their texts are equal (M2), so however the user put it, the text comes
from here. Each holds the words that people use to ask for it, since recall may be by keyword alone.
"""

import re

KEYS = ("name", "membership_tier", "address", "payment_method", "language")
PINNED_KEYS = ("name", "membership_tier", "payment_method", "language")  # who the user is (M3)

# In English, then in Chinese.
_STATED = {
    "name": ("The user's name is {}", "用户的名字（姓名）叫{}"),
    "membership_tier": ("The user's membership tier is {}", "用户的会员等级是{}"),
    "address": (
        "The user's address (where they live or take delivery) is {}",
        "用户住在{}（家庭或收货地址）",
    ),
    "payment_method": (
        "The user prefers to pay by {} (payment method)",
        "用户偏好用{}付款（支付方式）",
    ),
    "language": ("The user's preferred language is {}", "用户偏好的语言是{}"),
    "order": ("The user has an order with the number {}", "用户有一个订单，订单号是{}"),
    "booking": (
        "The user has a booking (reservation) with the number {}",
        "用户有一个预订（订单），预订号是{}",
    ),
}
# Without the old value, so that no search for it finds a record that seems to confirm it.
_ENDED = {
    "membership_tier": ("The user's earlier membership has ended", "用户原来的会员等级已失效"),
    "address": ("The user has left their earlier address", "用户已不住在原来的地址"),
    "payment_method": ("The user gave up their earlier payment method", "用户已不用原来的支付方式"),
}


def stated(kind: str, value: str, chinese: bool) -> str:
    return _STATED[kind][chinese].format(value)


def ended(key: str, chinese: bool) -> str:
    return _ENDED[key][chinese]


def key_of(text: str) -> str | None:
    """The key of a fact that was worded here."""
    for key in KEYS:
        for template in (*_STATED[key], *_ENDED.get(key, ())):
            opening, _, closing = template.partition("{}")
            if text.startswith(opening) and text.endswith(closing):
                return key
    return None


def is_chinese(text: str) -> bool:
    """Whether the text is mainly Chinese. Two characters weigh about as much as a word."""
    if text.isascii():
        return False
    return len(re.findall("[一-鿿]", text)) > 1.5 * len(re.findall(r"[A-Za-z]{2,}", text))


def is_order(text: str) -> bool:
    return text.startswith(tuple(t.format("") for t in _STATED["order"] + _STATED["booking"]))
