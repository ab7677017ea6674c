//! The folder of one format version. No switch rewrites its files, as one does a snapshot: users' stores are like them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use perdure_journal::FORMAT_VERSION;
use perdure_recovery::Reader;
use perdure_store::{Options, Store};
use tempfile::TempDir;

const STORE: &str = "store.db.gz";

pub struct Folder(PathBuf);

impl Folder {
    fn of(version: u32) -> Self {
        Self(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/format/{version}")))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=FORMAT_VERSION).map(Self::of)
    }

    pub fn newest() -> Self {
        Self::of(FORMAT_VERSION)
    }

    pub fn create(version: u32) -> Self {
        let folder = Self::of(version);
        assert!(!folder.0.exists(), "format {version} is frozen, and its folder is never written again");
        fs::create_dir(&folder.0).unwrap();
        folder
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.join(name), content).unwrap();
    }

    pub fn write_store(&self, file: &StoreFile) {
        let mut packed = GzEncoder::new(Vec::new(), Compression::best());
        packed.write_all(&fs::read(file.path()).unwrap()).unwrap();
        self.write(STORE, packed.finish().unwrap());
    }

    pub fn copy_of_store(&self) -> StoreFile {
        let (copy, packed) = (StoreFile::new(), fs::File::open(self.0.join(STORE)).unwrap());
        io::copy(&mut GzDecoder::new(packed), &mut fs::File::create(copy.path()).unwrap()).unwrap();
        copy
    }

    #[track_caller]
    pub fn assert_has(&self, name: &str, now: &str) {
        let path = self.0.join(name);
        let frozen = fs::read_to_string(&path).unwrap();
        let only_in = |one: &str, other: &str| {
            let lines = one.lines().filter(|line| !other.lines().any(|other| other == *line));
            lines.take(5).map(|line| format!("\n  {line:.300}")).collect::<String>()
        };
        assert!(
            frozen.lines().eq(now.lines()),
            "{} is frozen; see \"Changing it\" in docs/format.md\nonly there:{}\nonly in this release:{}",
            path.display(),
            only_in(&frozen, now),
            only_in(now, &frozen),
        );
    }
}

/// A store's place in a temporary folder.
pub struct StoreFile(TempDir);

impl StoreFile {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("perdure.db")
    }

    pub fn read<T>(&self, look: impl FnOnce(&Store, &mut Reader) -> T) -> T {
        let store = Store::open_read_only(&self.path(), Options::default()).unwrap();
        look(&store, &mut Reader::new(store.snapshot().unwrap()).unwrap())
    }

    /// Standard output and standard error of the binary, which exits with `status`.
    #[track_caller]
    pub fn perdure(&self, status: i32, arguments: &[&str]) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_perdure"));
        let ran = command.env_clear().arg("--store").arg(self.path()).args(arguments).assert().code(status);
        let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
        (text(&ran.get_output().stdout), text(&ran.get_output().stderr))
    }
}
