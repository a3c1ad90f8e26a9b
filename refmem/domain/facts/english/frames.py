"""The usual ways to state a fact about oneself in English. grammar.py explains frames."""

from refmem.domain.facts.grammar import Frame
from refmem.domain.facts.names import announced_name, bare_name, full_name, known_name, signature
from refmem.domain.facts.orders import CODE, CODES
from refmem.domain.facts.places import named_place, place, street_address
from refmem.domain.facts.vocabulary import COMPLETE, LANGUAGE, METHOD, PLAIN_TIER, TIER

_ADVERBS = (
    r"(?:(?:also|still|now|just|already|actually|currently|recently|finally|really|definitely"
    r"|officially|always|usually|normally|generally|typically|mostly|mainly|only|ever|often"
    r"|honestly|much|strongly|both|since|indeed|in fact|literally|probably|maybe|do|tend to"
    r"|happen to) ){0,3}"
)
_OPENS = (
    r"(?:^|(?<=[,.!?;:\n(。-]) ?|\b(?:and|but|so|hi|hello|hey|yes|yeah|ok|btw|fyi|also|please"
    r"|pls) )"
)
_I = rf"(?:\b(?:i|we) |{_OPENS}){_ADVERBS}"  # the subject is often left out: "just moved to Leeds"
_I_AM = (
    rf"(?:\b(?:i|we) {_ADVERBS}(?:am|are|m|(?:might|may|should|happen to) be)|{_OPENS}am) "
    rf"{_ADVERBS}"
)
_I_DID = rf"{_I}(?:have )?{_ADVERBS}"
_MY = r"\b(?:my|our) "
_IS = (
    rf"(?: (?:{_ADVERBS}is|should be|would be|has (?:been )?changed to|changed to):? | ?[:=] ?| - "
    rf"|\? (?:it is )?(?=\w+(?: \w+)?\W*$)){_ADVERBS}"
)
_REST = r'"?(?=(?P<v>(?s:.){1,140}))'
_GREETING = (
    r"\b(?:hi|hello|hey|hiya|yo|howdy|greetings|morning|afternoon|evening)(?: there| again"
    r"| team)?[,.! -]{1,3}"
)
_BRIEF = r"(?=(?s:.){0,300}$)"  # "Name: …" in a long text is a pasted form, and anyone's
_FROM = r"(?:from [^,.!?\n]{1,40}? )?"
_STANDING = r"(?:from now on|going forward|in (?:the )?future|always|by default|every time)"
_ASK = (
    rf"(?:{_OPENS}|\b(?:(?:can|could|would|will) (?:you|u|we)|you (?:can|may|should)|you to|let'?s"
    rf"|(?:mind if|if|chance|maybe) (?:you|we) (?:could |can )?|{_STANDING}) ?)(?:(?:please|just"
    r"|always|only|kindly) ){0,2}"
)
_CHANGE = (
    rf"(?:{_ASK}|{_I_DID}(?:(?:want|need|would like) to )?|\bcan i )(?:chang|updat|set|switch"
    r"|correct)(?:ed?)?"
)

