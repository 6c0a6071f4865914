//! The words by which a document names a story's parts, in the languages that PRDs come in.

use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Id,
    Title,
    Description,
    Criteria,
    Depends,
    Exclusive,
    Verify,
    Priority,
    Status,
    Branch,
    /// A part of a story that is only text, such as its notes.
    Aside,
    /// What follows is a list of stories.
    Stories,
    /// What follows is not to be built.
    Excluded,
}

/// The names of each field, separated by `|`. A `*` stands for any text.
const NAMES: [(Field, &str); 13] = [
    (Field::Id, "id|story id|us id|user story id|identifier|编号"),
    (
        Field::Title,
        "title|story title|name|tytuł|título|titulo|titre|titel|titolo|название|заголовок|标题|標題|タイトル|제목",
    ),
    (
        Field::Criteria,
        "acceptance|*acceptance cri*|*acceptance sce*|*acceptance test*|acceptance c*|acceptance req*|acceptance &*\
         |acceptance /*|acceptance and *|ac|acs|criteria|success criteria|completion criteria|done criteria|definition of done|dod|done when\
         |crit*acept*|crit*aceit*|crit*accept*|crit*accett*|akzeptanz*|abnahme*|acceptatie*|acceptans*|akseptanse*\
         |*akcept*|*критери*|*критері*|*受け入れ*|*受入*|完了条件|*验收*|*驗收*|*인수 *|*수용 *|*수락 *|*완료 조건*|kabul kriter*\
         |kriteria penerimaan|tiêu chí*|hyväksym*|elfogadási*|κριτήρια*|معايير*|เกณฑ์*",
    ),
    (
        Field::Description,
        "description|story|user story|statement|opis|descri*|beschreibung|описание|描述|説明|설명|ユーザーストーリー|用户故事\
         |用戶故事|historia de usuario|história de usuário|사용자 스토리",
    ),
    (
        Field::Depends,
        "depends on|dependson|depends|dependenc*|blocked by|requires|prerequisite*|dependência*|dépend*|abhängig*|зависимости|zależności|依赖*|依存*",
    ),
    (Field::Exclusive, "exclusive"),
    (
        Field::Verify,
        "verify|verify command*|verify with|verification|verification command*|test command*|check command*",
    ),
    (
        Field::Priority,
        "priorit*|priorid*|priorytet|приоритет|优先级|優先度|우선순위",
    ),
    (
        Field::Status,
        "status|stato|estado|statut|статус|状态|ステータス",
    ),
    (
        Field::Branch,
        "branch|branch name|branchname|feature branch|git branch",
    ),
    (
        Field::Excluded,
        "*out of scope*|non-goals*|non goals*|future*|not in scope*|deferred*|won't have*",
    ),
    (
        Field::Stories,
        "*stories|*user stories*|stories *|historyjki*|historie użytk*|historias*|histórias*|récits*|storie*|*geschichten\
         |*истории*|*用户故事*|*用戶故事*|*使用者故事*|*ユーザーストーリー*|*스토리*|käyttäjätarinat|kullanıcı hikayeleri",
    ),
    (
        Field::Aside,
        "*notes|note|technical *|tasks*|subtasks|implementation*|estimate*|effort|story points|files*|references|scope|testing",
    ),
];

/// One of `NAMES`, split at its stars.
struct Pattern {
    field: Field,
    start: &'static str,
    /// What the text after `start` must contain, and must end with. `None` means that nothing may
    /// follow `start`.
    rest: Option<(&'static str, &'static str)>,
}

/// Every line of a document is looked up, so the patterns are split once. The first list is enough
/// for ASCII.
static PATTERNS: LazyLock<[Vec<Pattern>; 2]> = LazyLock::new(|| {
    let split = |field, pattern: &'static str| match pattern.split_once('*') {
        None => Pattern {
            field,
            start: pattern,
            rest: None,
        },
        Some((start, others)) => Pattern {
            field,
            start,
            rest: Some(others.rsplit_once('*').unwrap_or(("", others))),
        },
    };
    [true, false].map(|only_ascii| {
        let all = NAMES
            .iter()
            .flat_map(|(field, patterns)| patterns.split('|').map(|pattern| (*field, pattern)));
        all.filter(|(_, pattern)| !only_ascii || pattern.is_ascii())
            .map(|(field, pattern)| split(field, pattern))
            .collect()
    })
});

impl Pattern {
    fn fits(&self, name: &str) -> bool {
        let Some((middle, end)) = self.rest else {
            return self.start == name;
        };
        name.strip_prefix(self.start)
            .and_then(|rest| rest.strip_suffix(end))
            .is_some_and(|rest| rest.contains(middle))
    }
}

/// The field that a heading, a label or a column is for.
pub fn field(name: &str) -> Option<Field> {
    if name.len() > 90 {
        return None;
    }
    // Plain "Consequences" are the consequences of a decision, and are not criteria.
    if is_testable_consequences(name) {
        return Some(Field::Criteria);
    }
    let name = name
        .split(['(', '（'])
        .next()?
        .trim_matches(|c: char| !c.is_alphabetic());
    if name.bytes().filter(|&c| c == b' ').count() >= 5 {
        return None;
    }
    let name = name.to_lowercase();
    PATTERNS[usize::from(!name.is_ascii())]
        .iter()
        .find(|pattern| pattern.fits(&name))
        .map(|pattern| pattern.field)
}

fn is_testable_consequences(name: &str) -> bool {
    let name = name.trim_matches(|c: char| !c.is_alphabetic());
    ["consequences (testable", "testable consequences"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(name))
}
