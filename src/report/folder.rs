//! A run's folder. Every file appears whole or not at all.

use super::{Finding, Merged, Run, Summary, drawing_command, junit, markdown};
use crate::case::json;
use atomic_write_file::AtomicWriteFile;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

/// The folder of minimized findings.
pub const FINDINGS: &str = "findings";
/// The folder of failures that have not been minimized.
pub const PENDING: &str = "pending";
/// The summary's file.
pub const SUMMARY: &str = "summary.json";
const MARKDOWN: &str = "summary.md";
const JUNIT: &str = "junit.xml";
/// An empty file that says that the folder is a run's, and so must have a summary.
const RUN_MARK: &str = ".run";
/// An empty file that says that no run wrote the folder, whatever reports are put in it. It is not hidden, so
/// that copies keep it.
const FINDINGS_ONLY_MARK: &str = "findings-only";

/// Whether a run or a sweep wrote a folder. Version 1 wrote no mark and copying may leave it out, so a run is
/// also known by its reports.
pub(super) fn is_of_a_run(folder: &Path) -> bool {
    let has = |name| folder.join(name).exists();
    has(RUN_MARK) || (has(MARKDOWN) && has(JUNIT) && !has(FINDINGS_ONLY_MARK))
}

/// Why results could not be saved or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The system refused.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A file is missing or broken.
    #[error("{}: {reason}", path.display())]
    Read {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// Another process has the folder.
    #[error("another run is writing to {}; give each run a folder of its own", .0.display())]
    InUse(PathBuf),
    /// The folder holds results.
    #[error("{} already holds results, which are never overwritten; name a new folder", .0.display())]
    Occupied(PathBuf),
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |cause| StoreError::Write { path: path.into(), cause }
}

/// The file that a path names once symbolic links are followed, which need not exist.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.read_link()) {
        (Err(error), Ok(target)) if error.kind() == io::ErrorKind::NotFound => {
            behind_links(&path.with_file_name("").join(target))
        }
        (Err(error), _) if error.kind() == io::ErrorKind::NotFound => Ok(path.into()),
        (real, _) => real,
    }
}

/// Replaces a file atomically. It keeps its permissions, and a symbolic link to it stays a link. A pipe or a
/// device is written to as it is.
pub fn write_file(path: &Path, text: &str) -> Result<(), StoreError> {
    let write = || {
        if path.metadata().is_ok_and(|file| !file.is_file()) {
            return fs::write(path, text);
        }
        let mut file = AtomicWriteFile::open(behind_links(path)?)?;
        file.write_all(text.as_bytes())?;
        file.commit()
    };
    write().map_err(cannot_write(path))
}

/// Reads a text file.
pub fn read_file(path: &Path) -> Result<String, StoreError> {
    let text = File::open(path)
        .map_err(|error| error.to_string())
        .and_then(|file| json::read_text(file).map_err(|error| error.to_string()));
    text.map_err(|reason| StoreError::Read { path: path.into(), reason })
}

/// Reads a JSON file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, StoreError> {
    json::parse(&read_file(path)?)
        .and_then(json::from_value)
        .map_err(|error| StoreError::Read { path: path.into(), reason: error.to_string() })
}

/// The findings in a folder such as a run's [`FINDINGS`], with their files, in order of name.
pub fn read_findings(folder: &Path) -> Result<Vec<(PathBuf, Finding)>, StoreError> {
    let paths = match fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
    {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.map_err(|error| StoreError::Read { path: folder.into(), reason: error.to_string() }),
    };
    let mut paths: Vec<_> = paths?
        .into_iter()
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .collect();
    paths.sort();
    paths.into_iter().map(|path| read_json(&path).map(|finding| (path, finding))).collect()
}

/// The first of `name`, `name-2`, `name-3` and so on that is not taken.
pub(super) fn unused_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}-{number}")));
    names.find(|name| !is_taken(name)).expect("the names never run out")
}

/// A signature from a file that someone edited must not lead out of the folder.
fn file_name(signature: &str) -> String {
    signature.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "-")
}

/// A folder that results are written to.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// Locked for as long as the folder is in use. The system lets go however the process ends.
    _claim: File,
    /// The text of each finding that [`Self::replace_findings`] has saved.
    written: Mutex<BTreeMap<String, String>>,
}