_WORD = r"[^\s,.!?]{1,30}"
_PRESENT = r"(?:here|speaking|writing|calling|checking in|following up|reaching out|this side)\b"
_NAME = (
    Frame(
        rf"(?:{_MY}|(?:^|{_GREETING}|btw,? |- )the |{_OPENS}{_BRIEF})(?:(?:full|first|real|legal"
        rf"|preferred|new|given|customer|contact) )?(?:nick)?name{_IS}(?:not \w+,? (?:it is"
        rf"|but) )?{_REST}",
        announced_name,
        needs="name",
    ),
    Frame(
        rf"(?:{_ASK}|\b(?:people|friends|everyone|everybody|they|free to|i (?:would )?(?:prefer"
        rf"|rather|like|want)(?: that| if| it if)? you(?: to)?) |\bjust ){_ADVERBS}(?:calls? me|"
        rf"(?:address|refer to|knows?) me as) {_REST}",
        announced_name,
        needs="call| me as",
    ),
    Frame(
        rf"(?:{_I}(?:go by(?: my \w+ name,?)?|(?:would )?(?:prefer|like|want) (?:to be"
        rf"|being) (?:called|addressed as|known as))|{_I_AM}(?:called|named|known as)|"
        rf"{_I_DID}changed my name to|{_CHANGE} my name to) {_REST}",
        announced_name,
        needs="go by|called|name|known|addressed",
    ),
    Frame(rf"(?:{_OPENS}|{_GREETING})i am (?:actually )?{_REST}", bare_name, needs="i am"),
    Frame(rf"{_I_AM}{_REST}", full_name, needs="i am|i m |we are"),
    Frame(rf"{_OPENS}(?:first |my )name {_REST}", bare_name, needs="name"),
    Frame(
        rf"(?:{_GREETING}(?:this|it) is|^this is(?= (?:{_WORD} ){{1,3}}(?:from|here|speaking"
        rf"|calling)\b)|\byou are (?:speaking|talking|chatting) (?:with|to)) {_REST}",
        bare_name,
        needs="is |you are",
    ),
    Frame(
        rf"(?:^|[.!?] |sorry,? |no,? |actually,? )(?:this|it) is (?:me,? )?{_REST}",
        known_name,
        needs="is ",
    ),
    Frame(
        rf"(?:^this is|\byou have(?: got)?(?= (?:{_WORD} ){{1,3}}(?:here|on the line))) {_REST}",
        full_name,
        needs="this is|you have",
    ),
    Frame(rf"^(?:this|it) is (?={_WORD} (?:again\b|{_PRESENT})){_REST}", bare_name, needs="is "),
    Frame(
        rf"{_OPENS}(?:this is )?(?=(?:{_WORD} ){{1,3}}{_PRESENT}){_REST}",
        full_name,
        needs="here|ing|this side",
    ),
    Frame(
        rf"{_GREETING}(?={_WORD} (?:from {_WORD} )?{_PRESENT}){_REST}",
        bare_name,
        needs="here|ing|this side",
    ),
    Frame(
        rf"(?:^|{_GREETING})(?={_WORD} {_WORD}(?:,| -) (?:\w+ )?(?:order|booking|member|account"
        rf"|customer)\b){_REST}",
        full_name,
        needs="order|booking|member|account|customer",
    ),
    Frame(
        rf"(?:\bintroduce myself[:,. -]+|{_OPENS}myself |\bi am (?:the|a|your) (?:account holder"
        r"|customer|buyer|owner|cardholder), |\bname (?:on|for) (?:the|my) (?:account|profile)"
        rf"{_IS}){_REST}",
        bare_name,
        needs="myself|name|i am",
    ),
    Frame(
        r"\bmy (?:full |nick)?name\b[^.!?\n]{0,50}?(?:[:,](?! (?:is|it|should|if|in case|for)\b)"
        r"|(?:[,.?] it)? is(?: now)?| should (?:be|say|read)) (?=(?P<v>(?s:.){1,60}))",
        full_name,
        needs="name",
    ),
    Frame(
        rf"\b(?:under|for|is) (?=(?:{_WORD},? ){{1,3}}[(-]? ?(?:that|which) is me\b){_REST}",
        bare_name,
        needs="is me",
    ),
    Frame(
        rf"^(?:this|it) is (?={_WORD}, (?:we|i) (?:just )?(?:spoke|talked|called|wrote|chatted"
        rf"|ordered|placed|e-?mailed)){_REST}",
        bare_name,
        needs="is ",
    ),
    Frame(
        rf"\bmy name (?:wrong\w*|incorrectly)[,.! -]+it is {_REST}", announced_name, needs="name"
    ),
    Frame(rf"\bmy nickname,? {_REST}", bare_name, needs="name"),
    Frame(rf"\bi prefer (?={_WORD} to {_WORD}$){_REST}", known_name, needs="prefer"),
    Frame(
        rf"{_OPENS}(?P<v>{_WORD}(?: {_WORD})?) is my name{COMPLETE}",
        announced_name,
        needs="name",
    ),
    Frame(
        r"(?:\b(?:regards|sincerely|best wishes|yours(?: \w+ly)?|signed),?\s|\b(?:cheers|best"
        r"|thanks|thank you|thx)(?: [a-z ]{1,20})?[,.!]?\n|[.!?]\s[-~]+ ?)(?P<v>[^\n]{2,40})$",
        signature,
        needs="\n|regards|sincerely|wishes|yours|signed|-|~",
    ),
)
_SURNAME = (
    Frame(
        rf"(?:{_MY}|{_OPENS}{_BRIEF})(?:last |family |sur)name(?:{_IS}| ){_REST}", announced_name
    ),
)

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
    Frame(rf"{_I_AM}(?:(?:on|in|at|back to|up to|down to) (?:the |your |a )?|{_A}){_RANKED}"),
    Frame(rf"{_I_AM}an? member (?:of|at|in|with) (?:the |your )?(?P<v>{PLAIN_TIER})\b"),
    Frame(
        rf"\b(?:i am|my name is|this is) [^,.!?\n]{{1,30}}(?:,| and) (?=an? |\w+ member){_A}"
        rf"{_RANKED}"
    ),
    Frame(
        rf"{_I_DID}(?:became|become|reached|hit|made|earned|achieved|(?<=have )been) {_A}{_RANKED}"
    ),
    Frame(
        rf"{_I_DID}(?:have|hold|got|bought|joined|renewed|(?:signed up|pay) for|subscribed? to) "
        rf"(?:an? |the |your )?(?:{_HELD}|(?P<w>{PLAIN_TIER})(?: card| account| club| program\w*)?"
        r"(?=[,.!]|$| now))"
    ),
    Frame(
        rf"(?:{_I_DID}(?:was |got |been )?{_ADVERBS}{_MOVED}(?: my \w+)?|\b{_MOVED} me"
        rf"|{_MY}{_STANDING_IN}(?:{_RANK}|account) (?:was |got |has (?:been )?)?{_ADVERBS}"
        rf"{_MOVED}) (?:up |down |back )?{_FROM}to (?:the |a )?{_RANKED}"
    ),
    Frame(
        rf"(?:{_MY}|{_OPENS}(?=member|tier|loyalty|status|plan|account|subscription|current))"
        rf"{_STANDING_IN}(?:{_RANK}|account)(?: with you)?{_IS}(?:an? |the )?(?P<v>{TIER})"
        rf"(?: {_RANK}| {_PERSON})?{COMPLETE}"
    ),
    Frame(rf"(?:\bas|{_OPENS}being) (?=an? |one of|your ){_A}{_RANKED}", presupposed=True),
    Frame(
        rf"\bas (?:someone|somebody|a \w+) (?:with|who (?:has|holds)) (?:an? )?{_HELD}",
        presupposed=True,
    ),
    Frame(rf"{_MY}(?:current |new )?{_HELD}(?! (?:has |just )*{_LAPSED})", presupposed=True),
    Frame(rf"{_OPENS}{_A}{_RANKED} (?:here|speaking|since \d+)\b"),
    Frame(
        rf"(?:^|\b(?:i am|no),? )not (?:an? )?{TIER}(?: member)?(?: anymore)?[,; -]+(?:but )?{_A}"
        rf"{_RANKED}"
    ),
    Frame(rf"\bi (?:was|used to be) (?:an? )?{TIER}\b[^.!?\n]{{0,30}}? now {_A}{_RANKED}"),
    Frame(rf"{_I_AM}no longer (?:on |in )?(?:an? |the )?(?P<v>{TIER}|member)\b", ends=True),
    Frame(
        rf"(?:{_I_AM}not|{_I}do not have) (?:on |in )?(?:an? |the |my )?(?P<v>{TIER}|member)"
        r"(?:[ -]\w+){0,2} any ?(?:more|longer)\b",
        ends=True,
    ),
    Frame(
        rf"(?:{_I_DID}(?:lost|cancell?ed|gave up|ended)|{_I}no longer (?:have|hold)) (?:my |an? )?"
        rf"(?P<v>{TIER}(?= {_RANK})|{PLAIN_TIER}{COMPLETE}|membership{COMPLETE})",
        ends=True,
    ),
    Frame(rf"{_MY}(?P<v>{TIER}|membership)(?: {_RANK})? (?:has )?{_ADVERBS}{_LAPSED}", ends=True),
)

