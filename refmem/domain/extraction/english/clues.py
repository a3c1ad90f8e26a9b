"""Words that tie a value to the user, whatever the sentence's shape. grammar.py explains clues."""

from refmem.domain.extraction.grammar import Frame
from refmem.domain.extraction.orders import CODE, CODES
from refmem.domain.extraction.places import STREET_WORDS, street_address
from refmem.domain.extraction.vocabulary import COMPLETE, LANGUAGE, METHOD, PLAIN_TIER, TIER

_HABIT = (
    r"\b(?:prefer\w*|rather|always|usual\w*|normal\w*|general\w*|typical\w*|most(?:ly| of the time"
    r"| comfortable)|mainly|only|exclusively|go-to|default|primary|favou?rite|(?:of|first) choice"
    r"|stick\w*|tend|habit|from now on|going forward|in (?:the )?future|every ?(?:time|thing)"
    r"|these days|nowadays|best|better|happier|happiest|easier|easiest|comfortable|convenient"
    r"|suits|all (?:of )?my|whenever|where possible)\b"
)

_RANK = (
    r"(?:members?(?:hip)?|status(?: holder)?|tier|level|plan|subscri(?:ber|ption)|program\w*|club"
    r"|card ?holder|fl[yi]er)"
)
_HOLDER = r"(?:customers?|clients?|user|account|guest|shopper|buyer|patron|travell?er)"
_SCHEME = r"(?:[ -](?:loyalty|rewards?|club|frequent|card|tier|level|status)){0,2}"
_MINE = (
    r"\b(?:i|we)\b.*\b(?:am|are|have|hold|had|got|been|belong|enrolled|joined|qualified|reached"
    r"|pay|paying|subscribed?|purchased|bought|renewed|upgraded|use|earned|keep|using|carry"
    r"|maintain|enjoy|retain|attained|achieved|obtained|received|signed up|chose|took|switched)\b"
    r"(?: (?!\w+ing )[\w-]+){0,4} §|\b(?:my|our) (?:\w+ )?(?:account|profile|card|app|status|tier"
    r"|level|membership|plan|company|team|organi[sz]ation|business|firm)\b.*\b(?:is|has|says"
    r"|shows?|reads|lists me as|to)(?: \w+){0,2} §|\b(?:made|for making|gave|granted|awarded|put"
    r"|have|has|shows?|lists?|got|(?:upgrad|mov|bump|promot)(?:ed|ing)) (?:me|us)\b(?: \w+){0,3} §"
    r"|\byou are \w+ing (?:to|with) an? (?:\w+ )?§"
)
_FRAGMENT = (
    r"^(?:(?:an?|just|been|still|now|also|(?:fyi|btw|ps|note):?|proud|loyal|happy|current|on|the"
    r"|long[ -]?\w+|\w+[ -]years?) )*§(?: (?:here|btw|fyi|too|now|since \w+(?: \w+){0,2}"
    r"|for (?:\w+ ){0,3}\w+|of \w+ years|with you(?: guys)?))*$"
)
_NOT_HELD = (
    r"\b(?:about|regarding|interest\w*|curious|looking|away|short|close|almost|nearly|eligible"
    r"|enough|towards?|want\w*|like|need|trying|hop\w+|aiming|buying|applying|applied|waiting"
    r"|offer\w*|invit\w+|see\w*|saw|read|question|can|could|will|would|please|be|become|becoming"
    r"|get|getting|from|for an?|asking|comparing|between|trial)\b.*§|§ (?:or|for (?:my|a friend"
    r"|him|her))\b|§.* (?:before|once|ago|back then|in the past)\b"
)
_TIER = (
    Frame(
        rf"\b(?!(?<!\bthe )(?<!\byour )business plan)(?P<v>{PLAIN_TIER}(?={_SCHEME} {_HOLDER})"
        rf"|{TIER}(?={_SCHEME}[ -]{_RANK})){_SCHEME}[ -](?:{_RANK}|{_HOLDER})(?: (?:customer"
        rf"|member))?{COMPLETE}",
        cue=f"{_MINE}|{_FRAGMENT}",
        veto=_NOT_HELD,
    ),
    Frame(rf"\b(?P<v>[sv]?vip|premium){COMPLETE}", cue=rf"{_MINE}|^been §", veto=_NOT_HELD),
    Frame(
        rf"\b(?P<v>{PLAIN_TIER}){COMPLETE}",
        cue=rf"{_MINE}|^been §",
        veto=_NOT_HELD,
        topic=(
            r"\b(?:member\w*|loyalty|tier|status|account|points|miles|app|system|profile|upgrad\w+"
            r"|been \w+ (?:for|since))\b"
        ),
    ),
    Frame(
        rf"\b(?P<v>{PLAIN_TIER}){COMPLETE}",
        cue="^§$",
        topic=(
            r"\bi (?:am|have)(?: (?!not\b|no\b|\w+ing\b)[\w,]+){0,8} (?:tier|status|level"
            rf"|member)(?:,| -) (?:{PLAIN_TIER})"
        ),
    ),
)

