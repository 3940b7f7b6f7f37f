//! Measures over real numbers. One that is undefined, for want of rows or of variance, is 0.

const CALIBRATION_BINS: usize = 10;

pub(super) fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    ratio(sum, count)
}

pub(super) fn pearson<'a>(pairs: impl Iterator<Item = &'a (f64, f64)>) -> f64 {
    let pairs: Vec<(f64, f64)> = pairs.copied().collect();
    let (mean_x, mean_y) = (mean(pairs.iter().map(|pair| pair.0)), mean(pairs.iter().map(|pair| pair.1)));
    let moment = |term: fn(f64, f64) -> f64| pairs.iter().map(|(x, y)| term(x - mean_x, y - mean_y)).sum::<f64>();
    ratio(moment(|x, y| x * y), (moment(|x, _| x * x) * moment(|_, y| y * y)).sqrt())
}

/// Answers of about the same confidence.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConfidenceBin {
    /// Their mean.
    pub confidence: f64,
    pub right: usize,
    pub rows: usize,
}

/// The bins of equal width that have any answer, from each one's confidence and whether it was right.
pub fn confidence_bins(answers: impl Iterator<Item = (f64, bool)>) -> Vec<ConfidenceBin> {
    let mut bins = [ConfidenceBin::default(); CALIBRATION_BINS];
    for (confidence, right) in answers {
        let bin = &mut bins[((confidence * CALIBRATION_BINS as f64) as usize).min(CALIBRATION_BINS - 1)];
        (bin.rows, bin.right) = (bin.rows + 1, bin.right + usize::from(right));
        bin.confidence += (confidence - bin.confidence) / bin.rows as f64;
    }
    bins.into_iter().filter(|bin| bin.rows > 0).collect()
}

pub(super) fn calibration_error(answers: &[(f64, bool)]) -> f64 {
    let gap = |bin: &ConfidenceBin| (bin.confidence * bin.rows as f64 - bin.right as f64).abs();
    ratio(confidence_bins(answers.iter().copied()).iter().map(gap).sum(), answers.len() as f64)
}
