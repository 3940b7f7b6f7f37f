//! Training rows, checked: finds each head's labels and names what looks wrong with them.

use std::collections::{BTreeMap, HashMap};

use crate::labels::{LabelIndex, Target, count_labels, key};
use crate::text::duplicate_key;
use crate::{Annotation, Answer, Error, Head, HeadKind, LabelledText, Model, Result, Status};

/// A label with fewer rows is named in a note, and none of its rows is held out.
pub(super) const TINY_CLASS: usize = 5;

#[derive(Debug)]
pub struct Dataset {
    pub(super) heads: Vec<Head>,
    pub(super) texts: Vec<String>,
    /// By row, then by head.
    pub(super) targets: Vec<Vec<Option<Target>>>,
    /// The rows, grouped with their repeats.
    pub(super) duplicates: Vec<Vec<usize>>,
    /// A teacher's answers, by row and then by head. Empty if people gave the labels.
    pub(super) taught: Vec<Vec<Answer>>,
    /// By row. Empty if no row has any.
    pub(super) paraphrases: Vec<Vec<String>>,
    /// The rows from this one on are the dev rows. With none, a share of all the rows is held out.
    pub(super) first_dev_row: Option<usize>,
    /// The teacher's.
    pub(super) languages: Vec<String>,
    /// Whether the one head is to start as the language model itself, with its leaning towards common words.
    pub(super) labels_are_words: bool,
    notes: Vec<String>,
}

impl Dataset {
    /// Each row's annotations follow `heads`. Rows with no usable text or no label are left out, with a note.
    pub fn new(heads: &[(String, HeadKind)], mut rows: Vec<LabelledText>) -> Result<Self> {
        let (given, mut notes) = (rows.len(), Vec::new());
        rows.retain(is_usable);
        if rows.len() < given {
            notes.push(format!(
                "{} of {given} rows are left out: their text is blank or too long, or they have no label",
                given - rows.len()
            ));
        }
        if heads.is_empty() || rows.iter().any(|row| row.annotations.len() != heads.len()) {
            return Err(Error::Data(
                "training needs at least one head, and an annotation or `None` for each in every row".into(),
            ));
        }
        let mut data = Self {
            heads: Vec::new(),
            texts: Vec::new(),
            targets: vec![Vec::new(); rows.len()],
            duplicates: duplicates(rows.iter().map(|row| &*row.text)),
            taught: Vec::new(),
            paraphrases: Vec::new(),
            first_dev_row: None,
            labels_are_words: false,
            languages: Vec::new(),
            notes,
        };
        for (index, (name, kind)) in heads.iter().enumerate() {
            let head = Head::new(name, *kind, labels(&rows, index));
            let mut labels = LabelIndex::new(&head);
            labels.check_size(name)?;
            for (row, targets) in rows.iter().zip(&mut data.targets) {
                targets.push(row.annotations[index].as_ref().map(|annotation| labels.target(annotation)).transpose()?);
            }
            data.heads.push(head);
        }
        data.texts = rows.into_iter().map(|row| row.text).collect();
        for head in 0..heads.len() {
            data.check(head)?;
        }
        Ok(data)
    }

