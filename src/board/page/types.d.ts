// What the API gives, for the type checker. docs/api.md says what each field means.

type Column = 'todo' | 'in_progress' | 'done';
type Status = 'running' | 'waiting' | 'paused' | 'completed' | 'limit_reached' | 'cancelled' | 'error';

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
  loop: Loop | null;
}

interface Loop {
  id: string;
  title: string;
  status: Status;
  reason: string;
  current_iteration: number;
  max_iterations: number;
  playbook: 'plan' | 'build' | null;
  run: { agent: string; alive: boolean; worktree: { name: string; branch: string; path: string } | null } | null;
  stories: { total: number; passed: number } | null;
  struggle: boolean;
  waiting_for: string | null;
  cost_usd: number | null;
  session_id: string | null;
  archived: boolean;
  stopping: boolean;
  revision?: string;
}

interface Detail extends Loop {
  prompt: string;
  verify: string[];
  tokens: number;
  worked_seconds: number;
  max_cost: number | null;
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
  stories?: Story[];
  boxes?: { text: string; done: boolean }[];
  text?: string;
  problem?: string;
}

interface Story {
  id: string;
  title: string;
  question: string | null;
  standing: 'passed' | 'claimed' | 'set_aside' | 'current' | 'open';
  skipped: string | null;
  criteria: string[];
  verify: string[];
  attempts: number;
  refusal: string | null;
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
  flag?: string;
}

interface Output {
  events: Said[];
  next: number;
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
  terminal?: string | null;
  command?: string;
}

interface Parts {
  project: { name: string };
  loops: Loop[];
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
