"""English: the words that unsay a statement, and short answers. grammar.py explains the parts."""

from refmem.domain.extraction.english.clues import CLUES
from refmem.domain.extraction.english.frames import FRAMES
from refmem.domain.extraction.grammar import Grammar
from refmem.domain.extraction.triggers import CODE, PROPER_NOUN, any_of
from refmem.domain.extraction.vocabulary import BRANDS, LANGUAGES_EN, OTHER_TIERS, PLAIN_TIER
from refmem.domain.extraction.words import GIVEN_NAMES

_KIN = (
    "wife|husband|partner|spouse|(?:girl|boy)?friend|buddy|mate|mom|mum|mother|dad|father|parent"
    "|son|daughter|kid|child|brother|sister|cousin|aunt|uncle|niece|nephew|grand\\w+|boss|manager"
    "|colleague|co-?worker|neighbou?r|roommate|client|customer|assistant|ex|fianc\\w+|dog|cat"
    "|recipient|passenger|hotel|restaurant|store|shop|company|office|character"
)
_SAYS = (
    r"(?:sa(?:id|ys|ying)|t(?:old|ells) (?:me|us)|wr(?:ote|ites)|claim(?:s|ed)|think(?:s)|thought"
    r"|reads|asked|texted|goes|was like|insists|assumed?s?)"
)
_PLAIN = (
    "vip vips svip vvip p gold silver plat platinum diamond bronze premium elite titanium member"
    " membership"
)
_LIVING = "live lived living reside residing resident based located moved relocated settled home"
_PAYING = (
    "pay paypal applepay googlepay gpay shoppay wechat cashapp visa mastercard amex express cash"
)

