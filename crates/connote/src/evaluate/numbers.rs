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

/// From each answer's confidence and whether it was right.
pub(super) fn calibration_error(answers: &[(f64, bool)]) -> f64 {
    let mut gaps = [0.0; CALIBRATION_BINS];
    for &(confidence, right) in answers {
        gaps[((confidence * CALIBRATION_BINS as f64) as usize).min(CALIBRATION_BINS - 1)] +=
            confidence - f64::from(right);
    }
    ratio(gaps.iter().map(|gap| gap.abs()).sum(), answers.len() as f64)
}
