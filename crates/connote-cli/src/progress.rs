//! Shows a training run's progress.

use std::time::{Duration, Instant};

use connote::train::Progress;
use indicatif::{HumanCount, HumanDuration, ProgressBar};

use crate::messages::progress_bar;

/// The time estimate is given once this many steps have been timed.
const STEPS_TO_ESTIMATE: usize = 5;

pub struct Display {
    bar: ProgressBar,
    steps: usize,
    epochs: usize,
    /// Steps, examples and time in this run, leaving out the scoring of dev rows.
    steps_taken: usize,
    examples: usize,
    stepping: Duration,
    last_event: Instant,
    /// A running mean.
    loss: f32,
}

impl Default for Display {
    fn default() -> Self {
        let (bar, last_event) = (ProgressBar::hidden(), Instant::now());
        Self { bar, steps: 0, epochs: 0, steps_taken: 0, examples: 0, stepping: Duration::ZERO, last_event, loss: 0.0 }
    }
}

impl Display {
    /// Clears the bar, and gives the examples trained on in a second.
    pub fn finish(self) -> f64 {
        self.bar.finish_and_clear();
        self.examples as f64 / self.stepping.as_secs_f64()
    }

    pub fn show(&mut self, progress: Progress) {
        let elapsed = std::mem::replace(&mut self.last_event, Instant::now()).elapsed();
        let remark = match progress {
            Progress::Note(remark) => remark,
            Progress::Taught { done, .. } if self.bar.length().is_some() => return self.bar.set_position(done as u64),
            Progress::Taught { done, total } => {
                self.bar = progress_bar(Some(total as u64)).with_position(done as u64);
                self.bar.reset_eta();
                format!("labelling {} texts; {} are in the cache", HumanCount(total as u64), HumanCount(done as u64))
            }
            Progress::Started { train_rows, dev_rows, epochs, steps, resumed_at } => {
                self.bar = progress_bar(Some(steps as u64)).with_position(resumed_at as u64);
                self.bar.reset_eta();
                (self.steps, self.epochs) = (steps, epochs);
                let resumed =
                    if resumed_at > 0 { format!(", resuming after step {resumed_at}") } else { String::new() };
                let [train_rows, dev_rows] = [train_rows, dev_rows].map(|rows| HumanCount(rows as u64));
                format!("training on {train_rows} rows with {dev_rows} held out: {steps} steps{resumed}")
            }
            Progress::Step { step, examples, loss } => {
                self.steps_taken += 1;
                self.examples += examples;
                self.stepping += elapsed;
                self.loss += (loss - self.loss) / self.steps_taken.min(50) as f32;
                self.bar.set_message(format!("loss {:.3}", self.loss));
                self.bar.set_position(step as u64);
                if self.steps_taken != STEPS_TO_ESTIMATE {
                    return;
                }
                let left = self.stepping.mul_f64((self.steps - step) as f64 / STEPS_TO_ESTIMATE as f64);
                if left.as_secs() == 0 {
                    return;
                }
                format!("this will take about {}; if it is stopped, the same command resumes it", HumanDuration(left))
            }
            Progress::Epoch { epoch, dev_score } => {
                let score = dev_score.map_or(String::new(), |score| format!(", dev score {score:.3}"));
                format!("epoch {epoch} of {}: loss {:.3}{score}", self.epochs, self.loss)
            }
        };
        self.bar.suspend(|| note!("{remark}"));
    }
}