_PAYING = r"\b(?:pay\w*|paid|check ?out|bill\w*|charg\w+|purchases?|invoiced)\b"
_ALSO_WORDS = (
    r"(?:check|card|credit|wire|discover|stripe|affirm|cod|ach|pix|crypto|bitcoin|wechat(?! ?pay)"
    r"|invoice|gift|visa|cash|debit)"
)
_LIKED = (
    rf"(?:{_HABIT}|\b(?:i|we) (?:really |just )?(?:like|love|swear by|am all about|go (?:with"
    r"|for))|\b(?:keep|continue|carry on) (?:paying|using))(?: \w+){0,5} §|§(?: \w+){0,4} "
    rf"{_HABIT}|§ is how (?:\w+ ){{1,3}}pays?\b|\bnow (?:it is|i use) §|\b(?:all|any|every"
    r"|future) (?:\w+ ){0,4}(?:billed|charged|paid|go|goes|put)(?: \w+){1,2} §|\b(?:i|we) "
    r"(?:pay|settle|buy)(?: \w+){1,5} §"
)
_NOT_PAYING = (
    r"§ (?:\w+ly |always |only )(?!works (?:best|better|for me)|is|please)[a-z]+|\b(?:you|your"
    r"|they|site|app) (?:\w+ ){0,2}(?:accepts?|takes?|offers?|supports?)|refund|\bwill go|\d "
    r"(?:\w+ )?§"
)
_MEANS = rf"\b(?!(?<!by )(?<!with )(?<!my )cards?\b)(?P<v>{METHOD}){COMPLETE}"
_PAYMENT = (
    Frame(
        rf"\b(?!{_ALSO_WORDS}s?\b(?<!\bcash(?= on delivery| app)))(?P<v>{METHOD})(?: account)?"
        rf"{COMPLETE}",
        cue=_LIKED,
        veto=_NOT_PAYING,
    ),
    Frame(
        _MEANS,
        cue=(
            rf"^(?=.*(?:{_LIKED}))(?:.*\b(?:by|via|through|use|using|on"
            r"|pay(?:ing)?(?: \w+){0,3}) (?:my |an? )?§|(?:(?:keep|make) )?(?:my )?§ (?:is|as"
            r"|works|only))"
        ),
        veto=_NOT_PAYING,
        topic=rf"{_PAYING}|default|transfer|(?:credit|debit) card|cash|visa",
    ),
    Frame(
        _MEANS,
        cue=(
            rf"^(?=.*(?:{_LIKED})).*\b(?:with|(?:stick|switch|bill|charg|default)\w* to|do|like"
            r"|prefer|be|is|my) §"
        ),
        veto=_NOT_PAYING,
        topic=rf"{_PAYING}|(?:credit|debit) card|(?:with|prefer|my) visa",
    ),
    Frame(
        _MEANS,
        cue=r"^(?:just |only )?§(?: please| only| for me)?$",
        topic=r"\b(?:(?:as|like) (?:always|usual)|for me|every time)\b",
    ),
    Frame(
        rf"\b(?P<v>{METHOD})(?:[ -]only)?(?: (?:kind|sort|type) of)? (?:person|guy|girl|gal|user"
        r"|fan|household)\b",
        cue=r"\b(?:am|are) (?:\w+ ){1,4}§",
    ),
)

_TALKING = (
    r"\b(?:repl(?:y|ies|ying)|respon\w+|answer\w*|speak\w*|spoke|wrote|talk\w*|writ(?:e|ing)"
    r"|chat\w*|communicat\w+|continu\w+|conversation|e-?mails?|messages?|support|help"
    r"|correspond\w+|notifications?|keep (?:it|this|things|to)|explain (?:it|this|that|things)"
    r"|do this|carry on)\b"
)
_WANTED = (
    r"\b(?:please|pls|make sure|appreciate|would (?:like|love)|want|need|mind|(?:possible|ok|okay"
    r"|alright) (?:to|if)|any chance|(?:can|could|would) (?:you|u|we|i)|let'?s)\b|^(?:just )?"
    r"(?:keep|talk|send|answer|reply|respond)\b"
)
_NOT_TALKING = (
    r"\b(?:translat\w+|say|word|learn\w*|stud\w+|teach\w*|practi[cs]\w+|improv\w+|class\w*"
    r"|lessons?|course|order\w*|eat\w*|cook\w*|food|dinner|cuisine|watch\w*|subtitles|songs?|poem"
    r"|essay|story|letter|article|books?|names?|degree|grades?)\b|\b(?:write|draft|compose) "
    r"(?:me )?(?:an?|some|\d+) |\bmy §|\bthe §|\b(?:am|are) (?!in )(?:\w+ )?§|§ is (?:the )?only"
)
_LANGUAGE = (
    Frame(
        rf"\b(?P<v>{LANGUAGE}){COMPLETE}",
        cue=(
            rf"^(?=.*{_TALKING})(?=.*(?:{_WANTED}|{_HABIT})).*\b(?:in|to|use|using"
            rf"|speak(?<!you speak)|speaking|spoke|used) §|^(?=.*{_HABIT})(?:.*\b(?:i|me|my)\b"
            r"|(?:\w+ )?§(?: \w+){0,4}$)"
        ),
        veto=_NOT_TALKING,
    ),
)

