"""The plain ways to state a fact about oneself in Chinese. grammar.py explains the parts.

The subject is often left out, so most frames may also open a clause. They then belong to whoever
was the subject last: 我妈是金卡，住在上海 says nothing about the user.
"""

from refmem.domain.extraction import constraints, names, places
from refmem.domain.extraction.grammar import REST, Frame, Grammar, Topic
from refmem.domain.extraction.orders import CODE, CODES
from refmem.domain.extraction.vocabulary import LANGUAGE, METHOD, PLAIN_TIER, TIER

_ADVERBS = (
    "(?:现在?|目前|已经?|刚刚?|最近|今[天年]|上个?[周月]|去年(?=就?[升搬])|也|还|就|都|可|其实|确实"
    "|一直|长期|从小|好歹|早就|一般|通常|平时|平常|基本上?|比较|更|最|只|个人"
    "|以后|好像|应该|可能| ){0,4}"
)
_CLAUSE = r"(?:^|(?<=[,.!?;:\n。、 ~(])|[你您]好|但是?|不过|而且|另外|因为)"
_ME = "(?:我们?|本人|俺)"
_I = f"(?:{_ME}|{_CLAUSE}){_ADVERBS}"
_MY = f"{_ME}(?:现在|目前)?的? ?"
_IS = f" ?(?:请|麻烦|帮我)*{_ADVERBS}(?:是|为|:|(?:改|换|更新|设置?)[成为到]了?):? ?"
_STANDING = "以后|今后|一律|默认"
_PLEASE = (
    f"(?:{_CLAUSE}|请|麻烦|{_STANDING}|能不能|希望你)"
    "(?:你们?|您|请|都|就|还是|尽量|一直|直接|只|可以|能|以后|我们){0,4}"
)
# What may follow a whole value. 黄金项链 and 英语老师 hold none.
_WHOLE = "(?=$|[^一-鿿]|[了啦啊呀哦哈吧呢吗嘛诶我请就]|的(?![一-鿿]))"

# 我叫林梅, 叫我小周, 我是王芳
_NAME = Topic(
    triggers=("叫", "名", "喊", "称呼", "我是", "本人"),
    question="(?:怎么|如何)称呼|[你您]叫什么|[你您]的(?:名字|姓名)|(?:提供|留)一?[下个]?(?:姓名|名字)",
    opening="我的名字是",
    frames=(
        Frame(f"(?:{_MY}|^)(?:真实)?(?:名字|姓名|全名)(?:{_IS}|叫做? ?){REST}", names.announced),
        Frame(f"(?:{_ME}{_ADVERBS}名?|{_ME}姓.,?名?|{_I}改名)叫做? ?{REST}", names.alone),
        Frame(f"(?:{_PLEASE}|大家都?)(?:叫|喊|称呼)我为? ?{REST}", names.announced),
        Frame(f"(?:我是|{_CLAUSE}本人) ?{REST}", names.well_known),
    ),
)
_SURNAME = Topic(
    triggers=("姓",),
    question="贵姓",
    opening="我姓",
    frames=(Frame(f"(?:{_ME}|免贵|鄙人)姓{REST}", names.surname),),
)

