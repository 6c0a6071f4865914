//! config.toml: defaults for new loops, from the Ralph folder and then from the user.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::notification::StoryEvent;
use crate::engine::review::terms::ReviewTerms;
use crate::engine::unlock::rule;
use crate::engine::{AgentKind, Limits, Strategy, lenient};
use crate::error::{Error, Result};
use crate::store::{Project, home};
use crate::sys::file;
use crate::sys::file::MIB;
use crate::text::words;

pub const FILE: &str = "config.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "lenient::count")]
    pub max_iterations: Option<u32>,
    #[serde(deserialize_with = "lenient::count")]
    pub min_iterations: Option<u32>,
    #[serde(deserialize_with = "lenient::count")]
    pub stall_limit: Option<u32>,
    #[serde(deserialize_with = "lenient::count")]
    pub story_attempts: Option<u32>,
    #[serde(deserialize_with = "lenient::seconds")]
    pub max_time: Option<u64>,
    #[serde(deserialize_with = "lenient::amount")]
    pub max_tokens: Option<u64>,
    #[serde(deserialize_with = "lenient::seconds")]
    pub background_wait: Option<u64>,
    #[serde(deserialize_with = "lenient::seconds")]
    pub verify_timeout: Option<u64>,
    #[serde(deserialize_with = "lenient::phrase")]
    pub completion_promise: Option<String>,
    pub completion_strategy: Option<Strategy>,
    pub agent: Option<AgentKind>,
    #[serde(deserialize_with = "lenient::text")]
    pub model: Option<String>,
    #[serde(deserialize_with = "lenient::texts")]
    pub allow: Vec<String>,
    #[serde(deserialize_with = "lenient::seconds")]
    pub iteration_timeout: Option<u64>,
    #[serde(deserialize_with = "lenient::dollars")]
    pub max_cost: Option<f64>,
    pub strict: Option<bool>,
    /// These need no trust, because they only make a loop stricter.
    #[serde(deserialize_with = "tool_rules")]
    needs_approval: Vec<String>,
    /// In a project's config.toml these five count only once a person has trusted them.
    review: Option<bool>,
    review_agent: Option<AgentKind>,
    #[serde(deserialize_with = "lenient::text")]
    review_model: Option<String>,
    #[serde(deserialize_with = "lenient::text")]
    review_command: Option<String>,
    #[serde(deserialize_with = "lenient::rounds")]
    review_rounds: Option<u32>,
    /// Only a project's config.toml can set these, and they count only once a person has trusted
    /// them.
    #[serde(deserialize_with = "lenient::texts")]
    verify: Vec<String>,
    #[serde(deserialize_with = "lenient::texts")]
    protect: Vec<String>,
    #[serde(deserialize_with = "lenient::text")]
    setup: Option<String>,
    /// A command to run when a loop needs attention. Only the user's own config.toml can set the
    /// command, because anyone who can write to the project can write the project's file.
    #[serde(deserialize_with = "lenient::text")]
    notify: Option<String>,
    /// The further events that the command wants.
    notify_also: Vec<StoryEvent>,
}

fn tool_rules<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> std::result::Result<Vec<String>, D::Error> {
    let values = lenient::texts(from)?;
    for value in &values {
        rule::split(value).map_err(serde::de::Error::custom)?;
    }
    Ok(values)
}

impl Config {
    /// Any of the review's settings asks for a review, unless `review` is false.
    fn review_terms(&self) -> Option<ReviewTerms> {
        let terms = ReviewTerms {
            agent: self.review_agent,
            model: self.review_model.clone(),
            command: self.review_command.clone(),
            rounds: self.review_rounds,
        };
        let is_on = self.review.unwrap_or(terms != ReviewTerms::default());
        is_on.then_some(terms)
    }

    pub fn limits(&self) -> Limits {
        Limits {
            max_iterations: self.max_iterations,
            min_iterations: self.min_iterations,
            max_time: self.max_time,
            max_tokens: self.max_tokens,
            stall_limit: self.stall_limit,
            story_attempts: self.story_attempts,
            background_wait: self.background_wait,
        }
    }
}

pub fn user_file() -> Result<PathBuf> {
    Ok(home::config()?.join(FILE))
}

fn of_user() -> Result<Config> {
    let Ok(path) = user_file() else {
        return Ok(Config::default());
    };
    let config = read(&path)?;
    if !config.verify.is_empty() || !config.protect.is_empty() {
        return Err(Error::unreadable(
            &path,
            "\"verify\" and \"protect\" go in a project's own config.toml",
        ));
    }
    if config.setup.is_some() {
        let cause = "\"setup\" goes in a project's own config.toml";
        return Err(Error::unreadable(&path, cause));
    }
    Ok(config)
}

/// The settings of a project that would run a command or hold the agent to something.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectChecks {
    pub verify: Vec<String>,
    pub protect: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewTerms>,
}

/// Reads those settings, whether or not they are trusted.
pub fn project_checks(project: &Project) -> Result<ProjectChecks> {
    let config = read(&project.ralph_dir.join(FILE))?;
    Ok(ProjectChecks {
        review: config.review_terms(),
        verify: config.verify,
        protect: config.protect,
        setup: config.setup,
    })
}

/// The review that the user's own config.toml gives every new loop.
pub fn users_review() -> Result<Option<ReviewTerms>> {
    Ok(of_user()?.review_terms())
}

