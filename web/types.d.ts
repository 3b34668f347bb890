// The parts that src/host/output/html writes into a page, and the types that the scripts share.
// Texts are escaped as on the terminal. In a part's name, S is a slice's number.

declare const d3: typeof import('d3-hierarchy');

type Unit = 'count' | 'ns' | 'bytes';

interface Metric {
  /** If it is not counted by call path: how it is shared out among them. */
  sharing?: string;
  name: string;
  unit: Unit;
}

/** What shares are of: the whole run whatever the filters, or the chosen benchmark. The browser adds the names. */
interface Base {
  /** By metric. */
  totals: Record<string, number>;
  blocks: Measured;
  name: string;
  shortName: string;
}

/** The part `run`. */
interface Run {
  view: string;
  command: string;
  options: string[];
  filter: string[];
  version: string;
  cpu_level: string;
  exit_status: number | null;
  wall_time_ns: number;
  instructions: number;
  complete: boolean;
  own_code: boolean;
  has_source: boolean;
  warnings: string[];
  notes: string[];
  modules: string[];
  /** Those that have a call tree. */
  metrics: Metric[];
  /** What lists and listings go by: cycles, or else instructions, or else time. */
  cost: Metric;
  base: Base;
  has_benchmarks: boolean;
  /** For each metric of a plug-in: [tool, name, what a finding's first path did, what its other path did] */
  roles: (string | null)[][];
  /** Only a benchmark has laps. */
  slices: { kind: string; label: string; instructions: number; cost: number; laps?: number }[];
}

/** A function, as a frame or a row has it. */
interface Named {
  name: string;
  full_name?: string;
  /** A label that no other module has. */
  module?: string;
  address?: number;
  file?: string;
  line?: number;
  /** Set in the browser, if there are others of its name: all of them. */
  namesakes?: Named[];
}

/**
 * The part `frames` is an array of these. The part `symbols` has, for each, its symbol and then its aliases with spaces
 * between them, as far as they add to its name.
 */
interface Frame extends Named {
  /** Its index, which the browser adds. */
  id: number;
  /** If that is not its label. */
  module_name?: string;
  inlined?: boolean;
  /** The frame that this is a cold part of. */
  part_of?: number;
  /** The names of the functions that were folded into one with it, and the one of them that has the costs. */
  shared_with?: string;
  code_of?: number;
  /** The function that a link to it opens: for an inlined one a holder, and for a comparison's that of the new run. */
  now?: number | null;
}

interface Column {
  key: string;
  type: 'count' | 'number' | 'address' | 'change' | 'real' | 'rate' | 'percent' | 'flag' | 'text' | 'list';
  detail?: boolean;
  /** What its shares are of, if it shows them. */
  whole?: number;
  /** Set in the browser: the short name of that. */
  base?: string;
  items?: Column[];
}

/** The rows of a table command, as in S/function or S/mix/opcode. A text cell is an index into `texts`. */
interface PackedTable {
  columns: Column[];
  rows: any[][];
  texts: string[];
  /** For each text, the frame whose name it is. */
  frames: (number | null)[];
  left_out: number;
  notes: string[];
  figures: Record<string, any>;
  /** The text of the first rows' lines. */
  sources?: (string | null)[];
}

/** With the keys of the command's --json, and `ids`, which has the frame for each key that names one. */
type Row = Record<string, any>;
type Table = Omit<PackedTable, 'rows' | 'texts'> & { rows: Row[] };

interface HotPath {
  left_out: number;
  steps: { frame: number; name: string; module: string | null; total: number }[];
}

/** S/overview. */
interface Overview {
  /** The first rows of each part that is a table, by its name without S. */
  tables: Record<string, PackedTable | undefined>;
  /** For each table that could not be made, why not. */
  troubles: Record<string, string | undefined>;
  /** One for each metric. */
  hot_paths: HotPath[];
  /** What the cycles went on, if the run has any. */
  explanation: string | null;
  /** Why not all leaks may have been seen. */
  leak_doubt?: string;
  /** Of a benchmark. */
  base?: Base;
}

/** S/tree/METRIC and S/diff/METRIC/flame. */
interface PackedTree {
  /**
   * One node after another, since a flat list is the quickest to read: parent, frame, total, own and calls, or in a
   * difference parent, frame, total, old, new, old own and new own.
   * The root is first, and a parent comes before its children. A frame of -N stands for N paths that were left out.
   */
  nodes: number[];
  /** How many numbers a node has. */
  stride: number;
  /** Whether the costs of some inlined frames are estimates. */
  shares_inlined?: boolean;
  paths: number;
  left_out: number;
  /** [node, address, line, instructions], after `record --per-path`. */
  blocks?: number[][];
}

/** S/calls. */
interface Calls {
  /** [caller, callee, calls, inclusive, time_ns, the address of the heaviest call site] */
  pairs: number[][];
  left_out: number;
}

type Measure = 'instructions' | 'executions' | 'time' | 'cycles';
type Measured = Record<Measure, number>;
type Block = Measured & { address: number; file?: string; line?: number; source?: string | null };
type BlockGroup = Measured & { frame: number; blocks: Block[] };

/** S/blocks. */
interface Blocks {
  functions: BlockGroup[];
  left_out: number;
}

