//! Merges requests into batches, and shares the workers fairly among them.
//!
//! Requests take turns: each gives a batch some of its texts and goes to the back, so a large one never holds up a small
//! one. A worker never waits for a batch to fill. Batches grow by themselves when requests come faster than they are served.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use connote::{Model, Prediction, Status};
use tokio::sync::oneshot;

use crate::metrics::Metrics;
use crate::{Config, Error};

/// About how many tokens a batch has. More would add to the wait and not to the rate.
const BATCH_TOKENS: usize = 256;
/// With fewer, the weights would be read for too little work.
const LEAST_BATCH_TOKENS: usize = 48;
/// A text with more takes long enough that others should not wait for it.
const LONG_TEXT_TOKENS: usize = 8 * BATCH_TOKENS;
/// A request is large if it is over this share of what the queue may hold. It then counts as only that much against
/// others, since it takes only its turn from them.
const LARGE: f64 = 0.125;

type Reply = Result<Vec<Prediction>, Error>;

pub(crate) struct Queue {
    pub model: Model,
    waiting: Mutex<Waiting>,
    has_work: Condvar,
    workers: usize,
    /// For a short batch that finds the server idle.
    all_cores: rayon::ThreadPool,
    max_wait: Duration,
    timeout: Duration,
    metrics: Arc<Metrics>,
}

struct Waiting {
    turns: VecDeque<Turn>,
    /// Tokens a second for one worker, as a running mean.
    rate: f64,
    /// Workers that are on a long text, and on other batches.
    on_long_texts: usize,
    on_batches: usize,
}

struct Request {
    texts: Vec<String>,
    tokens: Vec<usize>,
    explain: bool,
    progress: Mutex<Progress>,
}

struct Progress {
    predictions: Vec<Option<Prediction>>,
    missing: usize,
    reply: Option<oneshot::Sender<Reply>>,
}

/// Some texts of each of some requests.
type Batch = Vec<(Arc<Request>, Range<usize>)>;

/// The texts of a request that no worker has taken yet.
struct Turn {
    request: Arc<Request>,
    next: usize,
    tokens: usize,
}

