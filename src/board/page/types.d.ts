// What the API gives, for the type checker. docs/api.md says what each field means.

type Column = 'todo' | 'in_progress' | 'done';
type Status = 'running' | 'waiting' | 'paused' | 'completed' | 'limit_reached' | 'cancelled' | 'error';
type Situation =
  | 'working'
  | 'waiting'
  | 'needs_approval'
  | 'needs_permission'
  | 'undriven'
  | 'paused'
  | 'interrupted'
  | 'blocked'
  | 'stuck'
  | 'limit_reached'
  | 'failed'
  | 'completed'
  | 'turn_ended'
  | 'cancelled';

interface Task {
  id: string;
  title: string;
  description: string;
  status: Column;
  position: number;
  ralph_enabled: boolean;
  plan_iterations: number;
  build_iterations: number;
  error: string | null;
  ending?: 'merged' | 'discarded';
  pull_request?: string;
  loop: Loop | null;
}

type FinishAction = 'merge' | 'pull_request' | 'discard';

interface Listed<T> {
  total: number;
  first: T[];
}

interface Preview {
  revision: string;
  loop_id: string;
  branch: string;
  worktree: string | null;
  target: string | null;
  remote: string | null;
  draft: boolean;
  commits: Listed<{ id: string; subject: string }>;
  files: Listed<{ path: string; change: 'added' | 'modified' | 'deleted'; committed: boolean }>;
  uncommitted: number;
  left_out: Listed<{ path: string; why: string }>;
  stranded: Listed<string>;
  ignored: Listed<string>;
  submodules: string[];
  verify: string[];
  protect: string[];
  setup: string | null;
  warnings: string[];
  obstacles: Record<FinishAction, string | null>;
}

interface PrdStory {
  id: string;
  title: string;
  passes: boolean;
  skipped: string | null;
  depends_on: string[];
  verify: string[];
}

interface Prd {
  revision: string;
  file: string;
  project: string;
  branch: string | null;
  stories: PrdStory[];
  verify: string[];
  protect: string[];
  setup: string | null;
  review: boolean;
  review_command: string | null;
  most_jobs: number;
  warnings: string[];
  obstacles: string[];
}

interface Loop {
  id: string;
  title: string;
  status: Status;
  reason: string;
  current_iteration: number;
  max_iterations: number;
  playbook: 'plan' | 'build' | null;
  run: {
    agent: string;
    alive: boolean;
    one_turn?: true;
    worktree: { name: string; branch: string; path: string } | null;
  } | null;
  stories: { total: number; passed: number } | null;
  struggle: boolean;
  waiting_for: string | null;
  cost_usd: number | null;
  session_id: string | null;
  archived: boolean;
  stopping: boolean;
  revision?: string;
  started_at: string | null;
  ended_at: string | null;
  situation: Situation;
  needs_person: boolean;
  state_revision: string;
  resume: Record<'max_iterations' | 'max_time' | 'max_tokens' | 'max_cost', number | null> | null;
  tally: string;
  shortcuts: number;
  parked: Parked[];
}

interface Detail extends Loop {
  prompt: string;
  verify: string[];
  tokens: number;
  worked_seconds: number;
  max_cost: number | null;
  max_time: number | null;
  max_tokens: number | null;
  completion_strategy: string;
  workers: { name: string; text: string }[];
  pending_context: string | null;
  struggle_sign: string | null;
  history: Iteration[];
  history_problem: string | null;
  work: Work | null;
  hint: string | null;
}

interface Iteration {
  iteration: number;
  timestamp: string;
  status: Status;
  reason: string;
  verdict?: 'continue' | 'wait' | 'end';
  action?: string;
  story?: string;
  duration_ms?: number;
  cost_usd?: number;
  tokens?: number;
  files_changed?: number;
  errors?: string[];
  struggle?: boolean;
}

interface Work {
  file: string;
  stories?: object[];
  boxes?: { text: string; done: boolean }[];
  text?: string;
  problem?: string;
}

interface Parked {
  key: string;
  title: string;
  standing: 'passed' | 'open' | 'set_aside' | 'blocked' | 'skipped';
  question: string | null;
  refusal: string | null;
  revision: string;
}

interface Story extends Parked {
  story_id: string;
  evidence: 'proven' | 'checked' | 'claimed' | null;
  is_claimed: boolean;
  is_current: boolean;
  criteria: string[];
  verify: string[] | null;
  note: string | null;
  reverted_by: string | null;
  shortcut_lines: string[];
  review: Review | null;
  turns: number;
  cost_usd: number;
  diffs: { name: string; label: string }[];
  actions: ('redo' | 'skip' | 'drop')[];
}

interface Review {
  verdict: 'accepted' | 'refused' | 'question';
  rounds: number;
  criteria: { text: string; met: boolean; evidence: string }[];
  findings: { blocking: boolean; text: string; file: string | null; line: number | null }[];
  question: string | null;
}

interface Point {
  text: string;
  commands: string[];
}

interface LoopReport {
  tally: string;
  about_files: Point[];
  doubts: Point[];
  checks: string[];
  stories: Story[];
  review: Review | null;
  size: { files: number; added: number; removed: number } | null;
  merge: string[];
}

interface Approval {
  name: string;
  file: string;
  text: string | null;
  problem: string | null;
  revision: string;
  modified_at: string;
  expired: boolean;
  loop_id: string | null;
}

interface Said {
  event: string;
  text: string;
  name?: string;
  worker?: number;
}

interface Output {
  events: Said[];
  first: number;
  next: number;
  is_gone: boolean;
  skipped: boolean;
  source: string;
}

interface ChangedFile {
  path: string;
  change: 'added' | 'modified' | 'deleted';
  added: number | null;
  removed: number | null;
}

interface Changes {
  base: string | null;
  end: string | null;
  total: number;
  files: ChangedFile[];
}

interface Patch {
  patch: string;
  truncated: boolean;
}

interface Outcome {
  success: boolean;
  message: string;
  id?: string;
  error?: string | null;
  loop_id?: string;
  output?: string;
  terminal?: string | null;
  command?: string;
}

interface Parts {
  project: { name: string };
  loops: Loop[];
  recent: Loop[];
  archived: number;
  approvals: Approval[];
  problems: string[];
  settings: { open_terminal: boolean };
}

interface News extends Partial<Parts> {
  tasks: Task[];
  removed: string[];
}

type Child = Node | string | number | false | null | undefined | Child[];
type Handler = ((event: MouseEvent) => unknown) | ((event: SubmitEvent) => unknown);
