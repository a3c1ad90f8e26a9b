"""The usual ways to state a fact about oneself in English. grammar.py explains frames."""

from refmem.domain.extraction.english.introductions import NAME, SURNAME
from refmem.domain.extraction.english.parts import (
    ADVERBS,
    ASK,
    CHANGE,
    FROM,
    I_AM,
    I_DID,
    IS,
    MY,
    OPENS,
    REST,
    SUBJECT,
    WORD,
)
from refmem.domain.extraction.grammar import Frame
from refmem.domain.extraction.orders import CODE, CODES
from refmem.domain.extraction.places import named_place, place, street_address
from refmem.domain.extraction.vocabulary import COMPLETE, LANGUAGE, METHOD, PLAIN_TIER, TIER

_RANK = r"(?:status|tier|level|membership|plan|subscription)"
_PERSON = r"(?:member|subscriber|card ?holder|fl[yi]er)s?"
_SCHEME = r"(?:(?:loyalty|rewards?|club|frequent|card|tier|level|status)[ -]){0,2}"
_A = (
    r"(?:(?:an?|one of your|your) )?(?:(?:loyal|proud|long[ -]?(?:time|term|standing)|paying"
    r"|valued|new|current|lifetime|\w+ing) ){0,2}"
)
_RANKED = (
    rf"(?P<v>{PLAIN_TIER}(?=[ -]{_SCHEME}(?:customers?|clients?|user|guest|card|account)\b"
    rf"|s?{COMPLETE})|{TIER}(?=[ -]{_SCHEME}(?:{_PERSON}|{_RANK})\b))(?:[ -]{_SCHEME}(?:{_PERSON}"
    rf"|{_RANK}|customer))?"
)
_HELD = rf"(?!business plan)(?P<v>{TIER})[ -]{_SCHEME}(?:{_RANK}|{_PERSON})\b"
_MOVED = (
    r"(?:upgraded|downgraded|promoted|demoted|bumped|moved|dropped|switched|went|changed|made it)"
)
_STANDING_IN = (
    r"(?:(?:current|new|loyalty|member|membership|vip|rewards|account|frequent fl[yi]er) ){0,2}"
)
_LAPSED = (
    r"(?:expired|lapsed|ended|r[au]n out|(?:was|been|got|is) (?:cancell?ed|revoked|expired|over"
    r"|gone))"
)
_TIER = (
    Frame(rf"{I_AM}(?:(?:on|in|at|back to|up to|down to) (?:the |your |a )?|{_A}){_RANKED}"),
    Frame(rf"{I_AM}an? member (?:of|at|in|with) (?:the |your )?(?P<v>{PLAIN_TIER})\b"),
    Frame(
        rf"\b(?:i am|my name is|this is) [^,.!?\n]{{1,30}}(?:,| and) (?=an? |\w+ member){_A}"
        rf"{_RANKED}"
    ),
    Frame(
        rf"{I_DID}(?:became|become|reached|hit|made|earned|achieved|(?<=have )been) {_A}{_RANKED}"
    ),
    Frame(
        rf"{I_DID}(?:have|hold|got|bought|joined|renewed|(?:signed up|pay) for|subscribed? to) "
        rf"(?:an? |the |your )?(?:{_HELD}|(?P<w>{PLAIN_TIER})(?: card| account| club| program\w*)?"
        r"(?=[,.!]|$| now))"
    ),
    Frame(
        rf"(?:{I_DID}(?:was |got |been )?{ADVERBS}{_MOVED}(?: my \w+)?|\b{_MOVED} me"
        rf"|{MY}{_STANDING_IN}(?:{_RANK}|account) (?:was |got |has (?:been )?)?{ADVERBS}"
        rf"{_MOVED}) (?:up |down |back )?{FROM}to (?:the |a )?{_RANKED}"
    ),
    Frame(
        rf"(?:{MY}|{OPENS}(?=member|tier|loyalty|status|plan|account|subscription|current))"
        rf"{_STANDING_IN}(?:{_RANK}|account)(?: with you)?{IS}(?:an? |the )?(?P<v>{TIER})"
        rf"(?: {_RANK}| {_PERSON})?{COMPLETE}"
    ),
    Frame(rf"(?:\bas|{OPENS}being) (?=an? |one of|your ){_A}{_RANKED}", presupposed=True),
    Frame(
        rf"\bas (?:someone|somebody|a \w+) (?:with|who (?:has|holds)) (?:an? )?{_HELD}",
        presupposed=True,
    ),
    Frame(rf"{MY}(?:current |new )?{_HELD}(?! (?:has |just )*{_LAPSED})", presupposed=True),
    Frame(rf"{OPENS}{_A}{_RANKED} (?:here|speaking|since \d+)\b"),
    Frame(
        rf"(?:^|\b(?:i am|no),? )not (?:an? )?{TIER}(?: member)?(?: anymore)?[,; -]+(?:but )?{_A}"
        rf"{_RANKED}"
    ),
    Frame(rf"\bi (?:was|used to be) (?:an? )?{TIER}\b[^.!?\n]{{0,30}}? now {_A}{_RANKED}"),
    Frame(rf"{I_AM}no longer (?:on |in )?(?:an? |the )?(?P<v>{TIER}|member)\b", ends=True),
    Frame(
        rf"(?:{I_AM}not|{SUBJECT}do not have) (?:on |in )?(?:an? |the |my )?(?P<v>{TIER}|member)"
        r"(?:[ -]\w+){0,2} any ?(?:more|longer)\b",
        ends=True,
    ),
    Frame(
        rf"(?:{I_DID}(?:lost|cancell?ed|gave up|ended)|{SUBJECT}no longer (?:have|hold)) (?:my "
        r"|an? )?"
        rf"(?P<v>{TIER}(?= {_RANK})|{PLAIN_TIER}{COMPLETE}|membership{COMPLETE})",
        ends=True,
    ),
    Frame(rf"{MY}(?P<v>{TIER}|membership)(?: {_RANK})? (?:has )?{ADVERBS}{_LAPSED}", ends=True),
)

