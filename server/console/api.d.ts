// The parts of the answers of /api/v1 that the console reads.

declare namespace Api {
  type Role = "reader" | "worker" | "user" | "operator";
  type Variables = Record<string, unknown>;

  interface Identity {
    actor: string | null;
    role: Role;
    authenticated: boolean;
  }

  interface Page<T> {
    items: T[];
    next: string | null;
    damaged?: string[];
  }

  interface Definition {
    definition: string;
    name: string | null;
    version: number;
    deployed: boolean;
    enabled: boolean;
    kind: "process" | "pipeline" | "approval";
    starters: { node: string; kind: string; name: string | null; due: string | null }[];
  }

  interface Trigger {
    trigger: string;
    kind: string;
    name: string | null;
    enabled: boolean;
    due: string | null;
  }

  interface VersionCount {
    definition: string;
    version: number;
    active: number;
    suspended: number;
    with_incident: number;
  }

  interface NodeLoad {
    node: string;
    token_count: number;
    incident_count: number;
  }

  interface Heading {
    instance: number;
    definition: string;
    version: number;
    state: string;
    key: string | null;
    started: string;
    ended: string | null;
    initiator: string | null;
    erased: boolean;
  }

  interface Summary extends Heading {
    incident_count: number;
    node_names: string[];
    run?: { step_count: number; done_count: number; cost: unknown };
  }

  interface Instance extends Heading {
    position: number;
    variables: Variables;
    locals: Locals[];
    waiting: string[];
    incidents: Incident[];
    jobs: Job[];
    tasks: Task[];
    done_tasks: DoneTask[];
    copies: Copy[];
    timers: { node: string; due: string }[];
    messages: { node: string; name: string; key: string | null }[];
    parent: number | null;
    children: number[];
    forked_from: number | null;
    forked_at: number | null;
    steps?: Step[];
    cost?: unknown;
    tokens?: number;
  }

  interface Place {
    node: string;
    token: number;
  }

  interface Locals extends Place {
    iteration: number | null;
    variables: Variables;
  }

  interface Incident extends Place {
    job: number | null;
    kind: string;
    message: string;
  }

  interface Job extends Place {
    job: number;
    type: string;
    status: string;
    failures: number;
    max_attempts: number;
    until: string | null;
    asks_directory?: boolean;
  }

  interface Task {
    task: number;
    node: string;
    name: string | null;
    instance: number;
    definition: string;
    actors: string[];
    initiator: string | null;
    claimed: boolean;
    countersign: boolean;
    created: string;
  }

  interface DoneTask {
    task: number;
    node: string;
    name: string | null;
    instance: number;
    definition: string;
    action: string;
    actor: string | null;
    overridden: boolean;
    comment: string | null;
    done: string;
  }

  interface Copy {
    instance: number;
    user: string;
    definition: string;
    state: string;
    initiator: string | null;
    read: boolean;
    sent: string;
  }

  interface Step {
    step: string;
    kind: string;
    status: string;
    attempts: number;
    started: string | null;
    ended: string | null;
    error: string | null;
    cost: unknown;
    tokens: number;
    item_count: number | null;
    done_count: number | null;
  }

  interface Entry {
    position: number;
    time: string;
    actor: string | null;
    authenticated: boolean;
    reason: string | null;
    set_off_by: number | null;
    events: Event[];
    more_event_count?: number;
  }

  interface Event {
    type: string;
    node: string | null;
    node_name: string | null;
    text: string;
    bookkeeping: boolean;
  }

  interface Change<T> {
    change: "added" | "removed" | "changed";
    before: T | null;
    after: T | null;
  }

  interface Diff {
    state: Change<string> | null;
    variables: (Change<unknown> & { name: string })[];
    locals: (Change<unknown> & Place & { name: string })[];
    nodes: { node: string; before: number; after: number }[];
    incidents: (Change<Incident> & { node: string })[];
    steps: (Change<Step> & { step: string })[];
  }

  interface HeldMessage {
    message: number;
    name: string;
    key: string | null;
    variables: Variables;
    since: string;
    expires: string | null;
    holds: { cause: string; definition: string | null; instance: number | null; text: string }[];
  }
}
