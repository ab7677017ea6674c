//! Kills a real, busy process at seeded points, and checks every promise about a crash.
//!
//! The victim is this test again, in a process of its own. It takes orders for ever, and notes in a diary what
//! it was promised and what it began. At a chosen line of the diary it asks to be killed, and works on.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use perdure::{Engine, IncidentKind, InstanceState, Job, JobStatus};

use crate::sandbox::*;

const THIS_TEST: &str = "sigkill::nothing_promised_is_lost_and_no_payment_begins_twice";
const POINT: &str = "PERDURE_TEST_KILL_POINT";
const ROUNDS: u64 = 20;
const CLIENTS: u64 = 6;

/// The line at which the victim dies. In every other round only the lines from inside a charge count.
struct Point {
    inside_charge: bool,
    line: u64,
}

impl Point {
    fn of(seed: u64) -> Self {
        let inside_charge = seed.is_multiple_of(2);
        Self {
            inside_charge,
            line: fastrand::Rng::with_seed(seed).u64(1..if inside_charge { 60 } else { 300 }),
        }
    }
}

/// Each line is one `write`, which outlives the process.
struct Diary {
    file: File,
    point: Option<Point>,
    counted: AtomicU64,
}

impl Diary {
    fn open(folder: &Path, point: Option<Point>) -> Arc<Self> {
        let file = File::options().create(true).append(true).open(folder.join("diary")).unwrap();
        Arc::new(Self { file, point, counted: AtomicU64::new(0) })
    }

    fn write(&self, what: &str, key: &str) {
        (&self.file).write_all(format!("{what} {key}\n").as_bytes()).unwrap();
    }

    async fn note(&self, what: &str, key: &str) {
        self.write(what, key);
        let Some(point) = self.point.as_ref().filter(|point| what == "charge" || !point.inside_charge) else {
            return;
        };
        if self.counted.fetch_add(1, SeqCst) + 1 == point.line {
            if point.inside_charge {
                self.write("caught", key);
            }
            println!("\nkill me");
            if point.inside_charge {
                std::future::pending::<()>().await;
            }
        }
    }
}

/// The keys on the lines about `what`.
fn noted(s: &Sandbox, what: &str) -> Vec<String> {
    let diary = String::from_utf8(s.read("diary")).unwrap();
    diary.lines().filter_map(|line| Some(line.strip_prefix(what)?.strip_prefix(' ')?.into())).collect()
}

async fn open(folder: &Path, diary: &Arc<Diary>) -> Engine {
    let diary = diary.clone();
    let handler = move |job: Job| {
        let diary = diary.clone();
        async move {
            diary.note(job.job_type(), job.key().unwrap()).await;
            Ok(())
        }
    };
    Engine::builder().fallback_handler(handler).open(folder.join("perdure.db")).await.unwrap()
}

async fn be_the_victim(seed: u64) {
    let diary = Diary::open(Path::new("."), Some(Point::of(seed)));
    let engine = open(Path::new("."), &diary).await;
    for client in 0..CLIENTS {
        tokio::spawn(place_orders(
            engine.clone(),
            diary.clone(),
            client,
            fastrand::Rng::with_seed(seed * CLIENTS + client),
        ));
    }
    // Should the test die first, this ends the victim.
    tokio::task::spawn_blocking(|| std::io::stdin().read_to_end(&mut Vec::new())).await.unwrap().unwrap();
}

/// An order is born of a start or of a message, and its payment comes before or after that.
async fn place_orders(engine: Engine, diary: Arc<Diary>, client: u64, mut random: fastrand::Rng) {
    for number in 0u64.. {
        let key = format!("{client}-{number}");
        let pay = async || {
            engine.publish("paid").key(&key).await.unwrap();
            diary.note("paid", &key).await;
        };
        let pays_first = random.bool();
        if pays_first {
            pay().await;
        }
        match random.bool() {
            true => drop(engine.start("p").key(&key).await.unwrap()),
            false => drop(engine.publish("placed").key(&key).await.unwrap()),
        }
        diary.note("started", &key).await;
        if !pays_first {
            pay().await;
        }
    }
}

