"""The usual ways to state a fact about oneself in Chinese. grammar.py explains frames.

The subject is often left out, so most frames may also open a clause. They then belong to whoever
was the subject last: 我妈是金卡，住在上海 says nothing about the user.
"""

from refmem.domain.extraction.grammar import Frame
from refmem.domain.extraction.names import announced_name, bare_name, surname
from refmem.domain.extraction.orders import CODE, CODES
from refmem.domain.extraction.places import named_place, place, street_address
from refmem.domain.extraction.vocabulary import LANGUAGE, METHOD, PLAIN_TIER, TIER

_ADVERBS = (
    "(?:现在|目前|如今|现|已经?|刚刚?|最近|今天|昨天|今年|上个?[周月]|前[几两]天|去年(?=就?[搬升])"
    "|也|还|就|都|可|其实|确实|一直|长期|本来就|明明|好歹|怎么说?也|终于|早就|一般|通常|平时|平常"
    "|总是|经常|基本上?|主要|一向|一贯|向来|从来都|比较|更|最|只|自己|个人|又|这边|以后|今后|好像"
    "|应该|可能|大概|似乎|仍然|依然|正式|成功| ){0,4}"
)
_OPENS = r"(?:^|(?<=[,.!?;:\n。、 ~(])|你好|您好|但是?|不过|而且|另外|对了|因为)"
_ME = "(?:我们?|本人|俺|咱们?|人家(?=可是))"
_I = f"(?:{_ME}|{_OPENS}){_ADVERBS}"
_MY = f"{_ME}(?:现在|目前)?的? ?"
_IS = (
    f" ?(?:请|麻烦|帮我|给我|要)*{_ADVERBS}(?:是|为|:|(?:改|换|变|更新|变更|修改|更改|设置?)(?:成"
    "|为|到)了?):? ?"
)
_REST = r'"?(?=(?P<v>(?s:.){1,100}))'
_DONE = r"(?=$|[^一-鿿]|[了啦的啊呀哦哈吧呢吗么嘛我想请有能可就都也帮为怎还不])"
_ASK = (
    f"(?:{_OPENS}|请|麻烦|以后|今后|能不能|可不可以|能否|记得|希望你)(?:你们?|您|请|都|就|还是"
    "|尽量|一律|一直|直接|统一|全部|只|可以|能|帮我|给我|以后|咱们|我们|接下来){0,4}"
)

_NAME = (
    Frame(
        f"(?:{_ME}就?是(?:刚|之前|昨天|上次|那个)[^,。]{{1,12}}?的|{_ME}是[^,。]{{0,8}}?(?:客户"
        f"|会员|用户|顾客)|(?:{_MY}|^)(?:姓名|名字)){_REST}",
        bare_name,
    ),
    Frame(
        f"(?:{_ME}{_ADVERBS}(?:名字?)?叫做?|{_ME}姓.,?名?叫|{_I}改名(?:叫|为|成)了?) ?{_REST}",
        announced_name,
    ),
    Frame(
        f"(?:{_MY}|{_OPENS})(?:(?:真实|完整|客户|用户)?(?:名字|姓名)|全名|真名|大名|[中英]文名字?"
        f"|name)(?:[呢啊],)?(?:{_IS}|叫做? ?| ){_REST}",
        announced_name,
    ),
    Frame(f"(?:{_ASK}|大家都?|朋友们?都)(?:叫|喊|称呼)我为? ?{_REST}", announced_name),
    Frame(
        f"(?:{_ME}{_ADVERBS}是|{_OPENS}(?:本人|在下|鄙人|我?这[边里]是|我,)|姓.,(?:全名)?"
        f"|[写是]我(?:本人)?,|不叫[一-鿿]{{2,3}},? ?叫) ?{_REST}",
        bare_name,
    ),
)
_SURNAME = (Frame(f"(?:{_ME}|免贵|鄙人|敝|^)姓{_REST}", surname),)

