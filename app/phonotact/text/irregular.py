"""English words whose forms share no stem: `pay` and `paid`, `child` and `children`."""

# Each group has the dictionary's form first. Forms that are far more often another word, such as
# `ground`, `wound` and `bit`, are left out.
_GROUPS = """
arise,arose,arisen awake,awoke,awoken be,am,is,are,was,were,been bear,bore,borne beat,beaten
become,became begin,began,begun bend,bent bind,bound bite,bitten bleed,bled blow,blew,blown
break,broke,broken breed,bred bring,brought build,built burn,burnt buy,bought catch,caught
choose,chose,chosen cling,clung come,came creep,crept deal,dealt dig,dug do,does,did,done,doing
draw,drew,drawn dream,dreamt drink,drank,drunk drive,drove,driven eat,ate,eaten fall,fell,fallen
feed,fed feel,felt fight,fought find,found flee,fled fly,flew,flown forbid,forbade,forbidden
foresee,foresaw,foreseen forget,forgot,forgotten forgive,forgave,forgiven freeze,froze,frozen
get,got,gotten give,gave,given go,goes,went,gone grow,grew,grown hang,hung have,has,had hear,heard
hide,hid,hidden hold,held keep,kept kneel,knelt know,knew,known lay,laid lead,led lean,leant
leap,leapt learn,learnt leave,left lend,lent light,lit lose,lost make,made mean,meant meet,met
mislead,misled mistake,mistook,mistaken misunderstand,misunderstood overcome,overcame
overdraw,overdrew,overdrawn overhear,overheard overpay,overpaid override,overrode,overridden
oversee,oversaw,overseen overspend,overspent overtake,overtook,overtaken pay,paid prepay,prepaid
prove,proven rebuild,rebuilt redo,redid,redone repay,repaid resell,resold resend,resent
rewrite,rewrote,rewritten ride,rode,ridden ring,rang,rung rise,rose,risen run,ran say,said
see,saw,seen seek,sought sell,sold send,sent sew,sewn shake,shook,shaken shine,shone shoot,shot
show,shown shrink,shrank,shrunk sing,sang,sung sink,sank,sunk sit,sat sleep,slept slide,slid
smell,smelt speak,spoke,spoken speed,sped spell,spelt spend,spent spill,spilt spin,spun spit,spat
spoil,spoilt spring,sprang,sprung stand,stood steal,stole,stolen stick,stuck sting,stung
stink,stank,stunk strike,struck,stricken strive,strove,striven swear,swore,sworn sweep,swept
swell,swollen swim,swam,swum swing,swung take,took,taken teach,taught tear,tore,torn tell,told
think,thought throw,threw,thrown undergo,underwent,undergone underpay,underpaid
understand,understood undertake,undertook,undertaken underwrite,underwrote,underwritten
undo,undid,undone uphold,upheld wake,woke,woken wear,wore,worn weave,wove,woven weep,wept win,won
withdraw,withdrew,withdrawn withhold,withheld withstand,withstood write,wrote,written
analysis,analyses appendix,appendices calf,calves child,children crisis,crises criterion,criteria
diagnosis,diagnoses foot,feet gentleman,gentlemen goose,geese grandchild,grandchildren half,halves
index,indices knife,knives leaf,leaves life,lives loaf,loaves man,men mouse,mice person,people
phenomenon,phenomena shelf,shelves thief,thieves tooth,teeth wife,wives wolf,wolves woman,women
bad,worse,worst good,better,best
"""

IRREGULAR_FORMS = tuple(tuple(group.split(",")) for group in _GROUPS.split())