fn run_and_kill_a_victim(s: &Sandbox, seed: u64) {
    let mut victim = Command::new(std::env::current_exe().unwrap());
    victim.args(["--exact", THIS_TEST, "--nocapture"]).env(POINT, seed.to_string()).current_dir(s.path(""));
    let mut victim = victim.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let asked =
        BufReader::new(victim.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap() == "kill me");
    victim.kill().unwrap();
    assert_eq!((asked, victim.wait().unwrap().signal()), (true, Some(9)));
}

/// The keys of the instances whose jobs a reader expects to be interrupted.
async fn abandoned(s: &Sandbox) -> BTreeSet<String> {
    let reader = Engine::builder().read_only(true).open(s.path("perdure.db")).await.unwrap();
    let mut keys = BTreeSet::new();
    for job in reader.jobs().limit(usize::MAX).await.unwrap() {
        if job.status == JobStatus::Abandoned {
            keys.extend(reader.instance(job.instance).await.unwrap().key);
        }
    }
    keys
}

async fn recover_and_check(s: &Sandbox) {
    assert_eq!(s.json(&["verify"])["ok"], true);
    let abandoned = abandoned(s).await;
    let engine = open(&s.path(""), &Diary::open(&s.path(""), None)).await;
    let all = async || engine.instances().limit(usize::MAX).await.unwrap();

    let born: BTreeSet<_> = all().await.into_iter().filter_map(|instance| instance.key).collect();
    for key in noted(s, "started") {
        assert!(born.contains(&key), "the start of {key} was lost");
    }
    // Each order gets the half that it was never promised. One whose promised payment was lost cannot finish.
    let paid = BTreeSet::from_iter(noted(s, "paid"));
    for key in paid.difference(&born) {
        engine.start("p").key(key).await.unwrap();
    }
    for key in born.difference(&paid) {
        engine.publish("paid").key(key).await.unwrap();
    }
    engine.idle().await.unwrap();

    let mut interrupted = BTreeSet::new();
    for unfinished in all().await.into_iter().filter(|instance| instance.state != InstanceState::Completed) {
        let instance = engine.instance(unfinished.id).await.unwrap();
        let incidents: Vec<_> =
            instance.incidents.iter().map(|incident| (&*incident.node, incident.kind)).collect();
        assert_eq!(incidents, [("charge", IncidentKind::Interrupted)], "{instance:?}");
        interrupted.extend(instance.key);
        engine.complete(instance.jobs[0].id).await.unwrap();
    }
    assert_eq!(interrupted, abandoned);
    assert!(noted(s, "caught").iter().all(|key| interrupted.contains(key)));

    engine.idle().await.unwrap();
    let (charges, shipped) = (noted(s, "charge"), noted(s, "ship"));
    for instance in all().await {
        let key = instance.key.unwrap();
        let begun = charges.iter().filter(|charged| **charged == key).count();
        assert!(begun == 1 || (begun == 0 && interrupted.contains(&key)), "{key} was charged {begun} times");
        assert!(instance.state == InstanceState::Completed && shipped.contains(&key), "{key} did not finish");
    }
    engine.shutdown().await.unwrap();
    assert_eq!(s.json(&["verify"])["ok"], true);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn nothing_promised_is_lost_and_no_payment_begins_twice() {
    if let Ok(seed) = std::env::var(POINT) {
        return be_the_victim(seed.parse().unwrap()).await;
    }
    let steps = row(&[r#"<serviceTask id="reserve"/>"#, AWAIT_PAID, CHARGE, r#"<serviceTask id="ship"/>"#]);
    let order = model(&[&steps, ON_PLACED, &flows(&["onPlaced", "reserve"])].concat());
    for seed in 0..ROUNDS {
        println!("seed {seed}");
        let s = Sandbox::deployed(&order);
        run_and_kill_a_victim(&s, seed);
        assert_eq!(noted(&s, "caught").len(), usize::from(Point::of(seed).inside_charge));
        recover_and_check(&s).await;
    }
}