_STREET = (
    r"(?<![\w#$.,/-])(?<!flat )(?<!apt )(?<!unit )(?=(?:(?:flat|apt|apartment|unit"
    rf"|suite) \w+,? )?\d{{1,5}}[a-z]?(?:[/-]\d+)?,? (?:[a-z\d.']+ ){{0,4}}?(?:{STREET_WORDS})"
    r"|p\.?o\.? box \d)(?=(?P<v>(?s:.){1,140}))"
)
_ELSEWHERE = (
    r"\b(?:work\w*|office|store|shop|branch|warehouse|hotel|billing|returns?|label|gift|pick\w*"
    r"|meet\w*|staying|visiting|driver|courier|(?:is|are|been|got|you|they|driver|it) (?:\w+ )?"
    r"(?<!be )(?:delivered|shipped|sent)|^(?:delivered|shipped|sent)|went|left|lived|from(?! now)"
    r"|moving|buy\w*|rent\w*|sell\w*|your|e-?mail)\b.*§"
)
_ADDRESS = (
    Frame(
        _STREET,
        street_address,
        cue=(
            r"\b(?:address|home|(?:new|my|our) (?:place|house|flat|apartment)|(?:(?:i|we|am"
            r"|are)(?: \w+)? |^(?:now )?)(?:live|living|stay)|(?:find|reach) me|am in (?:apartment"
            r"|apt|flat|unit)|deliveries|(?:my|our) (?:orders|packages|parcels|mail|post|stuff)|"
            r"(?:future|all(?: my)?) (?:orders|packages|parcels|mail)|from now on|going forward)\b"
        ),
        veto=_ELSEWHERE,
    ),
    Frame(
        _STREET,
        street_address,
        cue=r"^(?:(?:\w+ ){0,3}(?:is|at|be|to|use|now):? |\w+: )?§",
        veto=_ELSEWHERE,
        topic=(
            r"\b(?:(?:my|our|new|shipping|delivery) address|chang\w+ address|address (?:you have"
            r"|on file|is (?:wrong|old)|(?:has )?change)\w*|(?<!has )moved|(?:new|my|our) (?:place"
            r"|home|house))\b"
        ),
    ),
    Frame(
        _STREET,
        street_address,
        guess=True,
        cue=(
            r"\b(?:ship|shipped|deliver|delivered|send|sent|mail|post|go|come)\b.* to:? §"
            r"|\bship to:? §"
        ),
        veto=_ELSEWHERE,
    ),
)

_OTHER_NUMBER = (
    r"\b(?:phone|mobile|cell|tel|call|text|fax|zip|post\w*|tracking|ticket|case|invoice|account"
    r"|user|member\w*|customer|card|flight|model|sku|item|product|part|serial|coupon|promo|voucher"
    r"|discount|error|total|price|amount|apt|unit|suite|box|room|issue|pr|booking|reservation"
    r"|e-?mail(?! says)|pin|password|like|his|her|their)\b.{0,40}§|\w's .*§|(?:status|code) §"
)
_NUMBERED = rf"(?<![\w$£€.@/-])(?<!\d,)(?=[a-z\d-]{{5}})(?=[a-z\d-]{{0,12}}\d{{3}})(?P<v>{CODES})"
_ORDER = (
    Frame(
        rf"\b(?=ord(?:er)?-?\d|ord(?:er)?-)(?P<v>{CODE})",
        presupposed=True,
        cue="§",
        veto=r"\blike §",
    ),
    Frame(
        _NUMBERED,
        presupposed=True,
        cue=(
            r"(?:#|\b(?:number|no|id|ref|reference)\b.{0,24}|\border\b.{0,40}\bis "
            r"|\borders?\b.{0,40}(?:\(|: ?)|\b(?:cancel|return|track|check|find|refund|about"
            r"|regarding|re:?|(?:update|status|news|check\w*|up|on|problem|issue|help|wrong"
            r"|happened|waiting) (?:on|of|for|with|to)|where is|look up|(?:parcel|package|delivery"
            r"|refund|invoice) for|(?:items?|things?|parts?) (?:from|in|of)) |^"
            r"(?:(?:it|that|the other|the \w+ one|other one) )?is )§"
        ),
        veto=_OTHER_NUMBER,
        topic=r"(?<!\bin )\b(?:orders?|ordered|purchased?|receipt|bought)\b",
    ),
    Frame(
        _NUMBERED,
        presupposed=True,
        cue="^§",
        topic=r"\border (?:id|number|no)\b[^.!?\d]{0,40} - \w*\d",
    ),
    Frame(
        _NUMBERED,
        presupposed=True,
        cue="# ?§",
        veto=_OTHER_NUMBER,
        topic=(
            r"\b(?:package|parcel|arriv\w+|ship\w*|deliver\w*|dispatch\w*|refund\w*|return\w*"
            r"|cancel\w*|where is)\b"
        ),
    ),
)

CLUES = {
    "membership_tier": _TIER,
    "address": _ADDRESS,
    "payment_method": _PAYMENT,
    "language": _LANGUAGE,
    "order": _ORDER,
}