_MEMBER = "(?:[老大]?(?:客户|顾客|会员|用户)|等级|级别|member)"
_YOUR = (
    "(?:一?[个名位]|你们?(?:家|店|这儿?里?|平台|公司)?的?|贵[司店]的?|咱们?家?的?|[一-鿿]{2,5}的"
    "|京东|淘宝|老| ){0,3}"
)
_RANKED = (
    f"(?P<v>{PLAIN_TIER}(?= ?级?别?的?{_MEMBER}|{_DONE})|{TIER}(?= ?级?别?的?(?:会员|member)))"
    f"(?: ?级?别?的?{_MEMBER})?"
)
_ACCOUNT = "(?:会员卡?(?:等级|级别|身份)?|等级|级别|账[号户]|卡|tier|membership|level)"
_MOVED = (
    f"(?:被|从{TIER}(?:会员)?)?(?:[升降]级?(?:到|为|成|至|回|了|的)|升级|到了?|成为|变成|成了"
    "|晋升为?|开通了|办了|开了|买了|续费了|充了)了?"
)
_TIER = (
    Frame(f"{_I}(?:是|乃|系|当了?|算是|属于|作为|身为){_YOUR}{_RANKED}"),
    Frame(f"(?:{_ME}{_ADVERBS}|本人){_RANKED}(?=$|[, 。了!]|一[枚个名])"),
    Frame(f"{_I}(?:{_MOVED}|(?<!没)有|持有){_YOUR}张?{_RANKED}"),
    Frame(
        f"(?:{_MY}|{_OPENS}(?=会员|级别|等级)){_ACCOUNT}(?:{_IS}|{_ADVERBS}{_MOVED}) ?"
        f"(?P<v>{TIER})(?: ?{_MEMBER})?"
    ),
    Frame(f"(?:作为|身为|{_ME}(?:堂堂|好歹|一个|这种|这样的)){_YOUR}{_RANKED}", presupposed=True),
    Frame(
        f"{_ME}(?:的|这个) ?(?P<v>{TIER}(?= ?会员)|{PLAIN_TIER}(?=权益|身份|(?:(?<=卡)"
        "|(?<=vip))(?:快|还有|下|明|什么|到期)))(?!(?!快).{0,8}(?:期了|过期|没了|失效|取消))",
        presupposed=True,
    ),
    Frame(f"{_I}不是 ?{TIER} ?(?:会员)?了?,? ?而?是 ?{_RANKED}"),
    Frame(
        f"{_I}(?:不再是{_YOUR}|不是(?={_YOUR}(?:{TIER})? ?(?:会员|用户|客户)?了){_YOUR})"
        f"(?P<v>{TIER}|会员)(?: ?{_MEMBER})?了?",
        ends=True,
    ),
    Frame(
        f"{_MY}(?P<v>{TIER}|会员) ?(?:会员|资格|身份)*{_ADVERBS}被?(?:过期|到期|失效|取消|没|退)了",
        ends=True,
    ),
    Frame(f"{_I}(?:取消|退订|退掉|退)了 ?(?P<v>{TIER}|会员)", ends=True),
)

_HOME = "(?:新的?|现在的|最新的?|默认|常用|收货|收件|家庭|家里的?|邮寄|配送|送货|居住)"
_ADDRESS = (
    Frame(
        f"(?:{_MY}家?的?{_HOME}{{0,2}}|(?:{_OPENS}|把){_HOME}{{1,2}})(?:地址|住址|address)(?:{_IS}"
        f"|在| )?{_REST}",
        named_place,
    ),
    Frame(f"(?:{_OPENS}|把)(?:地址(?=:|[改换变更])|现?住址){_IS}{_REST}", named_place),
    Frame(
        f"(?:{_ME}(?:一?家人?|[跟和][一-鿿]{{2,3}}?(?:一起)?)?{_ADVERBS}[人是]?|{_OPENS}(?:家"
        f"|现在?|目前)就?)(?:居住?|定居|常住|生活|住)[在于]? ?{_REST}",
        place,
    ),
    Frame(f"(?<=[, ])(?<!想,)住在? ?{_REST}", place),
    Frame(f"{_ME}{_ADVERBS}住的(?:[这那]个)?(?:小区|地方|城市),?[叫是在] ?{_REST}", place),
    Frame(
        f"{_ME}{_ADVERBS}在(?P<v>[一-鿿]{{2,12}}?)(?:生活|定居|居住|安家|住)(?![过院了]|酒店)",
        place,
    ),
    Frame(f"{_ME}家{_ADVERBS}是?在 ?{_REST}", place),
    Frame(f"{_ME}家是{_REST}", street_address),
    Frame(
        f"(?:{_ME}(?:[全一]?家人?)?|{_OPENS}){_ADVERBS}(?:从[一-鿿]{{2,10}}?)?搬家?(?:到|去|来|至"
        f"|回)了? ?{_REST}",
        place,
    ),
    Frame(
        f"{_ASK}(?:把?(?:东西|快递|包裹|货|订单)都?)?(?:寄|送|发|邮寄|配送)(?:到|至|往) ?{_REST}",
        street_address,
        guess=True,
    ),
    Frame(f"{_I}(?:不再住|不住(?=[^,。]{{2,30}}了)|搬离了?)在?{_REST}", place, ends=True),
)

