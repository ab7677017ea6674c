//! The stored format is frozen. Each version of it has a folder here, with a store that its first release wrote, and
//! with what that release found in it. docs/format.md says what a change needs.

mod contents;
mod coverage;
mod damage;
mod driver;
mod frozen;
mod layout;
mod models;
mod operator;
mod reading;
mod samples;
mod shapes;
mod writer;

use perdure_journal::FORMAT_VERSION;

use frozen::Folder;

#[test]
#[ignore = "it writes the folder of a new format version, once"]
fn freeze() {
    let folder = Folder::create(FORMAT_VERSION);
    folder.write("layout.txt", layout::text());
    folder.write_store(&writer::write());
    folder.write("contents.txt", contents::text(&folder.copy_of_store()));
    folder.write("endings.txt", operator::run_to_the_end(&folder.copy_of_store()));
}