# 我是金卡会员, 我的会员等级是钻石
_YOUR = "(?:一?[个名位]|(?:你|咱)们?(?:家|店|平台)?的?|.年的|老| ){0,3}"
_MEMBER = (
    f"(?P<value>{TIER}(?= ?级?别?的?(?:会员|member))|{PLAIN_TIER}(?= ?(?:用户|客户)|{_WHOLE}))"
    f"(?: ?级?别?的?(?:会员|用户|客户|member))?{_WHOLE}"
)
_TIER = Topic(
    triggers=("员", "卡", "金", "银", "钻", "贵宾", "vip", "级"),
    question="会员(?:等级|级别)|等级的会员",
    opening="我的会员等级是",
    frames=(
        Frame(
            f"{_I}(?:是|算是|[升降]级?[到为成]了?|成为了?|开通?了|办[了过]|买了|持有){_YOUR}{_MEMBER}"
        ),
        Frame(f"{_ME}[叫是][^,。]{{2,8}},{_MEMBER}"),
        Frame(f"(?:{_MY}|{_CLAUSE})会员卡?(?:等级|级别)?{_IS}(?P<value>{TIER})(?:会员)?{_WHOLE}"),
        Frame(f"{_MY}(?:账[号户]|等级){_IS}{_MEMBER}"),
        Frame(f"{_CLAUSE}(?:作为|身为){_YOUR}{_MEMBER}(?=,?我)"),
        Frame(f"{_I}(?:不再是|不是(?=[^,。]{{2,12}}了)){_YOUR}{_MEMBER}", ends=True),
        Frame(
            f"{_MY}(?P<value>{TIER}|会员) ?(?:会员)?{_ADVERBS}(?:过期|到期|失效|取消)了", ends=True
        ),
    ),
)

# 我住在杭州, 收货地址改成…
_HOME = "(?:新的?|现在的|默认|收货|收件|家庭|家里?的?)"
_ADDRESS = Topic(
    triggers="址住居活家搬寄送",
    question="(?:[你您]的|收货|收件|新)地址|[你您](?:现在)?住在?哪|[寄送]到哪",
    opening="我住在",
    frames=(
        Frame(f"(?:{_MY}|{_CLAUSE}|把){_HOME}{{0,2}}[地住]址{_IS}{REST}", places.street),
        Frame(f"{_MY}{_HOME}{{0,2}}[地住]址{_IS}{REST}", places.place),
        Frame(
            f"(?:{_ME}家?{_ADVERBS}|(?<=[, ])|^现)(?:居住?|定居|常住|生活|住)在? ?{REST}",
            places.place,
        ),
        Frame(f"{_ME}家{_ADVERBS}在 ?{REST}", places.place),
        Frame(f"{_I}(?:从[一-鿿]{{2,10}}?)?搬家?[到来]了? ?{REST}", places.place),
        Frame(f"{_PLEASE}(?:快递都?)?[寄送]到 ?{REST}", places.street, guess=True),
        Frame(f"{_I}(?:不再住|不住(?=[^,。]{{2,30}}了))在?{REST}", places.place, ends=True),
    ),
)

# 我习惯用支付宝, 我的支付方式是微信
_PAY = "(?:支付|付款|付钱|结账|付)"
_HABIT = "(?:习惯|喜欢|偏好|倾向于?|常|首选|默认|一般|通常|平时|都是?|只|总是|一直)"
_METHOD = f"(?:使?用|刷)? ?(?P<value>{METHOD}) ?(?:来?{_PAY})?{_WHOLE}"
# 微信 is also for chatting, and 现金 may be a present, so they need a word about paying.
_PLAIN_METHOD = f"(?!使?用?(?:微信|现金|礼品卡)(?!来?{_PAY})){_METHOD}"
_PAYMENT = Topic(
    triggers=("付", "呗", "白条", "卡", "账", "pay", "visa"),
    question="(?:习惯|一般|常用|默认).{0,6}(?:支付|付款)",
    opening="我的支付方式是",
    frames=(
        Frame(f"{_I}{_HABIT}{{1,3}}{_PLAIN_METHOD}"),
        Frame(f"{_I}{_PAY}时?{_ADVERBS}{_HABIT}{{1,2}}{_METHOD}"),
        Frame(f"(?:{_MY}|{_CLAUSE}|把)(?:(?:常用|默认|首选)的?)?{_PAY}方式{_IS}{_METHOD}"),
        Frame(f"(?:{_PLEASE}|{_ME}(?:这次)?[想要]?)(?=用|刷){_PLAIN_METHOD}", guess=True),
        Frame(f"{_I}(?:不再|不(?=[^,。]{{2,12}}了))(?=用){_PLAIN_METHOD}", ends=True),
    ),
)

