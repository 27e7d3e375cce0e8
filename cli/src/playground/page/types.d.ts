/** What the door sends to the page. */

type Span =
  { text: string } | { code: string } | { link: string } | { person: string } | { notify: string } | { time: string };
type Part = { text: Span[] } | { block: string } | { note: Span[] } | { chart: unknown };
type Buttons =
  { offer: { dangerous: boolean; terms: { line: string } } } | { choices: { question: string; choices: string[] } };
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
  answer: string;
  usage: { input: number; cached: number; output: number };
  latency_ms: number;
}

interface StoryEvent {
  text: string;
  is_setback: boolean;
  attempt: Attempt | null;
}

interface Story {
  id: string;
  at: string;
  outcome: string | null;
  surface?: string;
  person?: string;
  approver?: string | null;
  line?: string | null;
  class?: string | null;
  text: string;
  attempts: Attempt[];
  lookups: { command: string; ok: boolean; text: string }[];
  events: StoryEvent[];
  reply: string;
}

interface Entry {
  name: string;
  usage: string;
  description: string;
  class: string;
  destructive_when: string | null;
  approval: { by: string[]; count: number; when: string } | null;
  allowed: boolean;
  grants: Grant[];
  params: Param[];
}

interface Param {
  name: string;
  about: string;
  choices: string[];
  has_values: boolean;
  positional: boolean;
  takes_value: boolean;
}

/** The names that `param` may take, after this much of a line. */
interface Wanted {
  person: string;
  channel: string;
  line: string;
  param: string;
}

interface Guard {
  holds: boolean;
  about: Reply;
  ending: string | null;
}

type Guards = Record<"locks" | "freezes" | "roles", Guard[] | null>;

interface Grant {
  role: string;
  held: boolean;
  when: string;
  channels: string[] | null;
}

type Preparation = { asking: string[] } | { working: string } | { failed: string };

interface Completion {
  word: string;
  about: string;
  /** The whole message, once this is taken. */
  text: string;
}

interface Outgoing {
  key: string;
  person: string;
  thread: string | null;
  channel: string;
  text: string;
  addressed: boolean;
}

interface Setup {
  revision: number;
  notices: { severity: "error" | "warning"; text: string }[];
  model: string | null;
  preparation: Preparation | null;
  outcomes: string[];
  person: string;
  people: { id: string; roles: string[] }[];
  channels: string[];
  catalogue: Entry[];
  suggestions: string[];
  has_alert: boolean;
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
