"""The values that a tier, a payment method or a language can take, and one spelling for each.

Both languages share these patterns, since people mix them: 我是 gold member.
"""

import re

from refmem.domain.extraction.spelling import compiled, folded

# A plain tier can stand alone ("I am gold"). The others need a noun ("a regular member").
_PLAIN = r"[sv]?vip(?: ?\d\b)?|gold|silver|platinum|diamond|bronze|premium|elite"
_OTHER = (
    "premier|prime|plus|pro|basic|regular|standard|free|enterprise|business|titanium|emerald"
    "|ruby|sapphire|executive"
)
_PLAIN_ZH = (
    "(?:白金|铂金|钻石|黑金|[金银铜黑普钻])卡|白金|铂金|钻石|黑金|黑钻|黄金|白银|青铜|贵宾|88vip"
)
_OTHER_ZH = (
    r"金牌|银牌|铜牌|普通|高级|超级|至尊|尊享|星钻|皇冠|年费|企业|年度|年卡|季卡|月卡|大(?=会员)"
    r"|终身|[一二三四五六]星级?|l?v\d"
)
PLAIN_TIER = (
    rf"(?:(?:{_OTHER}|{_OTHER_ZH}) ?)?(?:{_PLAIN}|{_PLAIN_ZH})"
    rf"(?: ?(?:{_PLAIN}|plus|medallion))?"
)
TIER = rf"(?:{PLAIN_TIER}|{_OTHER}|{_OTHER_ZH})"

_METHODS = {
    "PayPal": "pay ?pal",
    "Apple Pay": "apple ?pay",
    "Google Pay": "google ?pay|gpay",
    "Samsung Pay": "samsung pay",
    "WeChat Pay": "wechat(?: ?pay)?",
    "Shop Pay": "shop ?pay",
    "Amazon Pay": "amazon pay",
    "Cash App": "cash ?app",
    "Visa": "visa(?: credit| debit)?(?: card|信用卡|卡)?",
    "Mastercard": "master ?card",
    "American Express (Amex)": "(?:amex|american express)(?: card)?",
    "Discover": "discover(?: card)?",
    "credit card": "credit(?: ?cards?)?",
    "debit card": "debit(?: ?cards?)?",
    "gift card": "gift ?cards?",
    "cash on delivery": "cash on delivery",
    "bank transfer": "bank transfers?",
    "wire transfer": "wire(?: transfers?)?",
    "invoice": "invoic(?:e[sd]?|ing)",
    "card": "(?:bank )?cards?",
    "微信": "微信(?:支付|钱包|零钱)?",
    "银行卡": "银行卡|刷卡",
    "银行转账": "(?:银行)?转账",
    "货到付款": "货到付款|到付",
}
_BRANDS = "alipay|venmo|zelle|klarna|afterpay|unionpay|revolut|paytm|skrill|m-?pesa"
_MEANS = (
    "cash|bitcoin|cheque|check|direct debit|ach|sepa|upi|line pay|支付宝|花呗|(?:京东)?白条"
    "|(?:[招工建农中交][一-鿿]?银?行的?)?(?:信用|储蓄|借记)卡|云闪付|京东支付|抖音支付|余额宝?"
    "|银联卡?|现金|数字人民币|礼品卡|八达通"
)
_LAST_FOUR = r",? \(?(?:(?:that )?end(?:ing|s)(?: in| with)? |number |\.{4})\.{0,4}(\d{4})\b"
METHOD = rf"(?:{'|'.join(_METHODS.values())}|{_BRANDS}|{_MEANS})(?:{_LAST_FOUR})?"
# These name a way to pay and nothing else.
PLAIN_METHOD = (
    rf"(?:{_BRANDS}|\w+ ?pay\b|pay ?pal|master ?card|amex|american express|cash (?:app|on delivery)"
    r"|(?:visa|discover|credit|debit) card|bank transfer|direct debit)"
)

LANGUAGES_EN = (
    "english|spanish|french|german|italian|portuguese|dutch|russian|polish|ukrainian|czech|greek"
    "|turkish|arabic|hebrew|persian|farsi|hindi|urdu|bengali|tamil|telugu|punjabi|chinese|mandarin"
    "|cantonese|japanese|korean|vietnamese|thai|indonesian|malay|tagalog|filipino|swedish|danish"
    "|norwegian|finnish|hungarian|romanian|bulgarian|croatian|serbian|catalan|swahili|welsh"
)
LANGUAGE = (
    rf"(?:(?:simplified |traditional |mandarin |brazilian |british |american )?(?:{LANGUAGES_EN})"
    "|[简繁]体(?:中文|字)?|中文|[汉国华]语|普通话|粤语|广东话|闽南[语话]"
    "|(?:[英日韩法德俄泰]|西班牙|葡萄牙|意大利|阿拉伯|越南|印尼)[语文])"
)


def tier(said: str) -> str:
    return re.sub(r"(?i)[sv]?vip|l?v\d", lambda letters: letters[0].upper(), folded(said).title())


def payment_method(said: str) -> str:
    words = folded(said)
    if digits := compiled(_LAST_FOUR).search(words):
        return f"{payment_method(words[: digits.start()])} ending in {digits[1]}"
    for name, spellings in _METHODS.items():
        if compiled(spellings).fullmatch(words):
            return name
    return words.title() if compiled(_BRANDS).fullmatch(words) else words