_HOME = r"(?:(?:new|current|home|shipping|delivery|mailing|postal|street|default|correct|updated) )"
_SEND = (
    r"(?:ship|send|deliver|mail|post) (?:(?:it|them|this|that|everything|(?:all )?(?:of )?(?:my"
    r"|the|all|future) (?:\w+ )?\w+) )?to (?:me at |my (?:new )?(?:home|house|place|address)"
    r"(?: at|,|:)? )?"
)
_ADDRESS = (
    Frame(
        rf"(?:{MY}{_HOME}{{0,2}}|{OPENS}(?:the )?{_HOME}{{1,2}}|{OPENS}(?=address ?:"
        rf"|address is \d))address(?: now| on file)?(?:{IS}|,? (?:it is |to )?(?=\d)){REST}",
        named_place,
    ),
    Frame(rf"{CHANGE} (?:my|the) {_HOME}{{0,2}}address {FROM}to:? {REST}", named_place),
    Frame(
        rf"(?:{SUBJECT}(?:live|reside)|(?:{I_AM}(?:an? [\w -]{{1,30}}? )?|{I_DID}been |^)(?:living"
        rf"|based|residing|located)) {ADVERBS}(?:(?:over|out|up|down|here|alone|right"
        rf"|with my \w+) )?(?:in|near|outside(?: of)?|(?<=based )out of) {REST}",
        place,
    ),
    Frame(
        rf"(?:{I_AM}an? resident (?:of|in)|{I_DID}settled in|\bi have lived in|(?:{MY}"
        rf"|{OPENS})home is(?: in)?|\bi call(?= (?:{WORD} ){{1,3}}home\b)) {REST}",
        named_place,
    ),
    Frame(
        rf"(?:{SUBJECT}(?:live|reside)|(?:{I_AM}|{I_DID}been )(?:living|based|residing|located)) "
        rf"{ADVERBS}(?:over )?(?:at|on) {REST}",
        named_place,
    ),
    Frame(
        rf"{I_DID}(?:moved|relocated) (?:house |home |back |over |out )?{FROM}(?:in)?to {REST}",
        place,
    ),
    Frame(
        rf"(?:{I_AM}(?:over )?at(?: number)?|{MY}(?:new )?(?:home|house|place|apartment"
        rf"|flat) is(?: at| on)?) {REST}",
        street_address,
    ),
    Frame(rf"{OPENS}(?P<v>\d[^.!?\n]{{4,80}}?) is my {_HOME}{{0,2}}address\b", street_address),
    Frame(rf"{ASK}{_SEND}{REST}", street_address, guess=True),
    Frame(
        rf"(?:{SUBJECT}no longer live|{SUBJECT}do not live(?=[^.!?]{{1,60}} any ?more)) (?:at|in"
        rf"|on) {REST}",
        place,
        ends=True,
    ),
)