ENGLISH = Grammar(
    chinese=False,
    frames={kind: (*frames, *CLUES.get(kind, ())) for kind, frames in FRAMES.items()},
    gates={
        "name": [
            any_of(
                PROPER_NOUN,
                GIVEN_NAMES,
                "name nickname names named call calls called known go here dr mr mrs ms",
            )
        ],
        "surname": [any_of("name names surname")],
        "membership_tier": [
            any_of(_PLAIN, OTHER_TIERS),
            any_of(
                _PLAIN,
                "members tier status level plan subscriber subscribers subscription account"
                " cardholder holder flyer flier program programme club",
            ),
        ],
        "address": [
            any_of(CODE, _LIVING, "address adress addres addr addy"),
            any_of(CODE, _LIVING, PROPER_NOUN),
        ],
        "payment_method": [
            any_of(
                _PAYING,
                BRANDS,
                "discover card cards credit debit cod transfer transfers wire invoice invoiced"
                " crypto check cheque ach sepa upi mpesa pesa",
            ),
            any_of(
                _PAYING,
                BRANDS,
                "i im my me our paying prefer preferred default method use only always transfer"
                " debit credit",
            ),
        ],
        "language": [any_of(LANGUAGES_EN)],
        "order": [any_of(CODE)],
        "booking": [
            any_of(CODE),
            any_of("booking bookings reservation reservations confirmation pnr locator"),
        ],
    },
    first_person=r"\b(?:i|we|me|my|our)\b",
    other_person=(
        rf"(?<!for )(?<!to )(?<!with )(?<!from )\b(?:(?:my|our|a|the) (?:\w+ )?(?:{_KIN})s?\b|he\b"
        r"|she\b|someone\b|somebody\b|(?:passenger|recipient)s?(?: \w+)?:)"
    ),
    new_scope=r"\b(?:but|however|anyways?|actually|in reality|really though)\b|;",
    clause_break=(
        r"[,;!?\n。]|\.(?!\w)| -+ |\b(?:and|but|so|because|since(?= (?:i|we|my)\b)|though|although"
        r"|yet)\b"
    ),
    unclaimed=(
        r"\b(?:not(?! forget)|no|never|cannot|can'?t|won'?t|unable|neither|nor|without|except"
        r"|instead of|than|hate|dislike|avoid\w*|stop\w*|quit|remov\w+|delet\w+|cancel\w*|lost"
        r"|was|were|used to|had been|previous\w*|former\w*|old|(?<!able )(?<!easier )(?<!better )"
        r"(?<!happier )if(?! you (?:could|can|would))|unless|whether|until|wish(?! to)|might"
        r"|thinking|consider\w*|planning|who|going to|about to|heard|wonder\w*|why|(?:how|what"
        r"|where)(?! (?:i|we) (?:\w+ly )?(?:live|pay|use|prefer|like))|which|his|her|their"
        r"|wrong\w*|accident\w*|mistake\w*|(?:most|some|many|other) people|everyone)\b.*§|^"
        r"(?:your|the (?:site|website|app))\b|§(?: \w+){0,3} (?:(?:is|are|does|do|did|has"
        r"|will) not|never|no longer|any ?more|was|were|used to|wrong|fail\w*|declin\w+|reject\w+"
        r"|expir\w+|lapsed|ended|broken|sucks|next (?:week|month|year)|someday|one day|soon)\b|\b"
        rf"(?:(?:my|our|a) (?:\w+ )?(?:{_KIN})s?|he|she)\b(?<!our company)|^(?!.*(?:\b(?:can|could"
        r"|would|will) (?:you|u|we)|(?:can|could|may) i (?:get|have|be)|(?:possible|ok|okay"
        r"|alright) (?:to|if)|any chance|mind if|\bplease)\b)(?:.*\?$|(?:am|is|are|do(?! not)"
        r"|does|did|can|should|will|would(?! (?:like|love|prefer|rather|appreciate|be)))\b)"
    ),
    conditional=(
        r"\b(?:(?<!able )(?<!easier )(?<!better )(?<!happier )if|once|unless|when(?! it comes))\b"
        r"(?! (?:(?:it|that) (?:helps|matters)|possible|you (?:can|could|do not mind)"
        r"|(?:i )?(?:pay|shop|buy|check)))[^.!?\n]*$"
    ),
    unreal_before=(
        r"\b(?:suppos(?:e|ing)|imagine|pretend\w*|assum(?:e|ing)|hypothetical\w*|let'?s say"
        r"|what if|role[ -]?play|for (?:example|instance)|e\.g|example|sample|translate"
        r"|how (?:do \w+|to) say|(?:sentence|phrase|story|novel|poem|script|song|dream\w*"
        r"|template|lyrics?)\b)|(?:^|, )say\b|\b(?:he|she|friend|wife|husband|mom|mum|dad|sister"
        rf"|brother|boss|someone|colleague|guy|customer) (?:\w+ )?{_SAYS}\b(?:[,:] ?| )(?:\w+ )?$"
        r"|\b(?:lost|cancell?ed) $"
    ),
    unasserted_before=(
        r"\b(?:if|unless|whether|once|when|whenever|until|before|in case|as soon as|provided|wish"
        r"|hope|hoping|hopefully|(?:not|never) (?:think|believe|say|said|saying|sure|true|mean"
        r"|like)|doubt|(?:do|did|can|could|should|would|will|shall|may|must|am|have|are|is|was"
        r"|where|how)(?: not)?|(?:does|would) (?:that|this|it) mean|(?:is|was) it true|you think|"
        rf"(?<!\bi )(?<!\bi already )(?<!\bi just )(?<!\bi have )(?<!should have ){_SAYS}:?,?) "
        r"(?:that |only )?$|\b(?:if|wish) [^,]{1,60} and $|\bif [^,]{1,60}, $(?<!, )"
    ),
    unasserted_after=(
        r"(?: now| yet| then| still| already)?(?: ?\?|,? (?:right|correct|no|or not|or what) ?\?"
        r"|,? (?:am|are|is|do) (?:not )?(?:i|it)(?: not)? ?(?:\?|$))"
    ),
    request=(
        r"\b(?:can|could|would|will) (?:you|u|we|i)\b|\byou could\b|\bmind if\b|\b(?:possible|ok"
        r"|okay|alright) (?:to|if)\b|\bplease\b"
    ),
    factive_before=(
        r"\b(?:(?:know|realise|realize|aware|matter|help|count|forget|mention)(?: that)?|(?:see"
        r"|remember) that) $"
    ),
    disowned_before=(
        r"(?:(?<!has )(?<!did )(?<!why is )\bnot|\w's(?: \w+)?|\w+s'|\b(?:his|her|their)(?: \w+)?"
        r"|\b(?:treat\w*|count|qualify|same|such|sign\w* up|register|join|well)(?: me)?|\b(?:phone"
        r"|tracking|total|price|code|zip)(?: \w+)? (?:for|of|on) (?:the|this|that)) $"
    ),
    denied_before=(
        r"(?:\b(?:not|never|no longer|used to|cannot|can't|won't|was|were|if|wish)\b(?: \w+){0,2}"
        r"|(?:^|, )(?:am|is|are|do|does|did) \w+(?: be)?) $"
    ),
    retracted_after=(
        r"[^.!?\n]{0,20}?[,.!? -]+(?:just kidding|jk\b|kidding|just joking|i wish[.!]*$"
        r"|not really[.!]*$|in my dreams)| (?:is|was) not (?:mine|my)\b| belongs to (?!me)| is "
        r"(?:my \w+'s|his|hers)\b"
    ),
    hedged_before=(
        r"\b(?:i (?:think|believe|guess|suppose|reckon)|maybe|perhaps|probably|possibly|might be"
        r"|may be|(?:i|we) should be|pretty sure|fairly sure|apparently|iirc|seems? like"
        r"|looks like|(?:remember|recall) (?:correctly|right),?)\b[^,]{0,60}$"
    ),
    hedged_after=(
        r"[,. (]+(?:i (?:think|believe|guess)(?! [a-z])|maybe\W*$|probably\W*$|or something|iirc"
        rf"|or (?:maybe )?{PLAIN_TIER}|(?:but )?(?:i am )?not (?:\w+ )?sure(?: though)?\W*$"
        r"|if i (?:remember|recall))"
    ),
    questions={
        "name": (
            r"your (?:full |first |first and last )?name|what name|(?:call|address) you\b"
            r"(?! (?:back|at|on))|who(?:m)? (?:am i|i am|is this|is calling|is speaking|do i have)",
            "my name is ",
        ),
        "surname": (r"your (?:last |family |sur)name", "my surname is "),
        "membership_tier": (
            r"\b(?:tier|membership|loyalty|your (?:status|plan)|which plan)\b",
            "my tier is ",
        ),
        "address": (
            r"(?<!mail )(?<!billing )(?<!ip )(?<!web )(?<!\bi )(?<!to )address(?! (?:you|the|this"
            r"|these|any|it)\b)|mailing address|where (?:do you live|are you (?:based|located))"
            r"|where \w+ (?:we|i|you like \w+) (?:ship|send|deliver)",
            "i live in ",
        ),
        "payment_method": (
            r"(?:like|prefer|want|usually) (?:to )?pay|payment method|be paying",
            "my payment is ",
        ),
        "language": (r"(?:what|which|preferred) language", "my language is "),
        "order": (r"order (?:number|id|no\b|#|ref)|(?:which|what) order", "my order number is "),
        "booking": (
            r"(?:booking|reservation|confirmation) (?:number|id|code|ref)|which (?:booking"
            r"|reservation)",
            "my booking number is ",
        ),
    },
    asking=any_of(
        "name surname call calling who whom speaking address where live tier membership member vip"
        " loyalty status plan",
        "pay paying payment language order booking reservation confirmation",
    ),
    answer_opening=(
        r"(?:(?:sure|yes|yeah|yep|ok|okay|oh|um+|uh+|well|of course|hi|hello|no|sorry|and|it is"
        r"|that is|this is|here it is|here you go|i think|i believe|maybe|probably|just|usually"
        r"|that would be|it should be|the number is|mine|let me \w+|one (?:sec|second|moment)"
        r"|hang on|found it|got it|hmm+|i am(?: in| at| on)?|in|at|to|\d\.)(?:[ ,.!:-]+|$)){0,5}"
    ),
    agreement=(
        r"(?:yes|yeah|yep|yup|correct|that is (?:right|correct|me)|i am|i do|it is)"
        r"(?:[,.! ]+(?:please|i am|i do|it is|correct|that is (?:right|correct|me)"
        r"|thanks))*[.! ]*$"
    ),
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