# 请用英文回复, 我只会中文
_TONGUE = f" ?(?P<value>{LANGUAGE}) ?"
_TALK = f"(?:[跟和与]我)?来?(?:回复|交流|沟通|聊天?|对话|回答(?=我)|(?<=我)说)我?{_WHOLE}"
_LANGUAGE = Topic(
    triggers="语文话",
    question="(?:习惯|希望|想)用(?:什么|哪种)语言",
    opening="我的首选语言是",
    frames=(
        Frame(f"(?:(?<!也){_PLEASE}|{_ME}(?:想|希望你?)|{_I}{_HABIT})使?用{_TONGUE}{_TALK}"),
        Frame(f"(?:^请?|(?:{_STANDING})[都请]*)用{_TONGUE}回答{_WHOLE}"),
        Frame(f"(?:{_PLEASE}[跟和]我|(?:{_STANDING})[都请]*)[说讲用]{_TONGUE}{_WHOLE}"),
        Frame(f"{_ME}{_ADVERBS}(?:习惯[说讲用]|只(?:会[说讲]?|看得懂|懂)){_TONGUE}{_WHOLE}"),
        Frame(f"{_MY}(?:首选|常用|默认)的?语言{_IS}{_TONGUE}"),
    ),
)

# 我对花生过敏, 我吃素, 我不吃猪肉, 我有糖尿病
_SEVERE = "(?:严重|重度|轻微|轻度|非常|特别|很|有点|都|也|会)*的?"
_ALLERGENS = f"(?P<value>[^,。!?;\n对不没]{{1,30}}?){_SEVERE}"
_ALLERGY = Topic(
    triggers=("过敏",),
    question="[你您](?:有什么|有没有|对什么).{0,4}过敏",
    opening="我的过敏原是",
    frames=(
        Frame(f"{_I}{_SEVERE}[对吃]{_ALLERGENS}过敏(?:得?很严重)?{_WHOLE}", constraints.allergens),
        Frame(
            f"{_ME}{_ADVERBS}有(?![点些过没时]){_SEVERE}{_ALLERGENS}过敏[症史]?{_WHOLE}",
            constraints.allergens,
        ),
        Frame(f"{_ME}{_ADVERBS}(?P<value>{constraints.COMMON_ALLERGENS}){_SEVERE}过敏{_WHOLE}"),
        Frame(f"{_MY}过敏原是(?P<value>{constraints.COMMON_ALLERGENS}){_WHOLE}"),
        Frame(f"{_I}对{_ALLERGENS}(?:已经)?不(?:再过敏|过敏了)", constraints.allergens, ends=True),
        Frame(f"{_I}不(?:再|(?=[^,。]+了))对{_ALLERGENS}过敏", constraints.allergens, ends=True),
    ),
)
_DIET = f"(?:是一?[个名]?|吃)(?P<value>{constraints.DIET})(?:主义)?者?(?:食品|餐)?{_WHOLE}"
_DIET_TOPIC = Topic(
    triggers=("素", "清真"),
    frames=(
        Frame(f"{_ME}(?!今天){_ADVERBS}{_DIET}"),
        Frame(f"{_ME}{_ADVERBS}不(?:再|(?=[^,。]+了)){_DIET}", ends=True),
    ),
)
_AVOIDED = Topic(
    triggers="吃喝",
    frames=(
        Frame(
            f"{_I}(?<!今天)(?:从来?)?(?:不能?[吃喝]|[吃喝]不了)"
            f"(?P<value>{constraints.FOODS}){_WHOLE}"
        ),
        Frame(f"{_ME}现在(?:可以|能)[吃喝](?P<value>{constraints.FOODS})了", ends=True),
    ),
)
_CONDITION = Topic(
    triggers=("不耐", "糖尿", "乳糜", "哮喘", "色盲", "轮椅"),
    frames=(
        Frame(
            f"{_ME}{_ADVERBS}(?:患?有|是|坐)?(?P<value>{constraints.CONDITION})(?:患者)?{_WHOLE}"
        ),
    ),
)