_BY = (
    rf"(?:(?:by|with|using|via|through|in|on) )?(?:my |an? |the )?(?P<v>{METHOD})(?: account)?"
    rf"{COMPLETE}"
)
_PAY = (
    r"(?:pay(?:ing)?|check(?:ing)? ?out|be (?:billed|charged))(?: for (?:\w+ )?\w+| everything"
    r"| my \w+| online)?"
)
_PREFER = (
    rf"{SUBJECT}(?:would )?{ADVERBS}(?:prefer|rather|sooner|(?<!would )(?:like|love))(?: it if you"
    r"| to)?"
)
_BEST = r"(?:(?:preferred|default|usual|favou?rite|go-to|main|primary|new) )"
_WAY_TO_PAY = (
    r"(?:payment(?: method| option| preference| type)?|(?:way|method|form) (?:to pay|of pay\w+))"
)
_PAYMENT = (
    Frame(
        rf"(?:{_PREFER} |\b(?:i|we) {ADVERBS}|{OPENS}(?:always|usually|only) ){_PAY} {ADVERBS}"
        rf"{_BY}"
    ),
    Frame(
        rf"(?:{_PREFER}(?: use| using)?|\b(?:i|we) {ADVERBS}use|{I_DID}switched (?:over )?"
        rf"{FROM}to) {_BY}"
    ),
    Frame(rf"(?:{MY}|{OPENS}){_BEST}?{_WAY_TO_PAY}(?: of choice)?{IS}{_BY}"),
    Frame(rf"{CHANGE} my {_BEST}?{_WAY_TO_PAY} {FROM}to {_BY}"),
    Frame(
        rf"(?:{OPENS}|\b(?:set|make|use|keep) ){_BY} (?:is |as )?{ADVERBS}"
        rf"(?:my (?:{_BEST}?{_WAY_TO_PAY}|(?:default|preference|go-to)\b)|(?:works )?(?:best"
        r"|easiest|better) for me|how i (?:\w+ ){0,2}pay|what i (?:\w+ )?(?:use|prefer))"
    ),
    Frame(
        rf"(?:{ASK}|\b(?:i|we) (?:will|want to|would like to|am) (?:be |always )?)(?:{_PAY}|use"
        rf"|charge(?: it| me| everything)?(?: to)?|bill(?: me)?|put (?:it|everything)) {_BY}",
        guess=True,
    ),
    Frame(
        rf"{SUBJECT}(?:no longer|do not(?=[^.!?]{{1,40}} any ?more)|(?:have )?stopped) (?:use|using"
        rf"|{_PAY}) {_BY}",
        ends=True,
    ),
)

