"""Word lists. People write without capitals or spaces, so a value's end shows only in its words."""

# Words that carry a sentence on, so that a name or a place cannot.
FUNCTION = (
    "a an the and or but so because since as if when while though although however then than also"
    " too just still now here there again anymore already not no yes i me my mine we us our you your"
    " he she his her they them their it its this that these those who whom which what where why how"
    " am is are was were be been being do does did have has had can could will would should must"
    " at in on to for from with without by of about into near after before until till over under"
    " please pls plz thanks thank thx ok okay btw fyi lol hi hello hey sorry actually anyway instead"
    " need want wanna like got get help send ship make any some every all only always really very"
    " today tomorrow yesterday tonight last next recently currently nowadays ago right going"
    " order booking reservation member email phone number address name id user account"
)
# What may follow "I am", "call me" or "my name is" and be no name.
NOT_NAMES = (
    "back later soon asap sometime anytime whenever maybe first once directly up out off down"
    " wrong incorrect correct missing misspelt misspelled spelt spelled different same long short"
    " hard difficult common unusual weird funny private secret blank empty fine good great bad well"
    " important irrelevant unknown anonymous none nothing nobody nope nah yeah yep sure never rather"
    " crazy stupid paranoid old new naive silly picky lazy cheap dumb names sir madam mud kind quite"
    " happy sad angry mad upset furious sick tired busy ready done lost stuck late home unable glad"
    " urgent ridiculous unacceptable terrible awful amazing perfect awesome serious hungry vegan"
    " vegetarian diabetic deaf blind pregnant single married male female gay muslim jewish christian"
    " catholic hindu buddhist atheist american canadian british irish scottish australian mexican"
    " brazilian indian asian african european nigerian egyptian swiss austrian belgian white black"
    " monday tuesday wednesday thursday friday saturday sunday january february march july august"
    " september october november december christmas customer support admin guest gold silver bronze"
    " platinum diamond premium elite vip prime plus pro basic regular calling speaking writing"
    " live living speak pay prefer cancel refund check skip stop wait hold hang hmm um uh idk dunno"
    " forget tell give let problem question issue error everyone anyone someone batman spam"
)
# Enough to know "hi im sarah" from "hi im stuck". A capital, or "my name is", needs no list.
GIVEN_NAMES = (
    "aaron abby abdul adam adrian ahmed aiden aisha alan albert alex alexander alexandra alfred ali"
    " alice alicia alison amanda amber amelia amir amit amy ana andre andrea andrew andy angela"
    " anita ann anna anne annie anthony antonio arjun arthur ashley ava barbara ben benjamin beth"
    " betty bill bob brad brandon brenda brian bruce bruno caleb camila carl carla carlos carmen"
    " carol caroline catherine charles charlie charlotte chen chloe chris christina christine"
    " christopher cindy claire clara colin connor craig dan dana daniel danielle danny dave david"
    " deborah deepak dennis derek diana diane diego dmitri donna doug dylan ed eddie edward elena"
    " eli elizabeth ella ellen emily emma eric erica erin ethan eva evan fatima felix fernando"
    " fiona fred gabriel gary george gina grace greg hannah hans harry hassan heather helen henry"
    " hiro holly hugo ian ibrahim igor ines irene isaac isabel isabella ivan jack jackie jacob jake"
    " james jamie jan jane janet jared jasmine jason javier jay jean jeff jen jenna jennifer jenny"
    " jeremy jerry jess jesse jessica jill jim jimmy joan joanna joe john jon jonathan jordan jorge"
    " jose josé joseph josh joshua juan judy julia julian julie justin karen karl kate katherine"
    " kathy katie keith kelly ken kenji kevin kim kumar kyle lara larry lars laura lauren leah lee"
    " leila lena leo li liam lily linda lisa liz logan lucas lucy luis luke lynn maggie manuel marc"
    " marco marcus margaret maria marie mario mark marta martha martin mary mason matt matthew max"
    " maya meg megan mehmet mei melissa mia michael michelle miguel mike ming mohamed mohammed molly"
    " monica muhammad nadia nancy naomi natalie natasha nate nathan neha neil nick nicole nina noah"
    " nora olga oliver olivia omar oscar owen pablo pam patricia patrick paul paula pedro pete peter"
    " phil pierre pooja priya rachel rafael rahul raj ravi ray rebecca ricardo richard rick rita rob"
    " robert robin roger rohan ron rosa rose ruth ryan sally sam samantha samuel sandra sanjay sara"
    " sarah scott sean sebastian sergei sharon simon sofia sophia sophie stefan stephanie stephen"
    " steve steven sue susan tanya tara taylor ted teresa theo thomas tiffany tim tina todd tom"
    " tommy tony tracy tyler vanessa victor victoria vikram vincent wei wendy william yuki yusuf"
    " zach zara zoe"
)
# What people live in, or move to, that is no place.
NOT_PLACES = (
    "fear hope denial pain peace sin constant chaos misery poverty luxury reality harmony hell town"
    " another different new other somewhere anywhere nowhere temporary student rural public terror"
    " android ios iphone windows linux mac gmail python excel slack paypal verizon gold silver"
    " platinum diamond bronze premium vip basic pro annual monthly online remote cancel tears"
    " wrong incorrect correct outdated missing same unchanged different business economy seat gate"
)

SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏"
    "吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万覃"
    "武钱戴严莫孔常汤赖萧傅庄洪柯温欧施牛樊葛邢安齐易乔伍庞颜倪聂章鲁岳翟殷詹申耿关兰焦俞左柳甘祝"
    "包宁尚符舒阮纪梅童凌毕季裴霍涂苗谷盛曲翁冉骆蓝路游辛靳柴蒙鲍华喻祁蒲房滕屈饶牟艾穆卓古简康文"
)
LONG_SURNAMES = "欧阳|司马|上官|诸葛|东方|皇甫|慕容|司徒|夏侯|令狐|尉迟|公孙"
REGIONS = (
    "北京|上海|天津|重庆|广州|深圳|杭州|南京|苏州|成都|武汉|西安|长沙|郑州|青岛|济南|沈阳|大连|厦门"
    "|福州|合肥|昆明|南昌|南宁|贵阳|太原|长春|兰州|宁波|无锡|东莞|佛山|珠海|温州|常州|徐州|烟台|洛阳"
    "|海口|三亚|拉萨|银川|西宁|桂林|泉州|惠州|中山|南通|绍兴|嘉兴|扬州|保定|唐山|哈尔滨|石家庄|乌鲁木齐"
    "|呼和浩特|香港|澳门|台[北中南湾]|新北|高雄|[广山][东西]|[湖河][南北]|江[苏西]|浙江|福建|安徽|四川"
    "|云南|贵州|陕西|甘肃|辽宁|吉林|黑龙江|海南|新疆|西藏|青海|宁夏|内蒙古|朝阳|海淀|浦东|新加坡|东京"
    "|大阪|首尔|纽约|伦敦|巴黎|悉尼|温哥华|多伦多|洛杉矶|旧金山|[中美英法德韩泰]国|日本|加拿大|澳洲"
)
