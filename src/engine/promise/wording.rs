//! Reads the sentence around a promise tag. The cue words are English; in other languages a tag
//! that stands in the middle of a sentence, or in a question, is still a mention.

use std::sync::LazyLock;

use regex::Regex;

/// The text on each side of a tag: on the tag's own line, and on the nearest lines before and
/// after.
pub struct Setting<'a> {
    pub above: &'a str,
    pub left: &'a str,
    pub right: &'a str,
    pub below: &'a str,
}

/// Defines regular expressions that are compiled on first use. A message without a tag uses none of
/// them.
macro_rules! cues {
    ($($(#[$doc:meta])* $name:ident = $($pattern:literal)+;)+) => {$(
        $(#[$doc])*
        static $name: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(concat!("(?-u)", $($pattern),+)).expect("the cue is a valid pattern")
        });
    )+};
}

cues! {
    /// A clause that ends this way has the tag as its object.
    TAKES_TAG = r"\b(the|a|an|this|that|my|its|your|for|with|to|of|on|by|is|was|be|as|than|like|about|without"
        r"|before|until|and|or|not|no|then|tag|promise|marker|token|signal|phrase|string|text|following"
        r"|(output|print|say|emit|writ|repl|respond|answer|claim|send|us|giv|return|declar|add|includ|typ|provid"
        r"|echo|put|post|mark|stat|assert|report|issu|produc|expect|need|want|requir|contain|see|show|mak)"
        r"(e|y|s|es|ies|t?ing|ying)?|said|wrote|sent|saw|printed|emitted|outputted|claimed|used|added)$";
    /// Words about writing the tag, anywhere in a sentence.
    SPEAKS = r"\b(output(ting)?|print(ing)?|say(ing)?|emit(ting)?|repl(y|ying)|respond(ing)?|claim(ing)?"
        r"|declar(e|ing)|signal(l?ing)?|(end|finish|close|conclude)(ing)? (\w+ ){0,2}with)\b";
    ABOUT_TAG = r"\b(promise|(the|this|that|completion) (tag|marker|token|following)|this (line|when|once))\b";
    NEGATED = r"\b(not|never|cannot|cant|wont|dont|unable|without|instead|rather|avoid\w*|refus\w*|withh\w*"
        r"|hold(ing)? (off|back)|premature\w*|too (early|soon)|wrong\w*|false\w*|mistake\w*|lie|lying"
        r"|dishonest\w*|no (\w+ )?(promise|tag))\b|\bno$|n't\b";
    DEFERRED = r"\b(when|whenever|once|if|unless|until|till|after|afterwards?|before|later|yet|eventually|soon"
        r"|then|next|upon|provided|assuming|pending|only|tomorrow|at the end|would|might|should|supposed"
        r"|asked|told|instruct\w*|earlier|previous\w*|last (turn|time|iteration)|example|e\.g)\b";
    /// The speaker is giving the tag here and now.
    PRESENT = r"\b(now|here|hereby|therefore|thus|hence|so|(i|we) can|(i|we) (\w+ly )?(declare|state|promise)"
        r"|outputting|printing|emitting|signall?ing|declaring|marking|finishing|ending|closing)\b";
    /// The clause itself is about something still to come.
    FORETELLS = r"^(and |but |only )?(when|once|if|unless|until|as soon as|todo$|next|remaining|example"
        r"|e\.g|for example|goal|format|expected|reminder|then|later|afterwards?)\b|\b(will|going to)\b|'ll\b";
    REPORTS_DONE = r"\b(done|finished|completed?|pass(es|ed|ing)?|green|fixed|ready|works|succe\w+|implemented"
        r"|resolved|verified|written|nothing (is )?left|no \w+ remains?)\b";
    UNFINISHED = r"(\bnot|n't) (\w+ )?(yet|done|finished|complete|ready)\b|\byet\b"
        r"|\bstill (\w+ )?(fail\w*|red|broken|need\w*|open|missing|work\w*|to do|in progress)\b";
    /// Words after the tag that make the tag the subject of a sentence, or attach a condition.
    GOES_ON = r"^(is|isn't|was|means|will|would|should|must|can|cannot|can't|comes|goes|has|needs|gets|tag"
        r"|marker|token|when|once|if|unless|until|after|only|later|yet|not|as soon|but|to|in|at|on|or)\b";
    GIVES_REASON = r"^(because|since|now|as (all|the|every\w*|requested|instructed))\b";
    TAKES_BACK = r"^(actually|wait|oops|just kidding|no,|(but )?not yet|for now|(but|however),? (first|not|i can't)"
        r"|(that|this)('s| is) (what|how) i|(that|this) (is|was) (premature|wrong|an example)|ignore (that|the))";
    /// Words before a `<blocked>` tag that make the tag hypothetical.
    SUPPOSES = r"\b(if|unless|when|would|will|should|might|no need|not need|instead of|rather than|not blocked"
        r"|(the|a|use|using)$)\b|'ll\b|n't need\b";
    PLAN = r"\b(remaining|left|to ?do|next|plan|pending|outstanding|will|instructions?|criteria)\b|'ll\b";
}

/// Whether a list under this line tells of things still to do.
pub fn heads_a_plan(line: &str) -> bool {
    PLAN.is_match(&plain(line))
}