    /// Texts with the word for each one's gap. The head's labels are all the words, whether the rows have them or not.
    pub(crate) fn of_fillings<'a>(head: Head, rows: impl Iterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let row = |(text, label)| LabelledText::single(text, label);
        let (mut data, mut index) =
            (Self::new(&[(head.name.clone(), head.kind)], rows.map(row).collect())?, LabelIndex::new(&head));
        for target in data.targets.iter_mut().flatten().flatten() {
            *target = index.target(&Annotation::Labels(vec![data.heads[0].labels[target.labels()[0]].clone()]))?;
        }
        data.heads[0].labels = index.labels;
        Ok(Self { labels_are_words: true, ..data })
    }

    /// `rows` are what is left of `given` texts, each with the teacher's answers.
    pub(super) fn from_answers(teacher: &Model, rows: Vec<(String, Vec<Answer>)>, given: usize) -> Result<Self> {
        if rows.len() < 2 {
            return Err(Error::Data(format!(
                "the teacher could label {} of {given} texts, which is too few",
                rows.len()
            )));
        }
        let left_out =
            format!("{} of {given} texts are left out as repeats, or refused by the teacher", given - rows.len());
        let notes = Vec::from_iter((rows.len() < given).then_some(left_out));
        let untrained = |taught: &Head| {
            let mut head = Head::new(&taught.name, taught.kind, taught.labels.clone());
            head.calibration.threshold = taught.calibration.threshold;
            head
        };
        let verdict = |(head, answer): (&Head, &Answer)| {
            Some(match head.kind {
                HeadKind::SingleLabel => Target::Label(answer.best().0),
                HeadKind::MultiLabel => Target::Labels(head.chosen(answer).collect()),
                HeadKind::Numeric => Target::Value(answer.scores[0]),
            })
        };
        let (texts, taught): (Vec<String>, Vec<Vec<Answer>>) = rows.into_iter().unzip();
        Ok(Self {
            heads: teacher.heads().iter().map(untrained).collect(),
            targets: taught.iter().map(|answers| teacher.heads().iter().zip(answers).map(verdict).collect()).collect(),
            duplicates: duplicates(texts.iter().map(String::as_str)),
            languages: teacher.languages.clone(),
            paraphrases: Vec::new(),
            first_dev_row: None,
            labels_are_words: false,
            texts,
            taught,
            notes,
        })
    }

    /// Lets training read a text's paraphrases in its place, as often as the recipe says. Dev rows' are never read.
    pub fn with_paraphrases(mut self, of_text: &HashMap<String, Vec<String>>) -> Self {
        let usable = |text: &String| {
            of_text.get(text).into_iter().flatten().filter(|it| Status::of(it) == Status::Ok).cloned().collect()
        };
        self.paraphrases = self.texts.iter().map(usable).collect();
        let count: usize = self.paraphrases.iter().map(Vec::len).sum();
        self.notes.extend((count > 0).then(|| format!("the rows have {count} paraphrases, which training draws from")));
        self
    }

    /// Makes `rows` the dev rows, in place of a share of the others. Their annotations are for `heads`, by index.
    pub fn with_dev_rows(mut self, heads: &[usize], mut rows: Vec<LabelledText>) -> Result<Self> {
        rows.retain(is_usable);
        if rows.is_empty() {
            return Err(Error::Data("no dev row has both a text and a label".into()));
        }
        let mut targets = vec![vec![None; self.heads.len()]; rows.len()];
        for (column, &head) in heads.iter().enumerate() {
            let known = self.known_targets(head, &rows, column);
            let known = known.map_err(|error| Error::Data(format!("in the dev rows: {error}")))?;
            for (targets, target) in targets.iter_mut().zip(known) {
                targets[head] = target;
            }
        }
        let first = *self.first_dev_row.get_or_insert(self.texts.len());
        self.targets.extend(targets);
        self.texts.extend(rows.into_iter().map(|row| row.text));
        self.duplicates = duplicates(self.texts.iter().map(String::as_str));
        let left: Vec<usize> = self.rows_before(first).collect();
        for (index, head) in self.heads.iter().enumerate().filter(|_| left.len() < first) {
            let mut targets = left.iter().filter_map(|&row| self.targets[row][index].as_ref());
            if targets.next().is_none_or(|one| targets.all(|other| other == one)) {
                return Err(Error::Data(format!(
                    "apart from the dev rows, there is nothing to learn {} from",
                    head.name
                )));
            }
        }
        let repeats = format!("{} rows are not trained on, because the dev rows repeat them", first - left.len());
        self.notes.extend((left.len() < first).then_some(repeats));
        Ok(self)
    }

    /// The rows before `end` that none after it repeats.
    pub(super) fn rows_before(&self, end: usize) -> impl Iterator<Item = usize> {
        self.duplicates.iter().filter(move |rows| rows.iter().all(|&row| row < end)).flatten().copied()
    }

    /// One column of the rows' annotations as targets for `head`, which must have all their labels.
    pub(super) fn known_targets(
        &self,
        head: usize,
        rows: &[LabelledText],
        column: usize,
    ) -> Result<Vec<Option<Target>>> {
        let (head, mut labels) = (&self.heads[head], LabelIndex::new(&self.heads[head]));
        let annotations = rows.iter().map(|row| row.annotations.get(column).and_then(Option::as_ref));
        let targets = annotations.map(|it| it.map(|it| labels.target(it)).transpose()).collect::<Result<_>>()?;
        match labels.labels.get(head.labels.len()) {
            Some(unknown) => Err(Error::Data(format!(
                "{} has no label {unknown:?}. Its labels are: {}",
                head.name,
                head.labels.join(", ")
            ))),
            None => Ok(targets),
        }
    }

    pub fn heads(&self) -> &[Head] {
        &self.heads
    }

    /// What the person who labelled the rows should know.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// How many rows have each of a head's labels.
    pub(super) fn counts(&self, head: usize) -> Vec<usize> {
        count_labels(self.heads[head].labels.len(), self.targets.iter().filter_map(|row| row[head].as_ref()))
    }

    fn check(&mut self, head: usize) -> Result<()> {
        let Head { name, kind, labels, .. } = &self.heads[head];
        let targets = || self.targets.iter().filter_map(|row| row[head].as_ref());
        let Some(first) = targets().next() else {
            return Err(Error::Data(format!("no row has both a text and a label for {name}")));
        };
        if targets().all(|target| target == first) {
            return Err(Error::Data(format!("every row has the same answer for {name}, so there is nothing to learn")));
        }

        let (counts, mut tiny) = (self.counts(head), Vec::new());
        for (label, &count) in labels.iter().zip(&counts) {
            let intended =
                labels.iter().zip(&counts).find(|&(other, &many)| many >= 10 * count && is_typo(label, other));
            match intended {
                Some((other, _)) => self.notes.push(format!(
                    "{name}: is \"{label}\" ({count}) a typo for \"{other}\"? It stays a label of its own"
                )),
                None if count < TINY_CLASS => tiny.push(format!("\"{label}\" ({count})")),
                None => {}
            }
        }
        if !tiny.is_empty() {
            self.notes.push(format!("{name}: too few rows to learn well: {}", tiny.join(", ")));
        }

        let disagree = |rows: &Vec<usize>| {
            let mut targets = rows.iter().filter_map(|&row| self.targets[row][head].as_ref());
            targets.next().is_some_and(|first| targets.any(|target| target != first))
        };
        let conflicts: Vec<usize> = self.duplicates.iter().filter(|rows| disagree(rows)).map(|rows| rows[0]).collect();
        if let Some(&row) = conflicts.first().filter(|_| *kind != HeadKind::Numeric) {
            let text: String = self.texts[row].chars().take(60).collect();
            self.notes
                .push(format!("{name}: repeated texts with different labels: {}, such as {text:?}", conflicts.len()));
        }
        Ok(())
    }
}

