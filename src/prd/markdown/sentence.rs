//! "As a user, I want…": the sentence that tells a story.

const AS_A: [&str; 14] = [
    "as a ",
    "as an ",
    "as the ",
    "como ",
    "en tant qu",
    "als ",
    "come ",
    "jako ",
    "как ",
    "som ",
    "sebagai ",
    "là ",
    "作为",
    "作為",
];
const I_WANT: [&str; 26] = [
    "i want",
    "i need",
    "i can",
    "i would",
    "i'd ",
    "i should",
    "i expect",
    "we want",
    "we need",
    "quiero",
    "necesito",
    "quero",
    "preciso",
    "je veux",
    "je souhaite",
    "möchte",
    "will ich",
    "wil ik",
    "voglio",
    "chcę",
    "хочу",
    "vill ",
    "ingin",
    "muốn",
    "我想",
    "我希望",
];

fn lowered(text: &str) -> String {
    let text = text.trim_start_matches(|c: char| !c.is_alphabetic());
    let end = (0..=text.len().min(400))
        .rfind(|&end| text.is_char_boundary(end))
        .unwrap_or(0);
    let mut lowered = text[..end].to_lowercase();
    if lowered.bytes().any(|c| c == b'*' || c == b'_') {
        lowered.retain(|c| c != '*' && c != '_');
    }
    lowered
}

/// Whether the text starts with a role. In English the wish may be on the next line.
pub fn starts_with_role(text: &str) -> bool {
    let start = || {
        text.chars()
            .filter(|c| !matches!(c, '*' | '_' | '"' | '“'))
            .map(|c| c.to_ascii_lowercase())
            .chain([' '])
    };
    ["as a ", "as an "]
        .iter()
        .any(|lead| start().take(lead.len()).eq(lead.chars()))
}

/// Whether the text is a blank form, such as "As a [role], I want [goal]".
fn is_template(lowered: &str) -> bool {
    const BLANKS: &str =
        "role|user role|user type|type of user|persona|who|goal|action|feature|capability|what";
    let mut blanks = lowered
        .split(['[', ']', '<', '>', '{', '}'])
        .skip(1)
        .step_by(2);
    // A real story can have one placeholder, as in "I want to see <feature>".
    let is_blank = |text: Option<&str>| {
        text.map(|text| {
            BLANKS
                .split('|')
                .any(|it| it == text.trim_end_matches('\\'))
        })
    };
    let (role, goal) = (is_blank(blanks.next()), is_blank(blanks.next()));
    role.zip(goal).is_some_and(|(role, goal)| role || goal)
        || (role == Some(true) && !has_wish(lowered))
}

fn has_wish(lowered: &str) -> bool {
    I_WANT.iter().any(|wish| lowered.contains(wish))
}

fn has_lead(lowered: &str) -> bool {
    AS_A.iter().any(|lead| lowered.starts_with(lead))
}

/// "As a user, I want…", in any of the languages.
pub fn is_sentence(text: &str) -> bool {
    const IDIOMS: [&str; 4] = [
        "as a result",
        "as an example",
        "as a rule",
        "as an alternative",
    ];
    let text = lowered(text) + " ";
    let is_short_role = starts_with_role(&text)
        && text.split(' ').count() <= 14
        && !IDIOMS.iter().any(|idiom| text.starts_with(idiom));
    let is_by_name = text.starts_with("as ") && text.contains(", i want ");
    let is_japanese = !text.is_ascii() && text.contains("として") && text.contains("たい");
    (is_short_role || (has_lead(&text) && has_wish(&text)) || is_by_name || is_japanese)
        && !is_template(&text)
}

/// "As a user", with the wish still to come.
pub fn is_role(text: &str) -> bool {
    let text = lowered(text);
    has_lead(&text) && !has_wish(&text) && !is_template(&text) && text.split(' ').count() <= 14
}

/// "I want…", with no role before it.
pub fn is_wish(text: &str) -> bool {
    let text = lowered(text);
    let text = ["saya ", "tôi ", "eu ", "yo ", "я ", "ich "]
        .iter()
        .find_map(|i| text.strip_prefix(i))
        .unwrap_or(&text);
    I_WANT.iter().any(|wish| text.starts_with(wish))
}

/// Whether the text is one part of such a sentence, on a line or in a column of its own.
pub fn is_clause(text: &str) -> bool {
    let text = lowered(text).replace(['.', '…'], "") + " ";
    [
        "as a ",
        "as an ",
        "i want",
        "i need",
        "so that",
        "in order to",
    ]
    .iter()
    .any(|lead| text.starts_with(lead))
        || is_wish(&text)
}
