"""How people state facts about themselves in English. grammar.py explains the parts."""

from refmem.domain.facts.grammar import Frame, Grammar
from refmem.domain.facts.names import announced_name, bare_name, known_name
from refmem.domain.facts.orders import CODE, CODES
from refmem.domain.facts.places import named_place, place, street_address
from refmem.domain.facts.vocabulary import LANGUAGE, METHOD, PLAIN_TIER, TIER

_ADVERBS = (
    r"(?:(?:also|still|now|just|already|actually|currently|recently|finally|really|definitely"
    r"|officially|always|usually|normally|generally|typically|mostly|mainly|only|often|honestly"
    r"|much|strongly|both|since|indeed|in fact|literally|probably|maybe|do|tend to) ){0,3}"
)
_OPENS = r"(?:^|(?<=[,.!?;:\n(。-]) ?|\b(?:and|but|so|hi|hello|hey|yes|yeah|ok|btw|fyi|also|please|pls) )"
_I = rf"(?:\b(?:i|we) |{_OPENS}){_ADVERBS}"  # the subject is often left out: "just moved to Leeds"
_I_AM = rf"(?:\b(?:i|we) {_ADVERBS}(?:am|are|m|(?:might|may|should|happen to) be)|{_OPENS}am) {_ADVERBS}"
_I_DID = rf"{_I}(?:have )?{_ADVERBS}"
_MY = r"\b(?:my|our) "
_IS = rf"(?: (?:{_ADVERBS}is|should be|would be|has (?:been )?changed to|changed to):? | ?[:=] ?){_ADVERBS}"
_REST = r'"?(?=(?P<v>(?s:.){1,140}))'
# What follows a complete value, as "medallist" in "gold medallist" and "wine" in "French wine" do not.
_DONE = (
    r"(?= ?(?:$|[^a-z0-9 '-]|- )| (?:and|but|so|or|now|not|i|my|we|with|for|in|on|at|as|since|if|when"
    r"|because|to|over|from|here|too|though|btw|please|pls|plz|thanks|only|instead|again|already|can"
    r"|do|does|is|it|what|where|why|how|last|this|these|today|yesterday|going|whenever|every|all|\w+ly"
    r"|anymore|any|right|actually|always|rather|most|lol|by|after|the|you|that|who|which|thank)\b)"
)
_GREETING = r"\b(?:hi|hello|hey|hiya|morning|afternoon|evening)(?: there| again| team)?[,.! -]{1,3}"
_BRIEF = r"(?=(?s:.){0,300}$)"  # "Name: …" in a long text is a pasted form, and anyone's
_FROM = r"(?:from [^,.!?\n]{1,40}? )?"
_STANDING = r"(?:from now on|going forward|in (?:the )?future|always|by default|every time)"
_ASK = rf"(?:{_OPENS}|\b(?:(?:can|could|would|will) (?:you|u|we)|you (?:can|may|should)|you to|let'?s|if (?:you|we) (?:could |can )?|{_STANDING}) ?)(?:(?:please|just|always|only|kindly) ){{0,2}}"
_CHANGE = rf"(?:{_ASK}|{_I_DID}(?:(?:want|need|would like) to )?|\bcan i )(?:chang|updat|set|switch|correct)(?:ed?)?"

_NAME = (
    Frame(
        rf"(?:{_MY}|(?:^|{_GREETING})the |{_OPENS}{_BRIEF})(?:(?:full|first|real|legal|preferred|new|given) )?name{_IS}"
        rf"(?:not \w+,? (?:it is|but) )?{_REST}",
        announced_name,
    ),
    Frame(
        rf"(?:{_ASK}|\b(?:people|friends|everyone|everybody|they|free to) |\bjust )"
        rf"(?:calls? me|address me as|refer to me as) {_REST}",
        announced_name,
    ),
    Frame(
        rf"(?:{_I}(?:go by|(?:prefer|like) (?:to be|being) called)|{_I_AM}(?:called|named|known as)"
        rf"|{_I_DID}changed my name to|{_CHANGE} my name to) {_REST}",
        announced_name,
    ),
    Frame(rf"(?:{_OPENS}|{_GREETING})i am (?:actually )?{_REST}", bare_name),
    Frame(rf"{_I_AM}{_REST}", known_name),
    Frame(
        rf"(?:{_GREETING}(?:this|it) is|^this is(?= (?:\S+ ){{1,3}}(?:from|here|speaking|calling)\b)"
        rf"|\byou are (?:speaking|talking|chatting) (?:with|to)) {_REST}",
        bare_name,
    ),
    Frame(rf"(?:^|[.!?] |sorry,? |no,? )(?:this|it) is {_REST}", known_name),
    Frame(
        rf"{_OPENS}(?:this is )?(?P<v>[^\s,.]+(?: [^\s,.]+)?) (?:here|speaking){_DONE}", known_name
    ),
    Frame(rf"{_OPENS}(?P<v>[^\s,.]+(?: [^\s,.]+)?) is my name{_DONE}", announced_name),
    Frame(r"\b(?:regards|sincerely|cheers|best|thanks),?\n(?P<v>[^\n]{2,40})$", bare_name),
)

