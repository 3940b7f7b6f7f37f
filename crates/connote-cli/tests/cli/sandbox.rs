//! A scratch folder to run connote in, with its own hub cache and no way to the real hub.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use rust_xlsxwriter::Workbook;
use tempfile::TempDir;

use crate::hub::Hub;

pub type Rows = Vec<BTreeMap<String, String>>;

pub fn fixture(name: &str) -> String {
    format!("{}/../../fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn rows(csv: &str) -> Rows {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

pub fn behaviour_cases() -> Rows {
    rows(&std::fs::read_to_string(fixture("behaviour.csv")).unwrap())
}

pub fn column<'a>(rows: &'a Rows, name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| &*row[name]).collect()
}

pub struct Sandbox {
    folder: TempDir,
    pub hub: Hub,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), hub: Hub::start() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn write_workbook(&self, name: &str, csv: &[u8]) {
        let (mut workbook, mut csv) = (Workbook::new(), csv::ReaderBuilder::new().has_headers(false).from_reader(csv));
        workbook.add_worksheet().write_row_matrix(0, 0, csv.deserialize::<Vec<String>>().map(Result::unwrap)).unwrap();
        workbook.save(self.path(name)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .folder
            .path()
            .read_dir()
            .unwrap()
            .map(|file| file.unwrap().file_name().display().to_string())
            .collect();
        names.sort();
        names
    }

    /// Runs a shell command line, with connote on the path and `$F` as the fixtures' folder.
    pub fn shell(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_connote")).parent().unwrap();
        let mut command = Command::new("bash");
        command
            .args(["-o", "pipefail", "-ec", line])
            .current_dir(&self.folder)
            .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
            .envs([
                ("F", fixture("")),
                ("HF_ENDPOINT", self.hub.url()),
                ("HF_HOME", self.path("hub-cache").display().to_string()),
            ])
            .env_remove("HF_HUB_CACHE")
            .env_remove("HF_HUB_OFFLINE")
            .env("NO_PROXY", "127.0.0.1");
        command
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn succeeds(&self, line: &str) -> String {
        let output = self.shell(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The command must exit with 1, and end its notes with a single line that has `cause` in it.
    #[track_caller]
    pub fn fails(&self, line: &str, cause: &str) {
        let output = self.shell(line);
        let notes = String::from_utf8(output.stderr).unwrap();
        let last = notes.lines().last().unwrap_or_default();
        assert!(
            output.status.code() == Some(1) && last.starts_with("connote: ") && last.contains(cause),
            "{line}: {notes}"
        );
    }
}
