"""The ways to give one's name in English. grammar.py explains frames."""

from refmem.domain.extraction.english.parts import (
    ADVERBS,
    ASK,
    BRIEF,
    CHANGE,
    GREETING,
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
from refmem.domain.extraction.names import (
    announced_name,
    bare_name,
    full_name,
    known_name,
    signature,
)
from refmem.domain.extraction.vocabulary import COMPLETE

_PRESENT = r"(?:here|speaking|writing|calling|checking in|following up|reaching out|this side)\b"
NAME = (
    Frame(
        rf"(?:{MY}|(?:^|{GREETING}|btw,? |- )the |{OPENS}{BRIEF})(?:(?:full|first|real|legal"
        rf"|preferred|new|given|customer|contact) )?(?:nick)?name{IS}(?:not \w+,? (?:it is"
        rf"|but) )?{REST}",
        announced_name,
        needs="name",
    ),
    Frame(
        rf"(?:{ASK}|\b(?:people|friends|everyone|everybody|they|free to|i (?:would )?(?:prefer"
        rf"|rather|like|want)(?: that| if| it if)? you(?: to)?) |\bjust ){ADVERBS}(?:calls? me|"
        rf"(?:address|refer to|knows?) me as) {REST}",
        announced_name,
        needs="call| me as",
    ),
    Frame(
        rf"(?:{SUBJECT}(?:go by(?: my \w+ name,?)?|(?:would )?(?:prefer|like|want) (?:to be"
        rf"|being) (?:called|addressed as|known as))|{I_AM}(?:called|named|known as)|"
        rf"{I_DID}changed my name to|{CHANGE} my name to) {REST}",
        announced_name,
        needs="go by|called|name|known|addressed",
    ),
    Frame(rf"(?:{OPENS}|{GREETING})i am (?:actually )?{REST}", bare_name, needs="i am"),
    Frame(rf"{I_AM}{REST}", full_name, needs="i am|i m |we are"),
    Frame(rf"{OPENS}(?:first |my )name {REST}", bare_name, needs="name"),
    Frame(
        rf"(?:{GREETING}(?:this|it) is|^this is(?= (?:{WORD} ){{1,3}}(?:from|here|speaking"
        rf"|calling)\b)|\byou are (?:speaking|talking|chatting) (?:with|to)) {REST}",
        bare_name,
        needs="is |you are",
    ),
    Frame(
        rf"(?:^|[.!?] |sorry,? |no,? |actually,? )(?:this|it) is (?:me,? )?{REST}",
        known_name,
        needs="is ",
    ),
    Frame(
        rf"(?:^this is|\byou have(?: got)?(?= (?:{WORD} ){{1,3}}(?:here|on the line))) {REST}",
        full_name,
        needs="this is|you have",
    ),
    Frame(rf"^(?:this|it) is (?={WORD} (?:again\b|{_PRESENT})){REST}", bare_name, needs="is "),
    Frame(
        rf"{OPENS}(?:this is )?(?=(?:{WORD} ){{1,3}}{_PRESENT}){REST}",
        full_name,
        needs="here|ing|this side",
    ),
    Frame(
        rf"{GREETING}(?={WORD} (?:from {WORD} )?{_PRESENT}){REST}",
        bare_name,
        needs="here|ing|this side",
    ),
    Frame(
        rf"(?:^|{GREETING})(?={WORD} {WORD}(?:,| -) (?:\w+ )?(?:order|booking|member|account"
        rf"|customer)\b){REST}",
        full_name,
        needs="order|booking|member|account|customer",
    ),
    Frame(
        rf"(?:\bintroduce myself[:,. -]+|{OPENS}myself |\bi am (?:the|a|your) (?:account holder"
        r"|customer|buyer|owner|cardholder), |\bname (?:on|for) (?:the|my) (?:account|profile)"
        rf"{IS}){REST}",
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
        rf"\b(?:under|for|is) (?=(?:{WORD},? ){{1,3}}[(-]? ?(?:that|which) is me\b){REST}",
        bare_name,
        needs="is me",
    ),
    Frame(
        rf"^(?:this|it) is (?={WORD}, (?:we|i) (?:just )?(?:spoke|talked|called|wrote|chatted"
        rf"|ordered|placed|e-?mailed)){REST}",
        bare_name,
        needs="is ",
    ),
    Frame(rf"\bmy name (?:wrong\w*|incorrectly)[,.! -]+it is {REST}", announced_name, needs="name"),
    Frame(rf"\bmy nickname,? {REST}", bare_name, needs="name"),
    Frame(rf"\bi prefer (?={WORD} to {WORD}$){REST}", known_name, needs="prefer"),
    Frame(
        rf"{OPENS}(?P<v>{WORD}(?: {WORD})?) is my name{COMPLETE}",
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
SURNAME = (
    Frame(rf"(?:{MY}|{OPENS}{BRIEF})(?:last |family |sur)name(?:{IS}| ){REST}", announced_name),
)
