//! One `sh`, in a folder of its own, into which a page's commands are typed.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::page::root;
use crate::sandbox::{Sandbox, assert_has};

/// The manual's servers have the default address. Here each gets a free port, which takes that one's place.
const PORT: &str = ":8080";
const ADDRESS: &str = "127.0.0.1:8080";
/// Follows a command's output, with its exit status.
const END: &str = "the command has ended with ";
/// Only so that a command which hangs is named.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Shell {
    pub folder: Sandbox,
    child: Child,
    lines: Receiver<String>,
    /// Of the last server that was started.
    address: Option<String>,
}

impl Shell {
    /// Its folder is like a clone's root, as far as the files in `examples/` go.
    pub fn open() -> Self {
        let folder = Sandbox::new();
        std::fs::create_dir(folder.path("examples")).unwrap();
        for entry in std::fs::read_dir(root().join("examples")).unwrap().map(Result::unwrap) {
            if entry.path().is_file() {
                std::fs::copy(entry.path(), folder.path("examples").join(entry.file_name())).unwrap();
            }
        }
        let binaries = Path::new(env!("CARGO_BIN_EXE_perdure")).parent().unwrap();
        let (output, sink) = std::io::pipe().unwrap();
        let child = Command::new("sh")
            .current_dir(folder.path(""))
            .env_clear()
            .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
            .envs([("HOME", folder.path("")), ("TMPDIR", folder.path(""))])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(sink.try_clone().unwrap())
            .stderr(sink)
            .spawn()
            .unwrap();
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { folder, child, lines, address: None }
    }

    /// Gives the exit status, and standard output and error together.
    pub fn run(&mut self, command: &str) -> (i32, String) {
        if let Some(arguments) = command.strip_prefix("perdure serve") {
            return self.serve(arguments.split(" #").next().unwrap().trim_end());
        }
        let command = match &self.address {
            Some(address) => command.replace(ADDRESS, address),
            None => command.into(),
        };
        assert!(!command.contains(PORT), "`{command}` would reach a server that the page has not started");
        self.send(&format!("{{ {command}\n}} </dev/null; printf '\\n{END}%s\\n' $?"));
        let (output, status) = self.read_until(END, &command);
        (status.parse().unwrap(), output)
    }

    /// Waits until it listens, as a reader would. One in the foreground is then stopped, for the page to go on.
    fn serve(&mut self, arguments: &str) -> (i32, String) {
        self.send(&format!("perdure serve --listen 127.0.0.1:0 {} &", arguments.trim_end_matches('&')));
        let (output, address) = self.read_until("http://", "perdure serve");
        let (mut stream, mut console) = (TcpStream::connect(&address).unwrap(), String::new());
        stream.write_all(b"GET / HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut console).unwrap();
        assert_has(&console, "<title>Perdure");
        self.address = Some(address);
        let status = if arguments.ends_with('&') { 0 } else { self.run("kill $!; wait $!").0 };
        (status, format!("{output}http://{ADDRESS}"))
    }

    fn send(&mut self, text: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{text}").unwrap();
    }

    /// Gives all that comes before `mark`, and the rest of its line.
    fn read_until(&mut self, mark: &str, command: &str) -> (String, String) {
        let mut output = String::new();
        loop {
            let line = self.lines.recv_timeout(PATIENCE);
            let line = line.unwrap_or_else(|cause| panic!("`{command}`: {cause}, after:\n{output}"));
            match line.split_once(mark) {
                Some((before, after)) => return (output + before, after.into()),
                None => output += &(line + "\n"),
            }
        }
    }
}

impl Drop for Shell {
    /// Its group has the servers that the page has left running.
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", &format!("kill -9 -{}", self.child.id())]).status();
        let _ = self.child.wait();
    }
}