_HOME = r"(?:(?:new|current|home|shipping|delivery|mailing|postal|street|default|correct|updated) )"
_SEND = (
    r"(?:ship|send|deliver|mail|post) (?:(?:it|them|this|that|everything|(?:all )?(?:of )?(?:my"
    r"|the|all|future) (?:\w+ )?\w+) )?to (?:me at |my (?:new )?(?:home|house|place|address)"
    r"(?: at|,|:)? )?"
)
_ADDRESS = (
    Frame(
        rf"(?:{_MY}{_HOME}{{0,2}}|{_OPENS}(?:the )?{_HOME}{{1,2}}|{_OPENS}(?=address ?:"
        rf"|address is \d))address(?: now| on file)?(?:{_IS}|,? (?:it is |to )?(?=\d)){_REST}",
        named_place,
    ),
    Frame(rf"{_CHANGE} (?:my|the) {_HOME}{{0,2}}address {_FROM}to:? {_REST}", named_place),
    Frame(
        rf"(?:{_I}(?:live|reside)|(?:{_I_AM}(?:an? [\w -]{{1,30}}? )?|{_I_DID}been |^)(?:living"
        rf"|based|residing|located)) {_ADVERBS}(?:(?:over|out|up|down|here|alone|right"
        rf"|with my \w+) )?(?:in|near|outside(?: of)?|(?<=based )out of) {_REST}",
        place,
    ),
    Frame(
        rf"(?:{_I_AM}an? resident (?:of|in)|{_I_DID}settled in|\bi have lived in|(?:{_MY}"
        rf"|{_OPENS})home is(?: in)?|\bi call(?= (?:{_WORD} ){{1,3}}home\b)) {_REST}",
        named_place,
    ),
    Frame(
        rf"(?:{_I}(?:live|reside)|(?:{_I_AM}|{_I_DID}been )(?:living|based|residing|located)) "
        rf"{_ADVERBS}(?:over )?(?:at|on) {_REST}",
        named_place,
    ),
    Frame(
        rf"{_I_DID}(?:moved|relocated) (?:house |home |back |over |out )?{_FROM}(?:in)?to {_REST}",
        place,
    ),
    Frame(
        rf"(?:{_I_AM}(?:over )?at(?: number)?|{_MY}(?:new )?(?:home|house|place|apartment"
        rf"|flat) is(?: at| on)?) {_REST}",
        street_address,
    ),
    Frame(rf"{_OPENS}(?P<v>\d[^.!?\n]{{4,80}}?) is my {_HOME}{{0,2}}address\b", street_address),
    Frame(rf"{_ASK}{_SEND}{_REST}", street_address, guess=True),
    Frame(
        rf"(?:{_I}no longer live|{_I}do not live(?=[^.!?]{{1,60}} any ?more)) (?:at|in|on) {_REST}",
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
    rf"{_I}(?:would )?{_ADVERBS}(?:prefer|rather|sooner|(?<!would )(?:like|love))(?: it if you"
    r"| to)?"
)
_BEST = r"(?:(?:preferred|default|usual|favou?rite|go-to|main|primary|new) )"
_WAY_TO_PAY = (
    r"(?:payment(?: method| option| preference| type)?|(?:way|method|form) (?:to pay|of pay\w+))"
)
_PAYMENT = (
    Frame(
        rf"(?:{_PREFER} |\b(?:i|we) {_ADVERBS}|{_OPENS}(?:always|usually|only) ){_PAY} {_ADVERBS}"
        rf"{_BY}"
    ),
    Frame(
        rf"(?:{_PREFER}(?: use| using)?|\b(?:i|we) {_ADVERBS}use|{_I_DID}switched (?:over )?"
        rf"{_FROM}to) {_BY}"
    ),
    Frame(rf"(?:{_MY}|{_OPENS}){_BEST}?{_WAY_TO_PAY}(?: of choice)?{_IS}{_BY}"),
    Frame(rf"{_CHANGE} my {_BEST}?{_WAY_TO_PAY} {_FROM}to {_BY}"),
    Frame(
        rf"(?:{_OPENS}|\b(?:set|make|use|keep) ){_BY} (?:is |as )?{_ADVERBS}"
        rf"(?:my (?:{_BEST}?{_WAY_TO_PAY}|(?:default|preference|go-to)\b)|(?:works )?(?:best"
        r"|easiest|better) for me|how i (?:\w+ ){0,2}pay|what i (?:\w+ )?(?:use|prefer))"
    ),
    Frame(
        rf"(?:{_ASK}|\b(?:i|we) (?:will|want to|would like to|am) (?:be |always )?)(?:{_PAY}|use"
        rf"|charge(?: it| me| everything)?(?: to)?|bill(?: me)?|put (?:it|everything)) {_BY}",
        guess=True,
    ),
    Frame(
        rf"{_I}(?:no longer|do not(?=[^.!?]{{1,40}} any ?more)|(?:have )?stopped) (?:use|using"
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
        rf"{_ASK}(?:{_TALK}|(?:send|keep|write|give)(?: me)? {_REPLIES}|do this) {_ADVERBS}in "
        rf"{_TONGUE}"
    ),
    Frame(
        rf"{_ASK}(?:(?<!can you )speak|write|talk|use|stick (?:to|with)|(?:switch|change) (?:back "
        rf"|over )?{_FROM}to) {_ADVERBS}{_TONGUE}"
    ),
    Frame(
        rf"(?:{_PREFER}|{_I}(?:would like|want|need)(?: to)?) (?:(?:(?:that )?you )?{_TALK} "
        rf"|(?:get |receive )?{_REPLIES} |be \w+ed (?:to )?)(?:in )?{_TONGUE}"
    ),
    Frame(
        rf"(?:{_I}(?:would )?{_ADVERBS}prefer(?: to use| using)?|\bi (?:can (?=only))?{_ADVERBS}"
        rf"(?:speak|(?<=only )(?:understand|read))|{_I_AM}(?:more|most) comfortable(?: \w+ing)?"
        rf"(?: in| with)?) (?:only )?{_TONGUE}"
    ),
    Frame(rf"{_I_AM}a native (?P<v>{LANGUAGE}) speaker\b"),
    Frame(
        rf"(?:(?:{_MY}|{_OPENS}){_MY_LANGUAGE}{_IS}|{_CHANGE} (?:my|the) {_MY_LANGUAGE} "
        rf"{_FROM}to ){_TONGUE}"
    ),
    Frame(
        rf"{_OPENS}(?:in )?(?P<v>{LANGUAGE})(?:(?: only)?,? (?:please|pls|plz)\b| only{COMPLETE}"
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
    noun = rf"(?:{_MY}(?:(?!\w+'s)\w+ )?|{_NOT_THE_VERB}\b)(?:{nouns})s?"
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
    "name": _NAME,
    "surname": _SURNAME,
    "membership_tier": _TIER,
    "address": _ADDRESS,
    "payment_method": _PAYMENT,
    "language": _LANGUAGE,
    "order": _numbered("order|purchase|oder|ordr|ord(?= ?#| no)|po(?= ?#| \\d| n)"),
    "booking": _numbered(
        "booking|reservation|(?<!order )confirmation(?= (?:n|code|#))|pnr|record locator"
    ),
}