fn is_usable(row: &LabelledText) -> bool {
    Status::of(&row.text) == Status::Ok && row.annotations.iter().any(Option::is_some)
}

fn duplicates<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<Vec<usize>> {
    let (mut groups, mut seen) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (index, text) in texts.enumerate() {
        let group = *seen.entry(duplicate_key(text)).or_insert(groups.len());
        groups.resize(groups.len().max(group + 1), Vec::new());
        groups[group].push(index);
    }
    groups
}

/// A head's labels in alphabetical order, each in its commonest spelling.
fn labels(rows: &[LabelledText], head: usize) -> Vec<String> {
    let mut spellings: BTreeMap<String, BTreeMap<&str, usize>> = BTreeMap::new();
    for label in rows.iter().filter_map(|row| row.annotations[head].as_ref()).flat_map(|annotation| annotation.labels())
    {
        *spellings.entry(key(label)).or_default().entry(label.trim()).or_default() += 1;
    }
    let commonest =
        |counts: BTreeMap<&str, usize>| Some(counts.into_iter().max_by_key(|&(_, count)| count)?.0.to_owned());
    spellings.into_values().filter_map(commonest).collect()
}

fn is_typo(label: &str, other: &str) -> bool {
    label.len() >= 3
        && !label.contains(|c: char| c.is_ascii_digit())
        && strsim::osa_distance(&key(label), &key(other)) == 1
}
