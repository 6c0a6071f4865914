//! Times the hook, as a whole process. docs/benchmarks.md has the results.
//!
//! `--peer DIR` adds a checkout of Anthropic's ralph-loop plugin. Any other word picks the groups to run.

mod case;
#[path = "../common/figures.rs"]
mod figures;
mod peer;
mod prd;
mod requests;
#[cfg(target_os = "linux")]
mod resources;
mod stops;
#[cfg(target_os = "linux")]
mod waiting;

use std::path::Path;

use peer::Peer;

type Group = (&'static str, fn(&Path, Option<&Peer>));

const GROUPS: &[Group] = &[
    ("idle", stops::no_loop),
    ("continue", stops::continuing),
    ("repository", |scratch, _| stops::large_repository(scratch)),
    ("vault", |scratch, _| stops::vaults(scratch)),
    ("requests", |scratch, _| requests::run(scratch)),
    ("prd", |scratch, _| prd::run(scratch)),
    #[cfg(target_os = "linux")]
    ("resources", |scratch, _| resources::run(scratch)),
    #[cfg(target_os = "linux")]
    ("waiting", |scratch, _| waiting::run(scratch)),
];

fn main() -> std::process::ExitCode {
    let mut arguments = std::env::args().skip(1).filter(|word| word != "--bench");
    let (mut peer, mut wanted) = (None, Vec::new());
    while let Some(word) = arguments.next() {
        match word.as_str() {
            "--peer" => peer = Some(Peer::at(&arguments.next().expect("--peer needs a folder"))),
            name if GROUPS.iter().any(|(known, _)| *known == name) => wanted.push(word),
            _ => panic!(
                "{word} is none of {:?}",
                GROUPS.iter().map(|group| group.0).collect::<Vec<_>>()
            ),
        }
    }
    for (_, run) in GROUPS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name))
    {
        run(tempfile::tempdir().unwrap().path(), peer.as_ref());
    }
    figures::exit_code()
}
