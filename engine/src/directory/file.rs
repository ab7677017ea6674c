//! The directory that is read from YAML.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read as _;
use std::path::Path;

use perdure_model::yaml::{self, Entry, Fault, Node, Read};

use crate::{Directory, Error, ErrorKind, JobError, Result, text};

const LIMITS: yaml::Limits = yaml::Limits { bytes: 64 << 20, depth: 16 };

/// A [`Directory`] from a YAML or JSON file, which is read once.
///
/// ```
/// let directory = perdure::FileDirectory::parse(
///     "users: {u1: {department: sales, roles: [auditor]}}\n\
///      departments: {sales: {leaders: [u2], main_leaders: [u3]}}",
/// )?;
/// let builder = perdure::Engine::builder().directory(directory);
/// # Ok::<(), perdure::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileDirectory {
    /// By user.
    department_of: HashMap<String, String>,
    departments: HashMap<String, Department>,
    /// By role, in the order of the file.
    holders: HashMap<String, Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Department {
    leaders: Vec<String>,
    main_leaders: Vec<String>,
}

impl FileDirectory {
    /// Reads a file of up to 64 MiB. An error names the file and the line.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        File::open(path)
            .and_then(|file| file.take(LIMITS.bytes as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| {
                Error::at(path, ErrorKind::Io, format_args!("the directory cannot be read: {error}"))
            })?;
        if bytes.len() > LIMITS.bytes {
            let message = format!("the directory is larger than the limit of {} MiB", LIMITS.bytes >> 20);
            return Err(Error::at(path, ErrorKind::Limit, message));
        }
        Self::read(&bytes).map_err(|Fault { line, message, .. }| {
            Error::new(ErrorKind::Invalid, format_args!("{}:{line}: {message}", path.display()))
        })
    }

    /// Reads what such a file would hold, in UTF-8 or UTF-16.
    pub fn parse(source: impl AsRef<[u8]>) -> Result<Self> {
        Self::read(source.as_ref()).map_err(|Fault { line, message, .. }| {
            Error::new(ErrorKind::Invalid, format_args!("line {line}: {message}"))
        })
    }

    fn read(bytes: &[u8]) -> Read<Self> {
        let text = text::decode(bytes)?;
        let mut documents = yaml::documents(&text, LIMITS);
        match (documents.next().transpose()?, documents.next().transpose()?) {
            (Some(only), None) => Self::of(&only),
            (_, Some(second)) => {
                Err(second.mistake("a second YAML document begins here; a directory is one"))
            }
            (None, None) => {
                let message =
                    "expected a directory, with `users` and `departments`, found an empty file".into();
                Err(Fault { line: 1, offset: 0, message })
            }
        }
    }

    pub(crate) fn of(root: &Node) -> Read<Self> {
        let [users, departments] = fields(root, "a directory", ["users", "departments"])?;

        let departments = entries(departments, "a map of departments by name")?;

        let mut directory = Self::default();
        for Entry { key: user, value, .. } in entries(users, "a map of users by id")? {
            let [department, roles] = fields(value, &format!("the user `{user}`"), ["department", "roles"])?;
            if let Some(department) = department {
                let name = department.text().map_err(|_| department.expected("one department's name"))?;

                directory.department_of.insert(user.to_string(), name.trim().to_owned());
            }
            for role in names(roles)? {
                directory.holders.entry(role).or_default().push(user.to_string());
            }
        }
        for Entry { key: name, value, .. } in departments {
            let [leaders, main_leaders] =
                fields(value, &format!("the department `{name}`"), ["leaders", "main_leaders"])?;
            let department = Department { leaders: names(leaders)?, main_leaders: names(main_leaders)? };
            directory.departments.insert(name.trim().to_owned(), department);
        }
        Ok(directory)
    }

    fn department(&self, user: &str) -> Option<&Department> {
        self.departments.get(self.department_of.get(user)?)
    }
}

impl Directory for FileDirectory {
    async fn leaders(&self, user: &str) -> Result<Vec<String>, JobError> {
        Ok(self.department(user).map(|department| department.leaders.clone()).unwrap_or_default())
    }

    async fn main_leaders(&self, user: &str) -> Result<Vec<String>, JobError> {
        Ok(self.department(user).map(|department| department.main_leaders.clone()).unwrap_or_default())
    }

    async fn holders(&self, role: &str) -> Result<Vec<String>, JobError> {
        Ok(self.holders.get(role).cloned().unwrap_or_default())
    }
}

/// The values of a map that may have only these two keys. What is left empty is unset.
fn fields<'a>(node: &'a Node, what: &str, keys: [&str; 2]) -> Read<[Option<&'a Node>; 2]> {
    let [first, second] = keys;
    let given = entries(Some(node), &format!("{what} as a map with `{first}` and `{second}`"))?;
    if let Some(Entry { key, line, offset, .. }) = given.iter().find(|entry| !keys.contains(&&*entry.key)) {
        let message = format!("unknown key `{key}` in {what}: expected `{first}` or `{second}`");
        return Err(Fault { line: *line, offset: *offset, message });
    }
    Ok(keys.map(|key| node.get(key).filter(|value| !value.is_null())))
}

fn entries<'a>(node: Option<&'a Node>, what: &str) -> Read<&'a [Entry]> {
    node.filter(|node| !node.is_null()).map_or(Ok(&[]), |node| node.map().map_err(|_| node.expected(what)))
}

/// A list of names, or one text with commas, as in a definition.
fn names(node: Option<&Node>) -> Read<Vec<String>> {
    let mut names = Vec::new();
    for item in node.map_or(&[][..], Node::one_or_more) {
        let text = item.text().map_err(|_| item.expected("a name"))?;
        names.extend(text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned));
    }
    Ok(names)
}