_RANK = r"(?:status|tier|level|membership|plan|subscription)"
_PERSON = r"(?:members?|subscriber|card ?holder|fl[yi]er)"
_SCHEME = r"(?:(?:loyalty|rewards?|club|frequent|card|tier|level|status)[ -]){0,2}"
_A = (
    r"(?:(?:an?|one of your|your) )?"
    r"(?:(?:loyal|proud|long[ -]?(?:time|term|standing)|paying|valued|new|current|lifetime|\w+ing) ){0,2}"
)
_RANKED = (
    rf"(?P<v>{PLAIN_TIER}(?=[ -]{_SCHEME}(?:customers?|clients?|user|guest|card|account)\b|s?{_DONE})"
    rf"|{TIER}(?=[ -]{_SCHEME}(?:{_PERSON}|{_RANK})\b))(?:[ -]{_SCHEME}(?:{_PERSON}|{_RANK}|customer))?"
)
_HELD = rf"(?!business plan)(?P<v>{TIER})[ -]{_SCHEME}(?:{_RANK}|{_PERSON})\b"
_MOVED = (
    r"(?:upgraded|downgraded|promoted|demoted|bumped|moved|dropped|switched|went|changed|made it)"
)
_STANDING_IN = (
    rf"(?:(?:current|new|loyalty|member|membership|vip|rewards|account|frequent fl[yi]er) ){{0,2}}"
)
_LAPSED = r"(?:expired|lapsed|ended|r[au]n out|(?:was|been|got|is) (?:cancell?ed|revoked|expired|over|gone))"
_TIER = (
    Frame(rf"{_I_AM}(?:(?:on|in|at|back to|up to|down to) (?:the |your |a )?|{_A}){_RANKED}"),
    Frame(rf"{_I_AM}an? member (?:of|at|in|with) (?:the |your )?(?P<v>{PLAIN_TIER})\b"),
    Frame(
        rf"\b(?:i am|my name is|this is) [^,.!?\n]{{1,30}}(?:,| and) (?=an? |\w+ member){_A}{_RANKED}"
    ),
    Frame(
        rf"{_I_DID}(?:became|become|reached|hit|made|earned|achieved|(?<=have )been) {_A}{_RANKED}"
    ),
    Frame(
        rf"{_I_DID}(?:have|hold|got|bought|joined|renewed|(?:signed up|pay) for|subscribed? to) "
        rf"(?:an? |the |your )?(?:{_HELD}|(?P<w>{PLAIN_TIER})(?: card| account| club| program\w*)?(?=[,.!]|$| now))"
    ),
    Frame(
        rf"(?:{_I_DID}(?:was |got |been )?{_ADVERBS}{_MOVED}(?: my \w+)?|\b{_MOVED} me"
        rf"|{_MY}{_STANDING_IN}(?:{_RANK}|account) (?:was |got |has (?:been )?)?{_ADVERBS}{_MOVED})"
        rf" (?:up |down |back )?{_FROM}to (?:the |a )?{_RANKED}"
    ),
    Frame(
        rf"(?:{_MY}|{_OPENS}(?=member|tier|loyalty)){_STANDING_IN}(?:{_RANK}|account)(?: with you)?{_IS}"
        rf"(?:an? |the )?(?P<v>{TIER})(?: {_RANK}| {_PERSON})?{_DONE}"
    ),
    Frame(rf"(?:\bas|{_OPENS}being) (?=an? |one of){_A}{_RANKED}", presupposed=True),
    Frame(rf"{_MY}(?:current |new )?{_HELD}(?! (?:has |just )*{_LAPSED})", presupposed=True),
    Frame(rf"{_OPENS}{_A}{_RANKED} (?:here|speaking|since \d+)\b"),
    Frame(
        rf"(?:^|\b(?:i am|no),? )not (?:an? )?{TIER}(?: member)?(?: anymore)?[,; -]+(?:but )?{_A}{_RANKED}"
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
        rf"(?P<v>{TIER}(?= {_RANK})|{PLAIN_TIER}{_DONE}|membership{_DONE})",
        ends=True,
    ),
    Frame(rf"{_MY}(?P<v>{TIER}|membership)(?: {_RANK})? (?:has )?{_ADVERBS}{_LAPSED}", ends=True),
)