/** S/code. */
interface CodeIndex {
  /** [frame, N, index in the part S/code/N, its own cost, its inclusive cost] */
  listed: number[][];
  left_out: number;
}

interface SourceState {
  file?: string | null;
  is_changed?: boolean;
  unreadable?: string;
}

interface Listing extends SourceState {
  /** [step from the previous address, text, executions, origin, starts a block, taken, the frame that it leads to] */
  instructions: [number, string, number, number | null, number, (number | null)?, number?][];
  /** [index of an instruction, the inclusive cost of its calls] */
  calls: [number, number][];
  /** Of each instruction, if the run has any. */
  cycles?: number[];
  /** [line, text, cost, executions, the cost of inlined code]; the last three are absent where there is no code. */
  lines: [number, string | null, number?, (number | null)?, number?][];
  /** [line in `file`], then for inlined code its own file, line and function. */
  origins: [number, string?, number?, (string | null)?][];
  entries: number;
  /** Whether code that never ran is listed too. */
  is_whole: boolean;
  /** False in a profile from probes that did not count this function's blocks. */
  is_counted: boolean;
  is_script?: boolean;
  /** Set in the browser, where it stands in for a slice's own. */
  isOfWholeRun?: boolean;
}

/** S/arguments is an array of these. */
interface KeptCalls {
  frame: number;
  parameters: { name: string; type: string; is_length: boolean }[];
  calls: number;
  /** [instructions, time_ns, each parameter's value] */
  sample: (number | null)[][];
}

/** S/diff, for the whole run and for benchmarks. Its tables are S/diff/METRIC/VIEW. */
interface Difference {
  command: string;
  /** Of a benchmark in the base; else 0. */
  laps: number;
  metrics: ComparedMetric[];
}

interface ComparedMetric {
  name: string;
  /** Its name without "inclusive". */
  own: string;
  unit: Unit;
  views: string[];
  old: number;
  new: number;
}

/** [line in the base, line now, text, cost in the base, cost now, change in its calls]; some have no costs. */
type ChangedLine = [number | null, number | null, string | null, (number | null)?, number?, number?];
type ChangedFile = SourceState & { file: string | null; rows: ChangedLine[]; lacks_old_text: boolean };
/** S/diff/METRIC/source: each frame and its files. */
type LineChanges = [number, ChangedFile[]][];

/** The part `growth`. */
interface Growth {
  /** Why there is no table. */
  trouble?: string;
  table?: PackedTable;
  metric?: string;
  /** For each row, the fitted curve as [size, cost]. */
  curves?: [number, number][][];
}

/** The reader's choices, which the URL holds. */
type State = Record<string, string | undefined>;
type Changes = Record<string, string | number | null | undefined>;

/** What a view draws from. */
interface Context {
  run: Run;
  state: State;
  slice: number;
  /** An index into run.metrics. */
  metric: number;
  base: Base;
  search: Search | null;
}

/** A strength is 0 for no match. */
interface Search {
  query: string;
  frames: Frame[];
  ofTexts(names: (string | undefined)[], places: (string | undefined)[]): number;
  ofFrame(frame: Frame): number;
  /** Whether `--focus` would choose it. */
  finds(frame: Frame | undefined): boolean;
  /** If the items are functions, such as `sample`, a match must also be as strong as that of any frame. */
  strongest<T>(items: T[], strengthOf: (item: T) => number, sample?: Frame): T[];
}

interface View {
  name: string;
  title: string;
  draw: (context: Context) => Promise<Child>;
  /** Whether the page has its data. */
  isRecorded: () => boolean;
  usesMetric?: boolean;
  /** For a view that cannot show every slice. */
  hasSlice?: (slice: number) => boolean;
}

type Child = Node | string | number | null | undefined | false | Child[];

/** A place in the code, as far as it is known. */
interface Place {
  name: string;
  /** Its frame. */
  id?: number;
  /** An instruction to mark. */
  at?: number | null;
  file?: string | null;
  line?: number | null;
}

interface TreeNode {
  kind: 'root' | 'frame' | 'other' | 'block';
  name: string;
  /** An index into the frames; -1 unless the kind is frame. */
  id: number;
  /** Its place in a PackedTree. */
  number?: number;
  frame?: Frame;
  total: number;
  own: number;
  calls?: number;
  parent: TreeNode | null;
  children: TreeNode[];
  /** Of a block. */
  address?: number;
  line?: number;
  source?: string | null;
  isEstimate?: boolean;
  /** In a difference. */
  change?: { old: number; new: number; oldOwn: number; newOwn: number };
}

/** A tree as one of the three layouts needs it. */
interface Chart {
  top: TreeNode;
  depth: number;
  childrenOf: (node: TreeNode) => TreeNode[];
  isMatch: (node: TreeNode) => boolean;
  /** Colours a node's element, and makes it respond. */
  dress: (element: HTMLElement | SVGElement, node: TreeNode) => void;
  /** A short figure to go with a node's name. */
  caption: (node: TreeNode) => string;
}

interface Series {
  name: string;
  points: [number, number][];
  style: 'dots' | 'line' | 'area';
  /** Its colour and shape. */
  index: number;
}

interface Axis {
  title: string;
  unit: Unit;
  isLogarithmic?: boolean;
  /** Whether it may start above zero. */
  isTight?: boolean;
}