impl Folder {
    fn lock_file(folder: &Path, name: &str) -> Result<File, StoreError> {
        let path = folder.join(name);
        File::options().append(true).create(true).open(&path).map_err(cannot_write(&path))
    }

    fn claim(path: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Self, StoreError> {
        fs::create_dir_all(path).map_err(cannot_write(path))?;
        let claim = Self::lock_file(path, ".in-use")?;
        match lock(&claim) {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(StoreError::InUse(path.into())),
            Err(TryLockError::Error(cause)) => return Err(cannot_write(path)(cause)),
        }
        fs::create_dir_all(path.join(FINDINGS)).map_err(cannot_write(path))?;
        Ok(Self { path: path.into(), _claim: claim, written: Mutex::default() })
    }

    /// Takes a folder for one run. It must hold no results.
    pub fn create(path: &Path) -> Result<Self, StoreError> {
        let folder = Self::claim(path, File::try_lock)?;
        let has_files =
            |name| fs::read_dir(path.join(name)).is_ok_and(|mut entries| entries.next().is_some());
        if path.join(SUMMARY).exists() || has_files(FINDINGS) || has_files(PENDING) {
            return Err(StoreError::Occupied(path.into()));
        }
        write_file(&path.join(RUN_MARK), "")?;
        let outdated = path.join(FINDINGS_ONLY_MARK);
        if outdated.exists() {
            fs::remove_file(&outdated).map_err(cannot_write(&outdated))?;
        }
        Ok(folder)
    }

    /// Takes the first free folder of `parent/stem-001`, `parent/stem-002` and so on, for one run.
    pub fn create_numbered(parent: &Path, stem: &str) -> Result<Self, StoreError> {
        Self::create(&Self::make_numbered(parent, stem)?)
    }

    /// Makes the first free numbered folder, and leaves it empty.
    pub(crate) fn make_numbered(parent: &Path, stem: &str) -> Result<PathBuf, StoreError> {
        fs::create_dir_all(parent).map_err(cannot_write(parent))?;
        let mut number = 0;
        loop {
            number += 1;
            let path = parent.join(format!("{stem}-{number:03}"));
            match fs::create_dir(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => return created.map_err(cannot_write(&path)).map(|()| path),
            }
        }
    }

    /// Joins a folder to add findings to, which other processes may be doing too.
    #[doc(hidden)]
    pub fn join(path: &Path) -> Result<Self, StoreError> {
        let folder = Self::claim(path, File::try_lock_shared)?;
        if !path.join(SUMMARY).exists() && !is_of_a_run(path) {
            write_file(&path.join(FINDINGS_ONLY_MARK), "")?;
        }
        Ok(folder)
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn file_of(&self, subfolder: &str, signature: &str) -> PathBuf {
        self.path.join(subfolder).join(format!("{signature}.json"))
    }

    /// Adds a finding to a folder that others may share: to the saved one that it belongs with, or as a new
    /// one. Returns the file.
    #[doc(hidden)]
    pub fn record(&self, finding: &Finding) -> Result<PathBuf, StoreError> {
        let turn = Self::lock_file(&self.path, ".writing")?;
        turn.lock().map_err(cannot_write(&self.path))?;
        let saved = read_findings(&self.path.join(FINDINGS))?;
        // A summary says how its findings stand, and news must not slip into one that it calls known.
        let is_closed = self.path.join(SUMMARY).exists();
        let joined = |(path, mut other): (PathBuf, Finding)| {
            let count = |finding: &Finding| {
                Vec::from_iter(finding.sightings.iter().map(|sighting| sighting.effects.len()))
            };
            let before = count(&other);
            other.belongs_with(finding).then(|| other.absorb(finding))?;
            (!is_closed || count(&other).starts_with(&before)).then_some((path, other))
        };
        let (path, merged) = saved.into_iter().find_map(joined).unwrap_or_else(|| {
            let (path, signature) = self.free_name(FINDINGS, &finding.signature);
            let mut renamed = finding.clone();
            renamed.rename(signature);
            (path, renamed)
        });
        write_file(&path, &merged.file_text()).map(|()| path)
    }

    /// Makes these the findings of a run's own folder. Those of different devices with the same symptom share
    /// a file. Returns the signature that each is saved under.
    #[doc(hidden)]
    pub fn replace_findings(&self, findings: &[&Finding]) -> Result<Vec<String>, StoreError> {
        let (mut files, mut signatures) = (Vec::<Finding>::new(), Vec::new());
        for &finding in findings {
            let is_apart =
                |file: &Finding| file.sightings.iter().all(|own| own.device != finding.sightings[0].device);
            if let Some(file) = files.iter_mut().find(|file| is_apart(file) && file.belongs_with(finding)) {
                file.absorb(finding);
                signatures.push(file.signature.clone());
                continue;
            }
            let signature = unused_name(&file_name(&finding.signature), |name| {
                files.iter().any(|file| file.signature == name)
            });
            files.push(finding.clone());
            files.last_mut().into_iter().for_each(|file| file.rename(signature.clone()));
            signatures.push(signature);
        }
        let mut written = self.written.lock();
        for file in &files {
            let text = file.file_text();
            if written.get(&file.signature) != Some(&text) {
                write_file(&self.file_of(FINDINGS, &file.signature), &text)?;
                written.insert(file.signature.clone(), text);
            }
        }
        // These have become faces of other findings, which are saved by now.
        for (signature, _) in written.extract_if(.., |signature, _| !signatures.contains(signature)) {
            let path = self.file_of(FINDINGS, &signature);
            fs::remove_file(&path).map_err(cannot_write(&path))?;
        }
        Ok(signatures)
    }

    /// A file in a subfolder that is not taken, and the signature that names it.
    fn free_name(&self, subfolder: &str, signature: &str) -> (PathBuf, String) {
        let name = unused_name(&file_name(signature), |name| self.file_of(subfolder, name).exists());
        (self.file_of(subfolder, &name), name)
    }

    /// Saves a failure before it is minimized. Returns the file.
    #[doc(hidden)]
    pub fn save_pending(&self, finding: &Finding) -> Result<PathBuf, StoreError> {
        let turn = Self::lock_file(&self.path, ".writing")?;
        turn.lock()
            .and_then(|()| fs::create_dir_all(self.path.join(PENDING)))
            .map_err(cannot_write(&self.path))?;
        let (path, signature) = self.free_name(PENDING, &finding.signature);
        let replay = drawing_command("replay", format!("{PENDING}/{signature}.json"), finding.devices());
        write_file(&path, &Finding { signature, replay, ..finding.clone() }.file_text()).map(|()| path)
    }

    /// Removes a pending failure whose finding has been saved.
    #[doc(hidden)]
    pub fn clear_pending(&self, path: &Path) -> Result<(), StoreError> {
        fs::remove_file(path).map_err(cannot_write(path))
    }

    /// Brings a finished run's summary up to date with findings that were made since, and removes the pending
    /// failure that they came from, if any.
    #[doc(hidden)]
    pub fn amend(&self, findings: &[Finding], minimized: Option<&Path>) -> Result<(), StoreError> {
        let turn = Self::lock_file(&self.path, ".writing")?;
        turn.lock().map_err(cannot_write(&self.path))?;
        let cleared = minimized.map(read_json::<Finding>).transpose()?;
        minimized.into_iter().try_for_each(|file| self.clear_pending(file))?;
        let Run { summary: Some(mut summary), pending, .. } = Run::read(&self.path)? else { return Ok(()) };
        findings.iter().for_each(|finding| summary.add_finding(finding));
        if let Some(device) = cleared.as_ref().map(|cleared| &cleared.sightings[0].device) {
            summary
                .count_minimized(device, pending.iter().all(|(_, left)| left.sightings[0].device != *device));
        }
        self.save_summary(&summary)
    }

    /// Saves the summary, and the same as Markdown and as JUnit XML.
    #[doc(hidden)]
    pub fn save_summary(&self, summary: &Summary) -> Result<(), StoreError> {
        write_file(&self.path.join(SUMMARY), &json::to_pretty(summary))?;
        let merged = Merged::of_parts(vec![Run::with_summary(&self.path, Some(summary.clone()))?]);
        write_file(&self.path.join(MARKDOWN), &markdown(&merged))?;
        // Last, so that it turns green only once all else is saved.
        write_file(&self.path.join(JUNIT), &junit(&merged))
    }
}
