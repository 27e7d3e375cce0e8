/** What the door sends to the page. */

type Span =
  { text: string } | { code: string } | { link: string } | { person: string } | { notify: string } | { time: string };
type Part = { text: Span[] } | { block: string } | { note: Span[] } | { chart: unknown };
type Buttons = { offer: { dangerous: boolean; terms: { line: string } } } | { choices: { choices: string[] } };
type Button = { offer: "run" | "cancel" } | { choice: string };
type Attachment = { name: string; media_type: string } & ({ content: string } | { base64: string });

interface Reply {
  parts: Part[];
  buttons: Buttons | null;
  file: Attachment | null;
}

interface Post {
  id: string;
  revision: number;
  at: string;
  place: { channel: string; thread: string };
  request: string | null;
  only_for: string | null;
  pending: boolean;
  said?: { by: string; text: string; addressed: boolean };
  reply?: Reply;
}

interface News {
  revision: number;
  setup: number;
  posts: Post[];
}

interface Attempt {
  caller: string;
  answer: string;
  fault: string | null;
  usage: { input: number; cached: number; output: number };
  latency_ms: number;
  reads_left: number;
  repairs_left: number;
}

interface Story {
  id: string;
  at: string;
  outcome: string | null;
  surface?: string;
  person?: string;
  role?: string | null;
  approver?: string | null;
  approver_role?: string | null;
  line?: string | null;
  class?: string | null;
  text: string;
  attempts: Attempt[];
  lookups: { command: string; ok: boolean; text: string }[];
  verdicts: { command: string; agrees: boolean; reason: string }[];
  floors: { caller: string; reason: string }[];
  decision: { kind: string; command: string | null; how: string | null } | null;
  click: { by: string; verb: string } | null;
  rebuffed: string[];
  reply: string;
}

interface Entry {
  name: string;
  usage: string;
  description: string;
  class: string;
  destructive_when: string | null;
  approval: { by: string[]; when: string } | null;
  allowed: boolean;
}

interface Setup {
  revision: number;
  notices: { severity: "error" | "warning"; text: string }[];
  model: string | null;
  person: string;
  people: { id: string; roles: string[] }[];
  channels: string[];
  catalogue: Entry[];
  suggestions: string[];
  has_alert: boolean;
  budget: { reads: number; repairs: number };
  labels: Record<"run" | "cancel" | "confirm_title" | "confirm_text" | "confirm_no", string>;
}

/** The page's own state, which `app.js` keeps and the views draw. */
interface View {
  setup: Setup;
  /** Oldest first. */
  posts: Map<string, Post>;
  /** Null while a new thread is being written. */
  thread: string | null;
  channel: string;
}
