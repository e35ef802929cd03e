// What the server sends: `src/own/dashboard` and `src/insight` make it. Times are in seconds.

/** CPUs, megabytes and GPUs. */
type Amounts = [number, number, number];
type Load = { allocated: Amounts; configured: Amounts; pending: number; running: number };
type Sample = Load & { time: number };
type NodeLoad = [name: string, condition: string, allocated: Amounts, configured: Amounts];
type Overview = {
  present: Sample;
  past: Sample[];
  partitions: (Load & { name: string; state: string; nodes: number })[];
  nodes: NodeLoad[];
};

type JobRow = {
  job: string;
  label: string;
  name: string;
  user: string;
  account: string | null;
  partition: string;
  state: string;
  reason: string | null;
  nodes: number;
  cpus: number;
  memory: number;
  nodeList: string;
  submitted: number;
  start: number | null;
  elapsed: number;
  limit: number | null;
  isPending: boolean;
  isHeld: boolean;
  hasEnded: boolean;
};
type Screening = {
  partition: string;
  component: number | null;
  total: number;
  passed: number;
  needed: number;
  rejected: { description: string; count: number }[];
};
type Why = {
  job: string;
  name: string;
  user: string;
  state: string;
  count: number;
  summary: string;
  details: string[];
  places: { partition: string; position: number; of: number }[];
  expected_start: number | null;
  nodes: Screening[];
  changes: { description: string; commands: string[][] }[];
  search: string | null;
};
type Step = {
  number: string;
  name: string;
  tasks: number;
  state: string;
  nodes: string;
  start: number;
  end: number | null;
  cpus: number;
  memory: number;
  cpuSeconds: number | null;
  peakBytes: number | null;
};
type Use = { requested: number | null; used: number | null };
type JobData = {
  now: number;
  why: Why[];
  row: JobRow | null;
  steps: Step[];
  stepCount: number;
  live: { steps: [number: string, cpuSeconds: number, peakBytes: number | null][]; isPartial: boolean } | null;
  efficiency: { cpus: Use; memory: Use; gpus: Use; time: Use; options: string } | null;
};

type Bar = {
  kind: string;
  job: string | null;
  name: string;
  user: string | null;
  start: number;
  end: number;
  rows: [first: number, last: number][];
  share: number;
};
type Plan = { now: number; nodes: string[]; bars: Bar[]; leftOut: number };
type Association = {
  account: string;
  user: string | null;
  partition: string | null;
  depth: number;
  shares: number | null;
  sharesOfLevel: number;
  usage: number;
  factor: number | null;
  running: number;
  pending: number;
  cpus: number;
  cpuLimit: number | null;
};

// What the pages are made of.

type Child = Node | string | null | false;
type Place = { subject: string; query: URLSearchParams; user: string };
/** A page fetches its data and returns its content. `paint` draws on its canvases once they are in the document. */
type View = { title: string; content: Child[]; paint?: () => void };
type Page = (place: Place) => Promise<View>;