pub fn notify_command() -> Result<Option<String>> {
    Ok(of_user()?.notify)
}

pub fn notify_also() -> Result<Vec<StoryEvent>> {
    Ok(of_user()?.notify_also)
}

/// The values of `needs_approval` in the project's settings and the user's. A loop that another
/// program wrote starts even where the settings are unreadable, but not if they have this setting.
pub fn needs_approval(project: &Project) -> Result<Vec<String>> {
    let mut values = Vec::new();
    for path in [project.ralph_dir.join(FILE)]
        .into_iter()
        .chain(user_file())
    {
        let has_setting = || {
            let text = file::read_text(&path, MIB)
                .ok()
                .flatten()
                .unwrap_or_default();
            text.lines()
                .any(|line| line.trim_start().starts_with("needs"))
        };
        match read(&path) {
            Ok(config) => values.extend(config.needs_approval),
            Err(error) if has_setting() => return Err(error),
            Err(_) => {}
        }
    }
    Ok(values)
}

/// Loads the settings. The project's settings override the user's.
pub fn load(project: &Project) -> Result<Config> {
    let (local, user) = (read(&project.ralph_dir.join(FILE))?, of_user()?);
    // The user's model belongs to the user's agent, and another CLI would not know the name.
    let users_agent = user.agent.unwrap_or_default();
    let is_same_agent = local.agent.is_none_or(|it| it == users_agent);
    Ok(Config {
        max_iterations: local.max_iterations.or(user.max_iterations),
        min_iterations: local.min_iterations.or(user.min_iterations),
        stall_limit: local.stall_limit.or(user.stall_limit),
        story_attempts: local.story_attempts.or(user.story_attempts),
        max_time: local.max_time.or(user.max_time),
        max_tokens: local.max_tokens.or(user.max_tokens),
        background_wait: local.background_wait.or(user.background_wait),
        verify_timeout: local
            .verify_timeout
            .or(user.verify_timeout)
            .and_then(usable_timeout),
        completion_promise: local.completion_promise.or(user.completion_promise),
        completion_strategy: local.completion_strategy.or(user.completion_strategy),
        agent: local.agent.or(user.agent),
        model: local.model.or(user.model.filter(|_| is_same_agent)),
        allow: [local.allow, user.allow].concat(),
        iteration_timeout: local.iteration_timeout.or(user.iteration_timeout),
        max_cost: local.max_cost.or(user.max_cost),
        // A project's file needs no trust to make a loop stricter, and cannot make one laxer.
        strict: local.strict.max(user.strict),
        notify: user.notify,
        ..Config::default()
    })
}

/// Accepts a time that `--verify-timeout` would refuse, so that the file still opens. Zero gives
/// the default, and too long a time gives the maximum.
fn usable_timeout(seconds: u64) -> Option<u64> {
    lenient::check_timeout(seconds.min(lenient::LONGEST_CHECK)).ok()
}

/// Names the settings that do not count as they are written: a project's `notify`, and a
/// `verify_timeout` that is out of range.
pub fn ignored_settings(project: &Project) -> Option<String> {
    let (path, user) = (project.ralph_dir.join(FILE), user_file().ok()?);
    let (settings, mut notes) = (read(&path).ok()?, Vec::new());
    let (timeout, source) = match settings.verify_timeout {
        Some(seconds) => (Some(seconds), &path),
        None => (of_user().ok()?.verify_timeout, &user),
    };
    if let Some(seconds) = timeout
        && let Err(cause) = lenient::check_timeout(seconds)
    {
        let allowed = usable_timeout(seconds).map_or("the default".to_owned(), words::span);
        notes.push(format!(
            "verify_timeout in {} is out of range ({cause}), so checks get {allowed}.",
            project.show(source)
        ));
    }
    if (settings.notify.is_some() || !settings.notify_also.is_empty()) && path != user {
        notes.push(format!(
            "notify in {} is ignored; it counts only in {}.",
            project.show(&path),
            user.display()
        ));
    }
    (!notes.is_empty()).then(|| notes.join(" "))
}

fn read(path: &Path) -> Result<Config> {
    let text = file::read_text(path, MIB)?.unwrap_or_default();
    // Text that was copied from a page or typed in a word processor has these in place of spaces
    // and quotes.
    let retyped = || {
        text.replace('\u{a0}', " ")
            .replace(['“', '”'], "\"")
            .replace(['‘', '’'], "'")
    };
    toml::from_str(&text)
        .or_else(|error| toml::from_str(&retyped()).or(Err(error)))
        .map_err(|error| {
            let before = error
                .span()
                .and_then(|span| text.get(..span.start))
                .unwrap_or("");
            Error::unreadable(
                path,
                format!(
                    "line {}: {}",
                    before.matches('\n').count() + 1,
                    explain(error.message())
                ),
            )
        })
}

/// Rewords serde's message. Serde lists every known key after an unknown key, but the most similar
/// key is of more use.
fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = if message.starts_with("unknown field") {
        quoted.next()
    } else {
        None
    };
    if let Some(key @ ("yolo" | "agent_command")) = unknown {
        return format!(
            "\"{key}\" is no setting: a person gives --{} to each loop",
            key.replace('_', "-")
        );
    }
    match unknown.and_then(|key| Some((key, words::nearest(key, quoted)?))) {
        Some((key, meant)) => format!("there is no setting \"{key}\" (did you mean \"{meant}\"?)"),
        None => words::one_line(message, 400),
    }
}