impl Queue {
    pub fn start(model: Model, config: &Config, metrics: Arc<Metrics>) -> io::Result<Arc<Self>> {
        let (sample, started) =
            (["The parcel came two weeks late, and the box was soaked through."; 8], Instant::now());
        pool_of_one()?.install(|| model.predict(&sample)).map_err(io::Error::other)?;
        let rate = (sample.len() * tokens(sample[0], false)) as f64 / started.elapsed().as_secs_f64();
        let Config { workers, max_wait, timeout, .. } = *config;
        let waiting = Mutex::new(Waiting { turns: VecDeque::new(), rate, on_long_texts: 0, on_batches: 0 });
        let (has_work, all_cores) = (Condvar::new(), pool(workers)?);
        let queue = Arc::new(Self { model, waiting, has_work, workers, all_cores, max_wait, timeout, metrics });
        // One more serves short texts while all the others are on long ones.
        for queue in std::iter::repeat_n(queue.clone(), workers + 1) {
            pool_of_one()?.spawn(move || queue.work());
        }
        Ok(queue)
    }

    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().expect("nothing panics with the lock")
    }

    /// If the future is dropped, so is whatever of the work has not been started.
    pub async fn predict(&self, texts: Vec<String>, explain: bool) -> Reply {
        self.submit(texts, explain, true)?.await.expect("a request is kept until it is answered")
    }

    /// For a job with a thread of its own, of which there are few. It is never turned away.
    pub fn predict_blocking(&self, texts: Vec<String>) -> Reply {
        self.submit(texts, false, false)?.blocking_recv().expect("a request is kept until it is answered")
    }

    fn submit(&self, texts: Vec<String>, explain: bool, may_refuse: bool) -> Result<oneshot::Receiver<Reply>, Error> {
        let (reply, replied) = oneshot::channel();
        if texts.is_empty() {
            let _ = reply.send(Ok(Vec::new()));
            return Ok(replied);
        }
        let each: Vec<usize> = texts.iter().map(|text| tokens(text, explain)).collect();
        let (tokens, mut waiting) = (each.iter().sum(), self.lock());
        if may_refuse && !self.has_room(&waiting, tokens) {
            return Err(Error::Overloaded);
        }
        let progress = Progress { predictions: vec![None; texts.len()], missing: texts.len(), reply: Some(reply) };
        let request = Arc::new(Request { texts, tokens: each, explain, progress: Mutex::new(progress) });
        waiting.turns.push_back(Turn { request, next: 0, tokens });
        self.metrics.queued.set(waiting.turns.len() as i64);
        self.has_work.notify_one();
        Ok(replied)
    }

    fn has_room(&self, waiting: &Waiting, tokens: usize) -> bool {
        let room = |time: Duration| waiting.rate * self.workers as f64 * time.as_secs_f64();
        let large = (LARGE * room(self.max_wait)) as usize;
        let queued = || waiting.turns.iter().map(|turn| turn.tokens);
        let counted: usize = queued().chain([tokens]).map(|tokens| tokens.min(large)).sum();
        // Large requests finish together, so they are let in only while all can finish well within the time limit.
        let is_one_too_many = tokens > large
            && queued().any(|tokens| tokens > large)
            && (queued().sum::<usize>() + tokens) as f64 > room(self.timeout / 2);
        counted as f64 <= room(self.max_wait) && !is_one_too_many
    }

    fn work(&self) -> ! {
        loop {
            let mut waiting = self.lock();
            let (batch, tokens) = loop {
                match self.next_batch(&mut waiting) {
                    (batch, _) if batch.is_empty() => waiting = self.has_work.wait(waiting).expect("nothing panics"),
                    found => break found,
                }
            };
            let is_long = usize::from(batch.len() == 1 && tokens > LONG_TEXT_TOKENS);
            (waiting.on_long_texts, waiting.on_batches) =
                (waiting.on_long_texts + is_long, waiting.on_batches + 1 - is_long);
            self.metrics.queued.set(waiting.turns.len() as i64);
            if !waiting.turns.is_empty() {
                self.has_work.notify_one();
            }
            let is_idle = waiting.turns.is_empty() && (waiting.on_long_texts, waiting.on_batches) == (0, 1);
            let is_alone = is_idle && tokens <= BATCH_TOKENS;
            drop(waiting);

            let started = Instant::now();
            if is_alone {
                self.all_cores.install(|| self.run(&batch));
            } else {
                self.run(&batch);
            }
            let (seconds, mut waiting) = (started.elapsed().as_secs_f64(), self.lock());
            (waiting.on_long_texts, waiting.on_batches) =
                (waiting.on_long_texts - is_long, waiting.on_batches + is_long - 1);
            // A batch that had every core says nothing of one worker's rate.
            if !is_alone {
                // Weighted by time, so that a run of blank texts does not pass for a fast model.
                waiting.rate += (tokens as f64 / seconds.max(1e-6) - waiting.rate) * seconds.min(1.0);
            }
        }
    }

    /// Gives each request one turn at most. The batch is for one kind of answer, with evidence or without.
    fn next_batch(&self, waiting: &mut Waiting) -> (Batch, usize) {
        let (mut batch, mut total) = (Batch::new(), 0);
        let has_free_core = waiting.on_long_texts + waiting.on_batches < self.workers;
        let turns = if has_free_core || waiting.on_batches == 0 { waiting.turns.len() } else { 0 };
        let mut passed_over = Vec::new();
        // Batches shrink as the queue empties, so that the workers finish together.
        let queued: usize = waiting.turns.iter().map(|turn| turn.tokens).sum();
        let at_once = if self.model.is_on_gpu() { 1 } else { self.workers.max(1) };
        let most = (queued / at_once).clamp(LEAST_BATCH_TOKENS, BATCH_TOKENS);
        let share = (most / turns.max(1)).max(1);
        for _ in 0..turns {
            let Some(mut turn) = waiting.turns.pop_front_if(|_| total < most) else { break };
            let request = turn.request.clone();
            let cost = |at: usize| request.tokens[at];
            if request.progress().reply.as_ref().is_none_or(oneshot::Sender::is_closed) {
                self.metrics.abandoned.inc();
                continue;
            }
            // A long text goes alone.
            let may_go_long = batch.is_empty() && has_free_core;
            let is_other_kind = batch.first().is_some_and(|(first, _)| first.explain != request.explain);
            if is_other_kind || (cost(turn.next) > LONG_TEXT_TOKENS && !may_go_long) {
                passed_over.push(turn);
                continue;
            }
            let (start, mut taken) = (turn.next, 0);
            while turn.next < request.texts.len() && (taken == 0 || taken + cost(turn.next) <= share) {
                (taken, turn.next) = (taken + cost(turn.next), turn.next + 1);
            }
            (total, turn.tokens) = (total + taken, turn.tokens - taken);
            batch.push((request.clone(), start..turn.next));
            waiting.turns.extend((turn.next < request.texts.len()).then_some(turn));
        }
        passed_over.into_iter().rev().for_each(|turn| waiting.turns.push_front(turn));
        (batch, total)
    }

    fn run(&self, batch: &Batch) {
        let texts: Vec<&String> = batch.iter().flat_map(|(request, range)| &request.texts[range.clone()]).collect();
        let predict = || if batch[0].0.explain { self.model.explain(&texts) } else { self.model.predict(&texts) };
        let Ok(Ok(predictions)) = catch_unwind(AssertUnwindSafe(predict)) else {
            // The cause could quote another client's text.
            let failure = || Err(Error::Failed("the model failed on this batch".into()));
            return batch.iter().for_each(|(request, _)| request.progress().answer(failure()));
        };
        self.metrics.predicted(&predictions);
        let mut predictions = predictions.into_iter();
        for (request, range) in batch {
            let mut progress = request.progress();
            progress.predictions[range.clone()].fill_with(|| predictions.next());
            progress.missing -= range.len();
            if progress.missing == 0 {
                let whole = std::mem::take(&mut progress.predictions).into_iter().flatten().collect();
                progress.answer(Ok(whole));
            }
        }
    }
}

impl Request {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().expect("nothing panics with the lock")
    }
}

impl Progress {
    fn answer(&mut self, reply: Reply) {
        if let Some(sender) = self.reply.take() {
            let _ = sender.send(reply);
        }
    }
}

/// An estimate from the length, since tokenising is itself the workers' job.
fn tokens(text: &str, explain: bool) -> usize {
    let bytes = if Status::of(text) == Status::Ok { text.len() } else { 0 };
    (bytes / 4 + 3) * (1 + usize::from(explain))
}

/// It keeps work on one thread, so that a long text cannot take the other workers' cores.
pub(crate) fn pool_of_one() -> io::Result<rayon::ThreadPool> {
    pool(1)
}

fn pool(threads: usize) -> io::Result<rayon::ThreadPool> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(connote::STACK_BYTES)
        .build()
        .map_err(io::Error::other)
}