_PAY = "(?:支付|付款|付钱|结账|结算|买单|扣款|付)"
_WITH = f"(?:使?用|刷|走|通过|选择?)? ?(?:我的)?(?P<v>{METHOD}) ?(?:来?{_PAY}|{_DONE}|(?=比较|多))"
_HABIT = (
    "(?:习惯|喜欢|偏好|偏爱|[倾偏]向于?|爱|常|首选|优先|默认|改|换成?|一般|通常|平时|都是?|只能?"
    "|总是|一直|一贯|一向|向来)"
)
# 微信 is also for chatting, so on its own it needs a word about paying.
_NOT_CHAT = f"(?!使?用?微信(?!支付|钱包| ?来?{_PAY}))"
_PAYMENT = (
    Frame(
        f"{_I}(?:(?:买东西|网购|购物)?{_ADVERBS}{_HABIT}{{1,3}}是?{_NOT_CHAT}|{_PAY}(?:的话|时"
        f"|的时候)?,?{_ADVERBS}{_HABIT}{{0,2}}是?){_WITH}"
    ),
    Frame(f"{_ME}{_ADVERBS}是?(?=用|刷|使用){_NOT_CHAT}{_WITH}"),
    Frame(
        f"(?:{_MY}|{_OPENS}|把)(?:(?:常用|默认|首选|偏好|喜欢|习惯)的?)?{_PAY}(?:方式|习惯|偏好)"
        f"(?:{_IS}|我?{_ADVERBS}{_HABIT}?){_WITH}"
    ),
    Frame(f"{_OPENS}(?P<v>{METHOD})是我的?最?(?:常用|默认|首选|喜欢)"),
    Frame(f"(?:{_ASK}|{_ME}(?:这次)?(?:想|要|就))(?=用|刷|使用|走){_NOT_CHAT}{_WITH}", guess=True),
    Frame(f"{_I}(?:不再|不(?=[^,。]{{2,12}}了))(?=用|使用){_NOT_CHAT}{_WITH}", ends=True),
)

_TONGUE = f" ?(?P<v>{LANGUAGE}) ?"
_TALK = (
    "(?:[跟和与给对同]我们?)?来?(?:回复|回答|交流|沟通|聊天?|对话|说话?|讲|联系|答复|服务|回|发)"
)
_MY_LANGUAGE = "(?:(?:(?:首选|常用|默认|偏好|第一)的?)?语言(?:偏好)?|母语)"
_LANGUAGE = (
    Frame(
        f"(?:{_ASK}|{_ME}(?:想|希望|要)你?)(?:[跟和对]我|(?:回复|回答|联系)我?(?:的时候|时)?请?)?"
        f"(?:使?用|说|讲|改用|换成?|改成|切换[到成为]){_TONGUE}(?:{_TALK}(?!一?[篇首个封])"
        f"|(?!怎){_DONE})"
    ),
    Frame(
        f"{_I}(?:(?:习惯|喜欢|偏好|倾向于?)(?:使?用|说|讲|看)|偏好|(?<=[只更])(?:会|懂|看得懂"
        f"|听得懂|能|喜欢|习惯)[说讲看用]?){_TONGUE}(?:{_TALK}|{_DONE})"
    ),
    Frame(f"{_ME}{_ADVERBS}(?:说|讲|用){_TONGUE}(?:{_TALK}|{_DONE})"),
    Frame(f"(?:{_MY}|{_OPENS}|把){_MY_LANGUAGE}{_IS}{_TONGUE}"),
    Frame(f"{_ASK}{_TONGUE}(?:回复|回答|交流|沟通|就(?:[行好]|可以)|即可|谢谢|是我的母语)"),
)

_BETWEEN = (
    '(?:[ ,:#("]|的|单?号码?|编号|单|number|id|no\\.?'
    "|是|为|就|这个|如下|好像|应该|可能|大概|有|分别){0,8}"
)


def _numbered(nouns: str) -> tuple[Frame, ...]:
    return (
        Frame(
            f"(?:{_MY})?(?:{nouns}){_BETWEEN}(?:不是{CODE},? ?而?是)?(?P<v>{CODES})",
            presupposed=True,
        ),
        Frame(
            rf"\b(?P<v>{CODE}) ?(?:这[个笔张]?|那[个笔张]?|的|号|是我的)(?:{nouns}|单(?!词))",
            presupposed=True,
        ),
    )


FRAMES = {
    "name": _NAME,
    "surname": _SURNAME,
    "membership_tier": _TIER,
    "address": _ADDRESS,
    "payment_method": _PAYMENT,
    "language": _LANGUAGE,
    "order": _numbered("订单|(?<![递流运货票工订])单号|order(?=[ a-z]{0,8}[是为号])"),
    "booking": _numbered(
        "预[订定约](?=单?编?[号码])码?|订[位座房票](?=编?号)|确认[号码]|(?:booking|reservation)"
        "(?=[ a-z]{0,8}[是为号])"
    ),
}