pub fn is_claim(setting: &Setting) -> bool {
    let lead = plain(last_sentence(setting.left));
    let quoted = setting.left.ends_with(['"', '\'', '“', '‘', '「', '«']) && !lead.is_empty();
    if quoted || !allows_after(setting, lead.is_empty()) {
        return false;
    }
    if !lead.is_empty() {
        let runs_on = setting
            .left
            .trim_end_matches(is_decoration)
            .ends_with(char::is_alphanumeric);
        return allows_before(&lead, runs_on);
    }
    // The tag opens a sentence, so the previous sentence matters only if that sentence introduces
    // the tag.
    let previous = if plain(setting.left).is_empty() {
        setting.above
    } else {
        setting.left
    };
    let previous = previous.trim_end_matches(is_decoration);
    let sentence = plain(last_sentence(previous.trim_end_matches(ends_sentence)));
    if previous.ends_with([':', '：']) {
        return allows_before(&sentence, false);
    }
    let introduces = !sentence.is_empty() && SPEAKS.is_match(&sentence) && {
        let unclosed = !previous.ends_with(ends_sentence) && TAKES_TAG.is_match(&sentence);
        unclosed || ABOUT_TAG.is_match(&sentence)
    };
    !introduces || gives_it_now(&sentence)
}

/// Judges the words that lead up to the tag. If no punctuation separates the words from the tag,
/// the words must report success, because the tag could be the object of any verb.
fn allows_before(sentence: &str, runs_on: bool) -> bool {
    let clause = sentence
        .rsplit([',', ';', '—', '–'])
        .next()
        .unwrap_or(sentence)
        .trim();
    let is_object = TAKES_TAG.is_match(clause)
        || (runs_on && (!REPORTS_DONE.is_match(clause) || NEGATED.is_match(clause)));
    if is_object
        || ABOUT_TAG.is_match(clause)
        || (SPEAKS.is_match(clause) && FORETELLS.is_match(clause))
    {
        return gives_it_now(sentence);
    }
    !FORETELLS.is_match(clause) && !UNFINISHED.is_match(sentence) && !opens_with_condition(sentence)
}

fn opens_with_condition(sentence: &str) -> bool {
    ["when ", "once ", "if ", "unless ", "as soon as "]
        .iter()
        .any(|word| sentence.starts_with(word))
}

/// A sentence about the tag is a claim only if the sentence plainly gives the tag now.
fn gives_it_now(sentence: &str) -> bool {
    // In "no test fails, so I can output", what comes before "so" is the reason and may be
    // negative.
    let act = sentence
        .rfind(" so ")
        .map_or(sentence, |at| &sentence[at..]);
    let bare_label = matches!(sentence, "promise" | "completion promise");
    (bare_label || PRESENT.is_match(act))
        && !NEGATED.is_match(act)
        && !DEFERRED.is_match(act)
        && !UNFINISHED.is_match(sentence)
        && !opens_with_condition(sentence)
}

/// Judges the words that follow the tag.
fn allows_after(setting: &Setting, opens_sentence: bool) -> bool {
    let right = setting.right.trim_start_matches(is_decoration);
    if right.starts_with(['?', '？']) {
        return false;
    }
    let next = plain(if right.chars().any(char::is_alphanumeric) {
        right
    } else {
        setting.below
    });
    if !next.is_empty() && TAKES_BACK.is_match(&next) {
        return false;
    }
    if next.is_empty() || right.is_empty() || right.starts_with(ends_sentence) {
        return true;
    }
    let words = right.trim_start_matches(|c: char| !c.is_alphanumeric());
    if words.starts_with(char::is_uppercase) {
        return !UNFINISHED.is_match(&next) && !opens_with_condition(&next);
    }
    // The sentence continues after the tag. A reason is allowed, and so is a remark that is set off
    // from the tag.
    let set_off = words.len() < right.len() && !right.starts_with(',');
    let spaced = setting.right.starts_with(is_decoration);
    GIVES_REASON.is_match(&next)
        || ((set_off || (opens_sentence && spaced))
            && !GOES_ON.is_match(&next)
            && !UNFINISHED.is_match(&next))
}

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || matches!(c, '*' | '_' | '`' | '"' | '\'' | '”' | '’')
}

fn ends_sentence(c: char) -> bool {
    matches!(c, '.' | '!' | '?' | '。' | '！' | '？')
}

/// What follows the last full stop. The dots in "main.rs", "e.g." and "..." end no sentence.
fn last_sentence(text: &str) -> &str {
    let mut ends = text.char_indices().rev().filter(|&(_, c)| ends_sentence(c));
    let end = ends.find(|&(at, c)| {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let abbreviated = ["e.g", "i.e", ".."]
            .iter()
            .any(|ending| before.ends_with(ending));
        !c.is_ascii() || (!abbreviated && (after.is_empty() || after.starts_with(is_decoration)))
    });
    end.map_or(text, |(at, c)| &text[at + c.len_utf8()..])
}

/// Lower case, with straight apostrophes, no emphasis, and no punctuation at either end.
fn plain(text: &str) -> String {
    let text = text
        .to_lowercase()
        .replace('’', "'")
        .replace(['*', '`'], "");
    text.trim_matches(|c: char| !c.is_alphanumeric()).to_owned()
}

/// Whether a `<blocked>` tag asks for help now. "I cannot" is natural beside such a tag, so the
/// phrase does not negate the tag.
pub fn is_plea(setting: &Setting) -> bool {
    let trim = |text: &str| {
        text.trim_matches(|c: char| c.is_whitespace() || "`*_".contains(c))
            .to_lowercase()
    };
    let (left, right) = (trim(setting.left), trim(setting.right));
    let clause = left.rsplit(['.', '!', '?']).next().unwrap_or_default();
    !SUPPOSES.is_match(clause) && !GOES_ON.is_match(&right)
}