_HOME = r"(?:(?:new|current|home|shipping|delivery|mailing|postal|street|default|correct|updated) )"
_SEND = r"(?:ship|send|deliver|mail|post) (?:(?:it|them|this|that|everything|(?:all )?(?:of )?(?:my|the|all|future) (?:\w+ )?\w+) )?to (?:me at |my (?:new )?(?:home|house|place|address)(?: at|,|:)? )?"
_ADDRESS = (
    Frame(
        rf"(?:{_MY}{_HOME}{{0,2}}|{_OPENS}(?:the )?{_HOME}{{1,2}}|{_OPENS}(?=address ?:|address is \d))add?ress?(?: now| on file)?"
        rf"(?:{_IS}|,? (?:it is |to )?(?=\d)){_REST}",
        named_place,
    ),
    Frame(rf"{_CHANGE} (?:my|the) {_HOME}{{0,2}}address {_FROM}to:? {_REST}", named_place),
    Frame(
        rf"(?:{_I}(?:live|reside)|(?:{_I_AM}|{_I_DID}been |^)(?:living|based|residing|located)) {_ADVERBS}in {_REST}",
        place,
    ),
    Frame(
        rf"(?:{_I}(?:live|reside)|(?:{_I_AM}|{_I_DID}been )(?:living|based|residing|located)) {_ADVERBS}(?:over )?(?:at|on) {_REST}",
        named_place,
    ),
    Frame(
        rf"{_I_DID}(?:moved|relocated) (?:house |home |back |over |out )?{_FROM}(?:in)?to {_REST}",
        place,
    ),
    Frame(
        rf"(?:{_I_AM}at|{_MY}(?:new )?(?:home|house|place|apartment|flat) is(?: at| on)?) {_REST}",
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

_BY = rf"(?:(?:by|with|using|via|through|in|on) )?(?:my |an? |the )?(?P<v>{METHOD})(?: account)?{_DONE}"
_PAY = r"(?:pay(?:ing)?|check(?:ing)? ?out|be (?:billed|charged))(?: for (?:\w+ )?\w+| everything| my \w+| online)?"
_PREFER = rf"{_I}(?:would )?{_ADVERBS}(?:prefer|rather|(?<!would )(?:like|love))(?: it if you| to)?"
_BEST = r"(?:(?:preferred|default|usual|favou?rite|go-to|main|primary|new) )"
_WAY_TO_PAY = (
    r"(?:payment(?: method| option| preference| type)?|(?:way|method|form) (?:to pay|of pay\w+))"
)
_PAYMENT = (
    Frame(
        rf"(?:{_PREFER} |\b(?:i|we) {_ADVERBS}|{_OPENS}(?:always|usually|only) ){_PAY} {_ADVERBS}{_BY}"
    ),
    Frame(
        rf"(?:{_PREFER}(?: use| using)?|\b(?:i|we) {_ADVERBS}use|{_I_DID}switched (?:over )?{_FROM}to) {_BY}"
    ),
    Frame(rf"(?:{_MY}|{_OPENS}){_BEST}?{_WAY_TO_PAY}(?: of choice)?{_IS}{_BY}"),
    Frame(rf"{_CHANGE} my {_BEST}?{_WAY_TO_PAY} {_FROM}to {_BY}"),
    Frame(
        rf"(?:{_OPENS}|\b(?:set|make|use|keep) ){_BY} (?:is |as )?{_ADVERBS}(?:my (?:{_BEST}?{_WAY_TO_PAY}|(?:default|preference|go-to)\b)|(?:works )?(?:best|easiest|better) for me|how i (?:\w+ ){{0,2}}pay|what i (?:\w+ )?(?:use|prefer))"
    ),
    Frame(
        rf"(?:{_ASK}|\b(?:i|we) (?:will|want to|would like to|am) (?:be |always )?)"
        rf"(?:{_PAY}|use|charge(?: it| me| everything)?(?: to)?|bill(?: me)?|put (?:it|everything)) {_BY}",
        guess=True,
    ),
    Frame(
        rf"{_I}(?:no longer|do not(?=[^.!?]{{1,40}} any ?more)|(?:have )?stopped) (?:use|using|{_PAY}) {_BY}",
        ends=True,
    ),
)

_TONGUE = rf"(?P<v>{LANGUAGE})(?: language)?{_DONE}"
_TALK = r"(?:reply|respond|answer|speak|talk|write|chat|communicate|continue|converse|text|message|e-?mail|contact|address|get back)(?:ing)?(?: back)?(?: (?:to |with )?(?:me|us|you)| my questions)?"
_REPLIES = r"(?:(?:all|my|your|the) ){0,2}(?:replies|responses|answers|e-?mails|messages|support|communications?|correspondence|service|everything|notifications)"
_MY_LANGUAGE = r"(?:(?:(?:preferred|native|first|main|primary|default) )?language(?: preference| of choice)?|(?:mother|native) tongue)"
_LANGUAGE = (
    Frame(
        rf"{_ASK}(?:{_TALK}|(?:send|keep|write|give)(?: me)? {_REPLIES}|do this) {_ADVERBS}in {_TONGUE}"
    ),
    Frame(
        rf"{_ASK}(?:(?<!can you )speak|use|stick (?:to|with)|(?:switch|change) (?:back |over )?{_FROM}to) {_ADVERBS}{_TONGUE}"
    ),
    Frame(
        rf"(?:{_PREFER}|{_I}(?:would like|want|need)(?: to)?) (?:(?:(?:that )?you )?{_TALK} |(?:get |receive )?{_REPLIES} |be \w+ed (?:to )?)(?:in )?{_TONGUE}"
    ),
    Frame(
        rf"(?:{_I}(?:would )?{_ADVERBS}prefer(?: to use| using)?|\bi (?:can (?=only))?{_ADVERBS}(?:speak|(?<=only )(?:understand|read))|{_I_AM}(?:more|most) comfortable(?: \w+ing)?(?: in| with)?) (?:only )?{_TONGUE}"
    ),
    Frame(rf"{_I_AM}a native (?P<v>{LANGUAGE}) speaker\b"),
    Frame(
        rf"(?:(?:{_MY}|{_OPENS}){_MY_LANGUAGE}{_IS}|{_CHANGE} (?:my|the) {_MY_LANGUAGE} {_FROM}to ){_TONGUE}"
    ),
    Frame(
        rf"{_OPENS}(?:in )?(?P<v>{LANGUAGE})(?:(?: only)?,? (?:please|pls|plz)\b| only{_DONE}| is my {_MY_LANGUAGE}| (?:is|works|would be) (?:\w+ )?(?:best|better|easier|easiest)(?: for me|(?=[.,!]|$)))"
    ),
)

_NUMBER = r"(?:number|num|nbr|no|nr|id|code|ref(?:erence)?|confirmation)s?\b\.?"
_BETWEEN = rf"(?:[ ,:#=(\"'-]|{_NUMBER}|(?:is|are|was|it|with|the|under|as|should be|might be|probably|actually)\b){{1,14}}"
_NOT_THE_VERB = (
    r"(?<!\bi )(?<!\bwe )(?<!\byou )(?<!please )(?<!\bin )(?<!will )(?<!minimum )(?<!executive )(?<!court )"
    r"(?<!want to )(?<!like to )(?<!need to )(?<!going to )(?<!how to )(?<!ing to )(?<!wanna )"
)


def _numbered(nouns: str) -> tuple[Frame, ...]:
    noun = rf"(?:{_MY}(?:(?!\w+'s)\w+ )?|{_NOT_THE_VERB}\b)(?:{nouns})s?"
    return (
        Frame(
            rf"{noun}(?:{_BETWEEN}|(?=\d))(?:not #?{CODE}[ ,;-]+(?:it is |but )?#?)?(?P<v>{CODES})",
            presupposed=True,
        ),
        Frame(
            rf"{noun}\b[^#\n]{{1,60}}?(?:(?<=[,.] )|\b(?:the|its|it is|with) |\(|(?= #))(?:{_NUMBER}| ?#)"
            rf"(?:{_BETWEEN})?(?P<v>{CODES})",
            presupposed=True,
        ),
        Frame(rf"\b(?P<v>{CODE}) is (?:my|the) (?:{nouns})\b(?! total)"),
    )


_KIN = (
    "wife|husband|partner|spouse|(?:girl|boy)?friend|buddy|mate|mom|mum|mother|dad|father|parent|son"
    "|daughter|kid|child|brother|sister|cousin|aunt|uncle|niece|nephew|grand\\w+|boss|manager|colleague"
    "|co-?worker|neighbou?r|roommate|client|customer|assistant|ex|fianc\\w+|dog|cat|recipient|passenger"
    "|hotel|restaurant|store|shop|company|office|character"
)
_SAYS = r"(?:sa(?:id|ys|ying)|t(?:old|ells) (?:me|us)|wr(?:ote|ites)|claim(?:s|ed)|think(?:s)|thought|reads|asked|texted|goes|was like|insists|assumed?s?)"

ENGLISH = Grammar(
    chinese=False,
    frames={
        "name": _NAME,
        "membership_tier": _TIER,
        "address": _ADDRESS,
        "payment_method": _PAYMENT,
        "language": _LANGUAGE,
        "order": _numbered("order|purchase"),
        "booking": _numbered(
            "booking|reservation|(?<!order )confirmation(?= (?:n|code|#))|pnr|record locator"
        ),
    },
    gates={
        "name": r"name|call|i am|i m |go by|known as| me as|this is|it is|here|ing (?:with|to)|speaking|\n",
        "membership_tier": rf"{PLAIN_TIER}|member|tier|status|level|plan|subscri|account",
        "address": r"add?res|liv|resid|based|located|moved|\d",
        "payment_method": METHOD,
        "language": LANGUAGE,
        "order": "order|purchase",
        "booking": "booking|reservation|confirmation|pnr|locator",
    },
    first_person=r"\b(?:i|we|me|my|our)\b",
    other_person=(
        r"(?<!for )(?<!to )(?<!with )(?<!from )"
        rf"\b(?:(?:my|our|a|the) (?:\w+ )?(?:{_KIN})s?\b|he\b|she\b|someone\b|somebody\b)"
    ),
    new_scope=r"\b(?:but|however|anyways?|actually|in reality|really though)\b|;",
    unreal_before=(
        r"\b(?:suppos(?:e|ing)|imagine|pretend\w*|assum(?:e|ing)|hypothetical\w*|let'?s say|what if"
        r"|role[ -]?play|for (?:example|instance)|e\.g|example|sample|translate|how (?:do \w+|to) say"
        r"|(?:sentence|phrase|story|novel|poem|script|song|dream\w*|template|lyrics?)\b)"
        r"|(?:^|, )say\b|\b(?:he|she|friend|wife|husband|mom|mum|dad|sister|brother|boss|someone"
        rf"|colleague|guy|customer) (?:\w+ )?{_SAYS}\b(?:[,:] ?| )(?:\w+ )?$|\b(?:lost|cancell?ed) $"
    ),
    unasserted_before=(
        r"\b(?:if|unless|whether|once|when|whenever|until|before|in case|as soon as|provided|wish|hope"
        r"|hoping|hopefully|(?:not|never) (?:think|believe|say|said|saying|sure|true|mean|like)"
        r"|doubt|(?:do|did|can|could|should|would|will|shall|may|must|am|have|are|is|was|where|how)(?: not)?"
        rf"|(?:does|would) (?:that|this|it) mean|(?:is|was) it true|you think|(?<!\bi )(?<!\bi already )(?<!\bi just ){_SAYS}:?,?)"
        r" (?:that |only )?$|\b(?:if|wish) [^,]{1,60} and $|\bif [^,]{1,60}, $(?<!, )"
    ),
    unasserted_after=(
        r"(?: now| yet| then| still| already)?(?: ?\?|,? (?:right|correct|no|or not|or what) ?\?"
        r"|,? (?:am|are|is|do) (?:not )?(?:i|it)(?: not)? ?(?:\?|$))"
    ),
    request=r"\b(?:can|could|would|will) (?:you|u|we|i)\b|\bplease\b",
    denied_before=(
        r"(?:\b(?:not|never|no longer|used to|cannot|can't|won't|was|were|if|wish)\b(?: \w+){0,2}"
        r"|(?:^|, )(?:am|is|are|do|does|did) \w+(?: be)?|\w's(?: \w+)?|\w+s'|\b(?:his|her|their)(?: \w+)?"
        r"|\b(?:treat\w*|count|qualify|same|such|up|register|join|well)(?: me)?) $"
    ),
    retracted_after=(
        r"[^.!?\n]{0,20}?[,.!? -]+(?:just kidding|jk\b|kidding|just joking|i wish[.!]*$|not really[.!]*$|in my dreams)"
        r"| (?:is|was) not (?:mine|my)\b| belongs to (?!me)| is (?:my \w+'s|his|hers)\b"
    ),
    hedged_before=(
        r"\b(?:i (?:think|believe|guess|suppose|reckon)|maybe|perhaps|probably|possibly|might be|may be"
        r"|(?:i|we) should be|pretty sure|fairly sure|apparently|iirc|seems? like|looks like"
        r"|(?:remember|recall) (?:correctly|right),?)\b[^,]{0,60}$"
    ),
    hedged_after=(
        r"[,. (]+(?:i (?:think|believe|guess)(?! [a-z])|maybe\W*$|probably\W*$|or something|iirc|or (?:maybe )?"
        rf"{PLAIN_TIER}|(?:but )?(?:i am )?not (?:\w+ )?sure(?: though)?\W*$|if i (?:remember|recall))"
    ),
    questions={
        "name": (
            r"your (?:full |first )?name|(?:call|address) you\b(?! (?:back|at|on))|who (?:am i|i am|is this)",
            "my name is ",
        ),
        "membership_tier": (
            r"\b(?:tier|membership|loyalty|your (?:status|plan)|which plan)\b",
            "my tier is ",
        ),
        "address": (
            r"(?:your|shipping|delivery|new|what|which) (?:\w+ )?(?<!mail )(?<!billing )address|mailing address"
            r"|where (?:do you live|are you (?:based|located))|where \w+ (?:we|i|you like \w+) (?:ship|send|deliver)",
            "i live in ",
        ),
        "payment_method": (
            r"(?:like|prefer|want|usually) (?:to )?pay|payment method|be paying",
            "my payment is ",
        ),
        "language": (r"(?:what|which|preferred) language", "my language is "),
        "order": (r"order (?:number|id|no\b|#|ref)|(?:which|what) order", "my order number is "),
        "booking": (
            r"(?:booking|reservation|confirmation) (?:number|id|code|ref)|which (?:booking|reservation)",
            "my booking number is ",
        ),
    },
    answer_opening=(
        r"(?:(?:sure|yes|yeah|yep|ok|okay|oh|um+|uh+|well|of course|hi|hello|no|sorry|and|it is|that is"
        r"|this is|here it is|here you go|i think|i believe|maybe|probably|just|usually|that would be"
        r"|it should be|the number is|i am(?: in| at| on)?|in|at|to|\d\.)(?:[ ,.!:-]+|$)){0,5}"
    ),
    agreement=r"(?:yes|yeah|yep|yup|correct|that is (?:right|correct|me)|i am|i do|it is)(?:[,.! ]+(?:please|i am|i do|it is|correct|that is (?:right|correct|me)|thanks))*[.! ]*$",
    confirmations=(
        (r"\bare you ([^?]{1,100})\?", "i am "),
        (r"\bdo you ([^?]{1,100})\?", "i "),
        (r"\bis your (?:\w+ )?address ([^?]{1,100})\?", "my address is "),
        (
            r"\b(?:is your name|am i (?:speaking|talking) (?:with|to)) ([^?]{1,100})\?",
            "my name is ",
        ),
    ),
)
