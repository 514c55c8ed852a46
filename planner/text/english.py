"""The English word lists behind text analysis. Changing one changes `ANALYSER_VERSION`."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


STOP_WORDS = word_set("""
    a about above after again against all also am an and another any anyone anything are as at
    be because been before being below between both but by can cannot could did do does doing done
    down during each either else ever few for from further had has have having he her here hers
    herself him himself his how i if in into is it its itself just may me might more most much must
    my myself neither no nor not now of off on once only onto or other others our ours ourselves
    out over really same shall she should so some someone something such than that the their theirs
    them themselves then there these they this those through to too under until up upon us very was
    we were what when where whether which while who whom whose why will with within would yet you
    your yours yourself yourselves
""")

# A stemmer cannot tell that "bought" answers "what did she buy". Forms that are as often
# another word ("left", "saw", "rose", "bit") stay out.
_IRREGULAR = """
    become:became begin:began,begun blow:blew,blown break:broke,broken bring:brought build:built
    buy:bought catch:caught child:children choose:chose,chosen come:came deal:dealt dig:dug
    draw:drew,drawn drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed
    feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten
    freeze:froze,frozen get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung
    hear:heard hide:hid,hidden hold:held keep:kept know:knew,known lead:led learn:learnt lend:lent
    lose:lost make:made man:men mean:meant meet:met mouse:mice pay:paid ride:rode,ridden run:ran
    say:said see:seen seek:sought sell:sold send:sent sing:sang,sung sit:sat sleep:slept
    speak:spoke,spoken spend:spent stand:stood steal:stole,stolen swim:swam,swum take:took,taken
    teach:taught tell:told think:thought throw:threw,thrown tooth:teeth understand:understood
    wake:woke,woken wear:wore,worn wife:wives win:won woman:women write:wrote,written
"""
BASE_FORMS = {
    form: base
    for base, _, forms in (entry.partition(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}

NEGATIONS = word_set("no not never none nobody nothing neither nor without cannot except")
NUMBER_WORDS = word_set("two three four five six seven eight nine ten twice dozen hundred")
TIME_WORDS = word_set("""
    yesterday today tonight tomorrow ago recently lately last next since week weeks weekend month
    months year years monday tuesday wednesday thursday friday saturday sunday
""")
CHANGE_WORDS = word_set("""
    now moved moving changed switched replaced renamed updated instead anymore longer became
    rescheduled postponed migrated
""")
