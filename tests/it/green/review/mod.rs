//! `--review` and `--strict`, with a shell script for the reviewer.

mod faults;
mod loops;
mod shortcuts;
mod stories;
mod terms;

use super::*;

const REVIEW: &str = "--review-command 'sh ../judge'";
const ACCEPTS: &str =
    r#"echo '{"criteria": [{"number": 1, "met": true, "evidence": "a:1"}], "findings": []}'"#;
const REFUSES: &str = r#"echo '{"criteria": [{"number": 1, "met": false, "evidence": "a:1 is a stub"}],
    "findings": [{"number": 1, "blocking": true, "text": "nothing is added", "file": "a", "line": 1}]}'"#;
const ASKS: &str = r#"echo '{"criteria": [], "findings": [], "question": "Net or gross?"}'"#;

impl Project {
    /// Writes the reviewer, which runs these lines, one for each call and the last again and again.
    fn reviewer(&self, replies: &[&str]) -> &Self {
        let case = |(n, reply): (usize, &&str)| {
            let pattern = if n == replies.len() {
                "*".into()
            } else {
                n.to_string()
            };
            format!("{pattern}) {reply} ;;\n")
        };
        let cases: String = (1..).zip(replies).map(case).collect();
        let script = format!(
            "out={}\nn=$(($(cat $out/reviews 2>/dev/null || echo 0) + 1))\ncat > $out/review-$n\n\
             echo $n > $out/counting; mv $out/counting $out/reviews\ncase $n in\n{cases}esac\n",
            self.root.parent().unwrap().display()
        );
        std::fs::write(self.outside("judge"), script).unwrap();
        self
    }

    fn reviews(&self) -> usize {
        std::fs::read_to_string(self.outside("reviews")).map_or(0, |it| it.trim().parse().unwrap())
    }

    /// The prompt of the reviewer's call `n`, from 1.
    fn review_prompt(&self, n: usize) -> String {
        std::fs::read_to_string(self.outside(&format!("review-{n}"))).unwrap()
    }
}

/// A repository with one file and no PRD.
fn plain_repository() -> Project {
    let project = Project::new();
    project.write("old", "old\n").commit_all();
    project
}
