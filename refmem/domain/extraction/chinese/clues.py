"""Words that tie a value to the user, whatever the sentence's shape. grammar.py explains clues."""

from refmem.domain.extraction.grammar import Frame
from refmem.domain.extraction.orders import CODE
from refmem.domain.extraction.places import street_address
from refmem.domain.extraction.vocabulary import LANGUAGE, METHOD, PLAIN_TIER, TIER

_HABIT = (
    "习惯|喜欢|偏好|偏爱|[倾偏]向|愿意|常用|首选|优先|默认|一般|通常|平时|平常|日常|基本|主要|一直"
    "|一向|一贯|向来|从来|总是|每次|都是?[用走刷]|只(?:[用认走刷会懂看]|接受)|以后|今后|往后|统一"
    "|一律|固定|最多|比较多|居多|方便|顺手|省事|舒服|放心|为主"
)

_MEMBER = " ?级?别?的?[老大]?(?:会员|用户|客户|顾客)"
_NOT_HELD = (
    "(?:想|要|差|离|距|了解|咨询|问|申请|升级?到?能|能|可以|快|就能|才能|帮|送|像|当成|看到"
    "|推荐).*§|§.{0,4}(?:权益|价|专|有|能|可以|才|包邮|活动)"
)
_TIER = (
    Frame(
        f"(?P<v>{TIER}(?= ?级?别?的?会员)|{PLAIN_TIER}(?={_MEMBER}|(?:(?<=卡)"
        f"|(?<=vip))(?![一-鿿](?<![了的啊呀哦哈吧呢嘛啦]))))(?:{_MEMBER})?",
        cue=(
            "(?:我|本人|咱|俺|账[号户]|会员|等级).*(?:是|为|办[过了的]|开[过了的]|开通"
            "|[升降充买续]|显示|持有|拿到|有|当了|用的).{0,8}§|^(?:.{0,3}天|上个?[周月]|最近"
            "|花了?.{0,4}[钱块元]|[刚才已经])+(?:[开办充买续升][通费级]?[了的到成为]+)§|^"
            "(?:[一-鿿\\d]{1,3}年的?|老|资深|都|已经|可是|还是|你们家?的?)*§(?:一[枚个名]"
            "|[一-鿿\\d]{1,3}年)?[了啊哦哈]*$"
        ),
        veto=_NOT_HELD,
    ),
)

_PAYMENT = (
    Frame(
        f"(?!微信(?!支付|钱包|零钱))(?P<v>{METHOD})",
        cue=_HABIT,
        veto="你们|退[款回到]|提现|还款|§.{0,6}(?:扣了|多扣|出|卡|闪退|提示|被|逾期|欠|额度|账单)",
    ),
    Frame(
        "(?P<v>微信)",
        cue=_HABIT,
        topic="付|结账|买单|扣|买东西|[信用行]卡|花呗|现金",
        veto="你们|退[款回到]|聊|联系|沟通|加",
    ),
)

_LANGUAGE = (
    Frame(
        f"(?P<v>{LANGUAGE})",
        cue=(
            "^(?=.*(?:回复|回答|回我|交流|沟通|聊|对话|联系|邮件|短信|通知|客服|服务|解释"
            f"|[说讲用]§))(?=.*(?:{_HABIT}|请|麻烦|希望|想要|要求|咱|[跟给和]我|吧$|就[行好]))|^"
            f"(?=.*(?:{_HABIT}))(?:.*我.*§.{{0,4}}$|§.{{0,8}}$)"
        ),
        veto="翻译|学|练|教|课|考|歌|电影|剧|小说|书|字幕|名|写[一个篇首封]|§(?:系|专业|单词|老师)",
    ),
)

# An address has no mark at its start, so it is sought after each word that can lead up to one.
_STREET = (
    "(?:^|(?<=[,:。\\n ])|是|在|到|至|为|成|[寄送发写填用])(?![是在到至为成](?<!成(?=都))"
    "|[寄送发写填用])(?=[^,。是在到为我你址]{2,30}?[路街道巷弄区园苑厦村][^,。]{0,12}?[\\d一二三四五六七八九十]+[号栋幢室楼])(?=(?P<v>(?s:.){1,100}))"
)
_ELSEWHERE = (
    "公司|单位|上班|门店|店|仓库|退货|酒店|餐[馆厅]|景点|出差|老家|你们|自提|驿站|[寄送发]到了"
)
_ADDRESS = (
    Frame(
        _STREET,
        street_address,
        cue="(?:我的?|收货|收件|默认|新|[改换]个?)地址|地址[改换变是:]|住|新家|我家|搬|以后|今后",
        veto=_ELSEWHERE,
    ),
    Frame(
        _STREET,
        street_address,
        guess=True,
        cue="(?:[寄送发]|快递)[到至往给]?(?:我|这[里儿]|这个地址)?:?§",
        veto=_ELSEWHERE,
    ),
    Frame(
        _STREET,
        street_address,
        cue="^(?:现在|目前|应该|正确的|新的|对的|请|麻烦|帮我|改|换|就)*§",
        veto=_ELSEWHERE,
        topic=(
            "(?:我的?|收货|收件|默认|新)地址|地址[写填]?[错变改换]|[改换](?:个|一?下)?地址|搬了?家"
            "|搬了|我家|家里"
        ),
    ),
)

_ORDER = (
    Frame(
        rf"(?<![\w¥$.@/-])(?!1[3-9]\d{{9}}\b)(?=[a-z\d-]{{0,12}}\d{{4}})(?P<v>{CODE})",
        presupposed=True,
        cue=(
            "(?:单子?|编号|号码?|是|查[询一下]*|看[看一下]+|取消|退|催[一下]*|关于|^"
            "|\\d[和跟、])[: #]*§"
        ),
        veto=(
            "(?:电话|手机|快递|物流|运单|工单|邮编|型号|货号|卡|账[号户]|验证码|会员|身份证|发票"
            "|金额|价|航班|预[订定约]|qq|微信|(?<!我)的订单).{0,8}§"
        ),
        topic="订单|[下催个两这那笔][了的]?一?下?[两几]?单|单子|发货|退[款货]",
    ),
)

CLUES = {
    "membership_tier": _TIER,
    "address": _ADDRESS,
    "payment_method": _PAYMENT,
    "language": _LANGUAGE,
    "order": _ORDER,
}