# 订单号是12345, 12345这个订单
_BETWEEN = '(?:[ ,:#("]|的|单?号码?|编号|是|为|就|这个|好像|应该){0,8}'


def _numbered(noun: str, *triggers: str) -> Topic:
    return Topic(
        triggers=triggers,
        question=noun,
        opening=f"我的{triggers[0]}号是",
        frames=(
            Frame(f"(?:{_MY})?(?:{noun}){_BETWEEN}(?P<value>{CODES})", presupposed=True),
            Frame(rf"\b(?P<value>{CODE}) ?(?:[这那][个笔]?|的)(?:{noun})", presupposed=True),
        ),
    )


_KIN = (
    "老婆|老公|妻子|丈夫|太太|爱人|对象|[男女]?朋友|[男女]友|闺蜜|同事|同学|室友|邻居|老板|上司|领导"
    "|爸爸?|妈妈?|父母|父亲|母亲|儿子|女儿|孩子|宝宝|[表堂]?[哥姐弟妹]{1,2}|爷爷|奶奶|外[公婆甥]|叔叔"
    "|阿姨|舅舅|侄[子女]|收件人|别人|有人|客人|酒店|餐[馆厅]|景点|公司|猫|狗"
)

CHINESE = Grammar(
    chinese=True,
    topics={
        "name": _NAME,
        "surname": _SURNAME,
        "membership_tier": _TIER,
        "address": _ADDRESS,
        "payment_method": _PAYMENT,
        "language": _LANGUAGE,
        "allergy": _ALLERGY,
        "diet": _DIET_TOPIC,
        "avoids": _AVOIDED,
        "condition": _CONDITION,
        "order": _numbered("订单|(?<![递流运货票工订])单号", "订单", "单号"),
        "booking": _numbered("预[订定约](?=编?[号码])|确认[号码]", "预订", "预定", "预约", "确认"),
    },
    first_person=f"{_ME}(?!的?(?:{_KIN}))",
    other_person=f"(?<![给跟和为送])(?<![给跟和为送]我)(?:{_KIN}|(?<!其)[他她它])",
    new_scope="但|不过|可是|其实|实际上|;",
    unreal_before=(
        "假设|假装|假定|想象|比如|例如|举个?例|翻译|造句|台词|小说|故事|梦[见到]"
        f"|(?:{_KIN}|[他她]们?)(?:[跟对和]我)?(?:说|写道|告诉我)[:,]? ?$"
    ),
    unasserted_before=(
        "(?:如果|要是|假如|万一|就算|即使|除非|只要|希望|难道|是不是|是否|以为|没说过?|不是说|谁说"
        "|听说|你们?说|等到?)[^,]{0,2}$|(?:以前|之前|曾经|原来|过去|当时|小时候|将来|明年"
        "|下个?[月周]),?我?就?$|(?:如果|要是|假如)[^,]{1,20}(?:而且|并且)$"
    ),
    unasserted_after=r"[我了的]?(?:[吗么]|[呢吧]? ?\?|的话|的时候|就好了|[之以]?后|,?[对是][吗吧])",
    request="请|麻烦|帮我|把|(?:能|可以).*[语文话]",
    disowned_before=f"(?:不[是要]?|没有?|别|(?:{_KIN}|[他她]们?)的[^, ]{{0,2}})$",
    retracted_after="[^。!?\n]{0,8}?(?:开玩笑|才怪|骗你的)|[, ]*(?:不对|错了)|不是我的",
    hedged_before="(?:好像|应该|可能|大概|似乎|也许|估计|我记得)[^,]{0,30}$",
    hedged_after="来着|,?(?:记不太?清|不太?确定)",
    standing=_STANDING,
    correction="不对|错了|抱歉|不好意思|应该是|其实|现在|改",
    answer_opening="(?:(?:[好是]的?|[嗯哦在用我]|应该|一般|稍等|[寄送]到|当然)[ ,.。!:]*){0,5}",
)
