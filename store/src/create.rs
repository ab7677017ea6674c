//! Making a new store.

use std::io;
use std::path::Path;

use perdure_journal::FORMAT_VERSION;

use crate::block::checksum;
use crate::disk::{Disk, Unnamed, folder_of};
use crate::file::SharedFile;
use crate::open::builder;
use crate::{Error, INDEX, JOURNAL, LONG_VALUES, META, Options, begin_durable};

/// A crash while redb makes a file can leave one that never opens, so it gets its name only once it is whole.
pub(crate) fn create_if_missing(disk: &Disk, path: &Path, options: Options) -> Result<(), Error> {
    let is_blank = match disk.status(path) {
        // As `mktemp` and `touch` leave it. Replacing it loses nothing.
        Ok(found) if found.is_file && found.length == 0 => true,
        Err(error) if error.kind() == io::ErrorKind::NotFound => false,
        _ => return Ok(()),
    };
    let folder = folder_of(path);
    let fresh = Unnamed::create(disk, folder, ".perdure-new-".as_ref()).map_err(|error| {
        Error::Io(format!("no store can be made in {}: {}", folder.display(), error.kind()))
    })?;
    initialise(&fresh, options)?;

    // Of two processes that make the store at once, one wins and the other opens the winner's file.
    let named = if is_blank {
        disk.rename_over_blank(&fresh.path, path)
    } else {
        disk.rename_to_new(&fresh.path, path)
    };
    match named {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}

pub(crate) fn initialise(Unnamed { disk, path }: &Unnamed, options: Options) -> Result<(), Error> {
    let database = builder(options).create_with_backend(SharedFile::plain(disk.open(path, true)?.0))?;
    let transaction = begin_durable(&database)?;
    transaction.open_table(JOURNAL)?;
    transaction.open_table(INDEX)?;
    transaction.open_table(LONG_VALUES)?;
    let mut meta = transaction.open_table(META)?;
    meta.insert("format", &FORMAT_VERSION.to_be_bytes()[..])?;
    let (id, secret) = (disk.uuid().into_bytes(), [disk.uuid().into_bytes(), disk.uuid().into_bytes()]);
    meta.insert("id", &id[..])?;
    meta.insert("secret", secret.as_flattened())?;
    meta.insert("check", &checksum(&id, secret.as_flattened())[..])?;
    drop(meta);
    transaction.commit()?;
    Ok(database.close()?)
}
