"""Word lists. People write without capitals or spaces, so a value's end shows only in its words."""

# Words that carry a sentence on, so that a name or a place cannot.
FUNCTION = (
    "a an the and or but so because since as if when while though although however then than also"
    " too just still now here there again anymore already not no yes i me my mine we us our you"
    " your"
    " he she his her they them their it its this that these those who whom which what where why how"
    " am is are was were be been being do does did have has had can could will would should must"
    " at in on to for from with without by of about into near after before until till over under"
    " please pls plz thanks thank thx ok okay btw fyi lol hi hello hey sorry actually anyway"
    " instead cannot"
    " need want wanna like got get help send ship make any some every all only always really very"
    " today tomorrow yesterday tonight last next recently currently nowadays ago right going"
    " order booking reservation member email phone number address name id user account"
)
# What may follow "I am", "call me" or "my name is" and be no name.
NOT_NAMES = (
    "back later soon asap sometime anytime whenever maybe first once directly up out off down"
    " wrong incorrect correct missing misspelt misspelled spelt spelled different same long short"
    " hard difficult common unusual weird funny private secret blank empty fine good great bad well"
    " important irrelevant unknown anonymous none nothing nobody nope nah yeah yep sure never"
    " rather"
    " crazy stupid paranoid old new naive silly picky lazy cheap dumb names sir madam mud kind"
    " quite"
    " happy sad angry mad upset furious sick tired busy ready done lost stuck late home unable glad"
    " beyond super totally absolutely extremely pretty"
    " livid irate desperate curious afraid allergic broke newbie quick small huge total"
    " urgent ridiculous unacceptable terrible awful amazing perfect awesome serious hungry vegan"
    " vegetarian diabetic deaf blind pregnant single married male female gay muslim jewish"
    " christian"
    " catholic hindu buddhist atheist american canadian british irish scottish australian mexican"
    " brazilian indian asian african european nigerian egyptian swiss austrian belgian white black"
    " monday tuesday wednesday thursday friday saturday sunday january february march july august"
    " september october november december christmas customer support admin guest gold silver bronze"
    " platinum diamond premium elite vip prime plus pro basic regular calling speaking writing"
    " live living speak pay prefer cancel refund check skip stop wait hold hang hmm um uh idk dunno"
    " forget tell give let problem question issue error service team sent best everyone anyone"
    " someone batman spam yup latina grandma"
    " aries taurus gemini cancer virgo libra scorpio sagittarius capricorn aquarius pisces"
)
# Any of these makes a row of capitals a title rather than a name: Acting Captain, Squad Leader.
ROLES = (
    "acting|chief|head|senior|lead|vice|deputy|captain|commander|lieutenant|sergeant|general|doctor"
    "|nurse|manager|director|president|officer|leader|owner|founder|engineer|developer|designer"
    "|analyst|chef|pilot|player|assistant|agent|mate|member|teacher|coach|supervisor|secretary"
    "|chair"
)
# Enough to know "hi im sarah" from "hi im stuck". A capital, or "my name is", needs no list.
GIVEN_NAMES = (
    "aaron abby abdul abigail adam adrian adriana ahmad ahmed aiden aisha alan albert alberto"
    " alejandro alex alexander alexandra alexis alfred ali alice alicia alison allison alyssa"
    " amanda amara amber amelia amina amir amit amy ana ananya andre andrea andrew andy angela"
    " angie anika anil anita ann anna anne annette annie anthony antonio arjun arthur arun ashley"
    " audrey ava barbara becky bella ben benjamin bernard beth bethany betty bianca bill billy bob"
    " bobby bonnie brad brandon brenda brendan brett brian brittany bruce bruno bryan caitlin caleb"
    " callum cameron camila carl carla carlos carmen carol caroline carolyn casey catherine cathy"
    " cecilia chad charlene charles charlie charlotte chelsea chen cheryl chiara chloe chris"
    " christina christine christopher cindy claire clara cody colin colleen connor courtney craig"
    " cynthia daisy damian dan dana daniel danielle danny darren dave david debbie deborah deepak"
    " denise dennis derek diana diane diego dmitri dominic donald donna doris dorothy doug douglas"
    " dylan ed eddie eduardo edward eileen elaine eleanor elena eli elijah elizabeth ella ellen"
    " ellie emilia emily emma eric erica erin esther ethan eugene eva evan farah fatima felix"
    " fernando fiona florence francesca francis francisco fred freya gabriel gabriela gareth"
    " gary gavin gemma geoff george gerald gina giulia gloria gordon grace graham greg greta gwen"
    " hailey hannah hans harold harriet harry hassan hazel heather hector heidi helen henry hiro"
    " holly howard hugo ian ibrahim igor imran ines irene irina isaac isabel isabella ivan jack"
    " jackie jacob jacqueline jake james jamie jan jane janet janice jared jasmine jason javier jay"
    " jean jeff jeffrey jen jenna jennifer jenny jeremy jerry jess jesse jessica jill jim jimmy jo"
    " joan joanna joanne jodie joe joel john johnny jon jonas jonathan jordan jorge jose joseph"
    " josh joshua josie josé joyce juan judith judy julia julian julie justin kaitlyn karen karl"
    " kate katherine kathleen kathryn kathy katie kayla keisha keith kelly ken kenji kenneth kerry"
    " kevin khalid kieran kim kimberly kofi kristen kristin kumar kyle lakshmi lara larry lars"
    " laura lauren laurie lawrence leah lee leila lena leo leon leonard leslie lewis li liam lily"
    " linda lindsay lisa liz logan lorraine louis louise lucas lucia lucy luis luke lydia lynn"
    " madison maggie malik mandy manuel marc marco marcus margaret maria marie marilyn mario"
    " marissa mark marta martha martin mary mason matt matthew maureen max maya meg megan mehmet"
    " mei melanie melinda melissa meredith mia michael michelle miguel mike mila ming miriam mitch"
    " mohamed mohammed molly monica morgan muhammad mustafa nadia nancy naomi natalie natasha nate"
    " nathan nathaniel neha neil nicholas nick nicola nicole nikhil nikki nina noah noor nora"
    " norman olga oliver olivia omar oscar owen pablo paige pam pamela paolo patricia patrick paul"
    " paula pedro peggy pete peter phil philip phoebe pierre pooja priya priyanka rachel rafael"
    " rahul raj ralph ramesh randy ravi ray raymond rebecca renee ricardo richard rick rita rob"
    " robert roberto robin rodney roger rohan ron ronald rosa rose rosie ross roy russell ruth ryan"
    " sabrina sadie sally sam samantha samir samuel sandra sandy sanjay sara sarah scott sean"
    " sebastian sergei seth shane shannon sharon shawn sheila shirley silvia simon sofia sonia"
    " sophia sophie spencer stacy stanley stefan stella stephanie stephen steve steven stuart sue"
    " sunil suresh susan suzanne sylvia tamara tanya tara tariq taylor ted teresa terry theo"
    " theresa thomas tiffany tim timothy tina tobias toby todd tom tommy tony tracy travis trevor"
    " troy tyler valerie vanessa veronica vicky victor victoria vijay vikram vincent vivian walter"
    " warren wayne wei wendy william xavier yasmin yuki yusuf yvonne zach zachary zainab zara zoe"
)
# What people live in, or move to, that is no place.
NOT_PLACES = (
    "fear hope denial pain peace sin constant chaos misery poverty luxury reality harmony hell town"
    " another different new other somewhere anywhere nowhere temporary student rural public terror"
    " android ios iphone windows linux mac gmail python excel slack paypal verizon gold silver"
    " platinum diamond bronze premium vip basic pro annual monthly online remote cancel tears"
    " wrong incorrect correct outdated missing same unchanged different business economy seat gate"
)
# What people call themselves allergic to as a figure of speech, and words that name no allergen.
NOT_ALLERGENS = (
    r"\b(?:\w{3,}(?:ing(?<!sting)|[^e]ed|ly(?<!jelly))|\w+days?|work|exercise|drama|people|nonsense|bullshit|bs|stupid\w*"
    r"|bad|poor|slow|lies|ads|spam|math|commitment|change|jargon|\w+ings(?<!stings)|\w*things?|food"
    r"|seasonal|several|many|few|certain|multiple|other|own|new|known|lots?|small talk|fees|severe"
    r"|serious|mild|skin|no|none|nope|suggest|recommend|avoid|keep|carry|love|hate|prefer|use"
    r"|intolerant|veg(?:an|etarian)|diabetic)\b"
    "|[这那什么啥他她你我]|东西|上班|工作|加班|学习|数学|早起|社交|广告|^人$|皮肤|季节|一[些点]|食物"
)

