//! `connote embed`: trains word vectors on a corpus.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use connote::embed::{Corpus, Counts, Settings};
use connote_tables::{Compression, Format};
use indicatif::HumanCount;

use crate::input;
use crate::messages::progress_bar;
use crate::output::{self, Output};

/// Train word2vec or fastText vectors on a corpus
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote embed -i posts.jsonl.gz --dimensions 100 -o vectors.bin")]
pub struct Args {
    /// The file to write: in word2vec's binary format if it ends in .bin, and otherwise in its text format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The size of a vector
    #[arg(long, value_name = "N", default_value_t = Settings::default().dimensions)]
    dimensions: usize,
    /// Use fastText, where a word is also its runs of three to six characters
    #[arg(long)]
    fasttext: bool,
    /// Predict a word's neighbours from it, and not it from them
    #[arg(long)]
    skip_gram: bool,
    /// The farthest neighbour
    #[arg(long, value_name = "N", default_value_t = Settings::default().window)]
    window: usize,
    /// Random words to push away for each true one
    #[arg(long, value_name = "N", default_value_t = Settings::default().negatives)]
    negatives: usize,
    /// Passes over the corpus
    #[arg(long, value_name = "N", default_value_t = Settings::default().epochs)]
    epochs: usize,
    /// The most words. All the others share the token <rare>
    #[arg(long, value_name = "N", default_value_t = Settings::default().vocabulary)]
    vocabulary: usize,
    /// A word that occurs less often is rare
    #[arg(long, value_name = "N", default_value_t = Settings::default().min_count)]
    min_count: u64,
    /// Keep texts that repeat an earlier one, exactly or nearly
    #[arg(long)]
    keep_repeats: bool,
    /// With --threads 1, the same seed gives the same vectors
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    input: input::Args,
    /// The column to read; may be repeated [default: the obvious one]
    #[arg(long, value_name = "COLUMN")]
    text: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let Args {
        dimensions, fasttext: subwords, skip_gram, window, negatives, epochs, vocabulary, min_count, seed, ..
    } = args;
    let settings = Settings { dimensions, subwords, skip_gram, window, negatives, epochs, vocabulary, min_count, seed };
    settings.check()?;
    anyhow::ensure!(
        Compression::of(&args.output).is_none() && Format::of(&args.output).is_none_or(|it| it == Format::Text),
        "{} cannot hold word vectors. End it in .bin, or for text in .txt or .vec",
        args.output.display()
    );
    let (mut output, mut corpus) =
        (Output::open(Some(&args.output), &args.input.inputs)?, Corpus::new(args.keep_repeats)?);
    args.input.read_texts(args.text, |texts| Ok(corpus.add(&texts)?))?;
    let Counts { texts, blank, repeats, near_repeats, words } = corpus.counts;
    note!(
        "of {texts} texts, {repeats} are repeats, {near_repeats} nearly so, and {blank} blank or too long. The rest have {} words",
        HumanCount(words)
    );

    let (bar, start) = (progress_bar(Some(1000)), Instant::now());
    let embeddings = corpus.embed(&settings, &|share| bar.set_position((1000.0 * share) as u64))?;
    bar.finish_and_clear();
    note!("trained at {:.0} words a second", (words * epochs as u64) as f64 / start.elapsed().as_secs_f64());
    let written = embeddings.write(output.writer(), &args.output).and_then(|()| output.finish());
    written.map_err(output::unwritable(Some(&args.output)))?;
    note!("saved {} vectors in {}", HumanCount(embeddings.words.len() as u64), args.output.display());
    Ok(())
}