_TONGUE = rf"(?:(?:simple|plain|easy) )?(?P<v>{LANGUAGE})(?: language)?{COMPLETE}"
_TALK = (
    r"(?:reply|respond|answer|speak|talk|write|chat|communicate|continue|converse|text|message"
    r"|e-?mail|contact|address|get back)(?:ing)?(?: back)?(?: (?:to |with )?(?:me|us|you)"
    r"| my questions)?"
)
_REPLIES = (
    r"(?:(?:all|my|your|the) ){0,2}(?:replies|responses|answers|e-?mails|messages|support"
    r"|communications?|correspondence|service|everything|notifications|invoices|receipts|updates"
    r"|texts)"
)
_MY_LANGUAGE = (
    r"(?:(?:(?:preferred|native|first|main|primary|default) )?language(?: preference| of choice)?"
    r"|(?:mother|native) tongue)"
)
_LANGUAGE = (
    Frame(
        rf"{ASK}(?:{_TALK}|(?:send|keep|write|give)(?: me)? {_REPLIES}|do this) {ADVERBS}in "
        rf"{_TONGUE}"
    ),
    Frame(
        rf"{ASK}(?:(?<!can you )speak|write|talk|use|stick (?:to|with)|(?:switch|change) (?:back "
        rf"|over )?{FROM}to) {ADVERBS}{_TONGUE}"
    ),
    Frame(
        rf"(?:{_PREFER}|{SUBJECT}(?:would like|want|need)(?: to)?) (?:(?:(?:that )?you )?{_TALK} "
        rf"|(?:get |receive )?{_REPLIES} |be \w+ed (?:to )?)(?:in )?{_TONGUE}"
    ),
    Frame(
        rf"(?:{SUBJECT}(?:would )?{ADVERBS}prefer(?: to use| using)?|\bi (?:can (?=only))?{ADVERBS}"
        rf"(?:speak|(?<=only )(?:understand|read))|{I_AM}(?:more|most) comfortable(?: \w+ing)?"
        rf"(?: in| with)?) (?:only )?{_TONGUE}"
    ),
    Frame(rf"{I_AM}a native (?P<v>{LANGUAGE}) speaker\b"),
    Frame(
        rf"(?:(?:{MY}|{OPENS}){_MY_LANGUAGE}{IS}|{CHANGE} (?:my|the) {_MY_LANGUAGE} "
        rf"{FROM}to ){_TONGUE}"
    ),
    Frame(
        rf"{OPENS}(?:in )?(?P<v>{LANGUAGE})(?:(?: only)?,? (?:please|pls|plz)\b| only{COMPLETE}"
        rf"| is my {_MY_LANGUAGE}| (?:is|works|would be) (?:\w+ )?(?:best|better|easier|easiest)"
        r"(?: for me|(?=[.,!]|$)))"
    ),
)

_NUMBER = r"(?:number|num|nbr|no|nr|id|code|ref(?:erence)?|confirmation)s?\b\.?"
_BETWEEN = (
    rf"(?:[ ,:#=(\"'-]|{_NUMBER}|(?:is|are|was|it|with|the|under|as|should be|might be|probably"
    r"|actually)\b){1,14}"
)
_NOT_THE_VERB = (
    r"(?<!\bi )(?<!\bwe )(?<!\byou )(?<!please )(?!(?<=\bin )order (?:to|for|that|of)\b)(?<!will )"
    r"(?<!minimum )(?<!executive )(?<!court )(?<!want to )(?<!like to )(?<!need to )(?<!going to )"
    r"(?<!how to )(?<!ing to )(?<!wanna )"
)


def _numbered(nouns: str) -> tuple[Frame, ...]:
    noun = rf"(?:{MY}(?:(?!\w+'s)\w+ )?|{_NOT_THE_VERB}\b)(?:{nouns})s?"
    return (
        Frame(
            rf"{noun}(?:{_BETWEEN}|(?=\d))(?:not #?{CODE}[ ,;-]+(?:it is |but )?#?)?(?P<v>{CODES})",
            presupposed=True,
        ),
        Frame(
            rf"{noun}\b[^#\n]{{1,60}}?(?:(?<=[,.] )|\b(?:the|its|it is|with) |\(|(?= #))"
            rf"(?:{_NUMBER}| ?#)(?:{_BETWEEN})?(?P<v>{CODES})",
            presupposed=True,
        ),
        Frame(
            rf"\b(?P<v>{CODES})(?:[ ,-]+(?:that|which))? (?:is|are) (?:my|the) (?:{nouns})s?\b"
            r"(?! total)"
        ),
    )


FRAMES = {
    "name": NAME,
    "surname": SURNAME,
    "membership_tier": _TIER,
    "address": _ADDRESS,
    "payment_method": _PAYMENT,
    "language": _LANGUAGE,
    "order": _numbered("order|purchase|oder|ordr|ord(?= ?#| no)|po(?= ?#| \\d| n)"),
    "booking": _numbered(
        "booking|reservation|(?<!order )confirmation(?= (?:n|code|#))|pnr|record locator"
    ),
}