SURNAME = (
    "欧阳|司马|上官|诸葛|东方|皇甫|慕容|司徒|夏侯|令狐|尉迟|公孙|["
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏"
    "吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万覃"
    "武钱戴严莫孔常汤赖萧傅庄洪柯温欧施牛樊葛邢安齐易乔伍庞颜倪聂章鲁岳翟殷詹申耿关兰焦俞左柳甘祝"
    "包宁尚符舒阮纪梅童凌毕季裴霍涂苗谷盛曲翁冉骆蓝路游辛靳柴蒙鲍华喻祁蒲房滕屈饶牟艾穆卓古简康文"
    "]"
)
# What may follow 我是 or 我叫 and look like a name.
NOT_NAMES_ZH = (
    "外卖|快递|[一-鿿]{0,3}车|滴滴|救护|起床|醒|[一-鿿]?[过起出进回]?[来去]|[一-鿿]{0,2}[错误]"
    "|保安|警察|客服|师傅|服务|同事|朋友|老[板师公婆婆爸妈]|秘密|怎|如何|等|一[下声]|马上"
    "|周[末一二三四五六日]|方便|高[兴手中管一二三级]|白[痴领天羊]|金[牛融]|常[客旅]|顾客|房[东客]"
    "|游客|路[痴过人]|文[盲科]|[小老][白孩人年学区的用客顾会]|阿姨"
    "|[一-鿿]{1,2}[人员师户族迷党粉者长]$|[一-鿿]?学生|左撇|安[卓全]"
)
REGIONS = (
    "北京|上海|天津|重庆|广州|深圳|杭州|南京|苏州|成都|武汉|西安|长沙|郑州|青岛|济南|沈阳|大连|厦门"
    "|福州|合肥|昆明|南昌|南宁|贵阳|太原|长春|兰州|宁波|无锡|东莞|佛山|珠海|温州|常州|徐州|烟台"
    "|洛阳"
    "|海口|三亚|拉萨|银川|西宁|桂林|泉州|惠州|中山|南通|绍兴|嘉兴|扬州|保定|唐山|哈尔滨|石家庄"
    "|乌鲁木齐"
    "|呼和浩特|香港|澳门|台[北中南湾]|新北|高雄|[广山][东西]|[湖河][南北]|江[苏西]|浙江|福建|安徽"
    "|四川"
    "|云南|贵州|陕西|甘肃|辽宁|吉林|黑龙江|海南|新疆|西藏|青海|宁夏|内蒙古|朝阳|海淀|浦东|新加坡"
    "|东京"
    "|大阪|首尔|纽约|伦敦|巴黎|悉尼|温哥华|多伦多|洛杉矶|旧金山|[中美英法德韩泰]国|日本|加拿大|澳洲"
)
