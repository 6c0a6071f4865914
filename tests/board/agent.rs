//! An agent for `--agent-command` that keeps each prompt, and ends a turn only when the test lets it.
#![allow(dead_code, reason = "each suite uses a part of this")]

use std::fs;
use std::path::PathBuf;

use crate::common::{Project, eventually};

pub const PLANS: &str = "printf -- '- [ ] one\\n- [ ] two\\n' > IMPLEMENTATION_PLAN.md";
/// Ticks the first open box.
pub const BUILDS: &str =
    "awk '!done && sub(/\\[ \\]/, \"[x]\") { done = 1 } 1' IMPLEMENTATION_PLAN.md > plan.new
mv plan.new IMPLEMENTATION_PLAN.md; echo \"turn $turn\" >> built.txt";

const SCRIPT: &str = r#"here=$(dirname "$0")
turn=$(($(ls "$here" | grep -c '^prompt') + 1))
cat > "$here/reading" && mv "$here/reading" "$here/prompt$turn"
echo "Turn $turn <b>begins</b>"
until [ -e "$here/allow$turn" ] || [ -e "$here/free" ]; do [ -d "$here" ] || exit; sleep 0.05; done
. "$here/work"
"#;

pub struct Agent(PathBuf);

impl Agent {
    pub fn new(project: &Project, work: &str) -> Self {
        let agent = Self(project.outside("agent"));
        fs::create_dir(&agent.0).unwrap();
        fs::write(agent.0.join("agent.sh"), SCRIPT).unwrap();
        agent.does(work);
        agent
    }

    pub fn command(&self) -> String {
        format!("sh '{}'", self.0.join("agent.sh").display())
    }

    /// What each turn does from now on, once it is let.
    pub fn does(&self, work: &str) {
        fs::write(self.0.join("work"), work).unwrap();
    }

    pub fn allow(&self, turn: u32) {
        fs::write(self.0.join(format!("allow{turn}")), "").unwrap();
    }

    pub fn free(&self) {
        fs::write(self.0.join("free"), "").unwrap();
    }

    pub fn has_begun(&self, turn: u32) -> bool {
        self.0.join(format!("prompt{turn}")).exists()
    }

    /// Waits for a turn to begin, counted from 1 over all runs.
    #[track_caller]
    pub fn prompt(&self, turn: u32) -> String {
        eventually(&format!("turn {turn} begins"), || self.has_begun(turn));
        fs::read_to_string(self.0.join(format!("prompt{turn}"))).unwrap()
    }
}
