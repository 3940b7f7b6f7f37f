//! The README's example gives the labels that it shows.

use crate::sandbox::Sandbox;

#[test]
fn the_example_is_real() {
    let readme = include_str!("../../../../README.md");
    let example = readme.split("```console\n$ ").nth(1).unwrap().split("```").next().unwrap();
    let (command, shown) = example.split_once("\ntext ").unwrap();
    let found = Sandbox::new().succeeds(&format!("{command} --format table"));
    // Confidences may differ in the last digit between instruction sets.
    let words = |table: &str| {
        table.split_whitespace().filter(|word| word.parse::<f32>().is_err()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(words(&found), format!("text {}", words(shown)));
}
