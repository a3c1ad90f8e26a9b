"""The pieces of an English sentence that frames of every kind are built from."""

ADVERBS = (
    r"(?:(?:also|still|now|just|already|actually|currently|recently|finally|really|definitely"
    r"|officially|always|usually|normally|generally|typically|mostly|mainly|only|ever|often"
    r"|honestly|much|strongly|both|since|indeed|in fact|literally|probably|maybe|do|tend to"
    r"|happen to) ){0,3}"
)
OPENS = (
    r"(?:^|(?<=[,.!?;:\n(。-]) ?|\b(?:and|but|so|hi|hello|hey|yes|yeah|ok|btw|fyi|also|please"
    r"|pls) )"
)
SUBJECT = (
    rf"(?:\b(?:i|we) |{OPENS}){ADVERBS}"  # the subject is often left out: "just moved to Leeds"
)
I_AM = (
    rf"(?:\b(?:i|we) {ADVERBS}(?:am|are|m|(?:might|may|should|happen to) be)|{OPENS}am) "
    rf"{ADVERBS}"
)
I_DID = rf"{SUBJECT}(?:have )?{ADVERBS}"
MY = r"\b(?:my|our) "
IS = (
    rf"(?: (?:{ADVERBS}is|should be|would be|has (?:been )?changed to|changed to):? | ?[:=] ?| - "
    rf"|\? (?:it is )?(?=\w+(?: \w+)?\W*$)){ADVERBS}"
)
REST = r'"?(?=(?P<v>(?s:.){1,140}))'
GREETING = (
    r"\b(?:hi|hello|hey|hiya|yo|howdy|greetings|morning|afternoon|evening)(?: there| again"
    r"| team)?[,.! -]{1,3}"
)
BRIEF = r"(?=(?s:.){0,300}$)"  # "Name: …" in a long text is a pasted form, and anyone's
FROM = r"(?:from [^,.!?\n]{1,40}? )?"
STANDING = r"(?:from now on|going forward|in (?:the )?future|always|by default|every time)"
ASK = (
    rf"(?:{OPENS}|\b(?:(?:can|could|would|will) (?:you|u|we)|you (?:can|may|should)|you to|let'?s"
    rf"|(?:mind if|if|chance|maybe) (?:you|we) (?:could |can )?|{STANDING}) ?)(?:(?:please|just"
    r"|always|only|kindly) ){0,2}"
)
CHANGE = (
    rf"(?:{ASK}|{I_DID}(?:(?:want|need|would like) to )?|\bcan i )(?:chang|updat|set|switch"
    r"|correct)(?:ed?)?"
)
WORD = r"[^\s,.!?]{1,30}"
