//! Exports and backups, which are streamed. The caller says where they go, on their own machine.

use std::io::{self, BufReader, Write};
use std::path::Path;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use perdure::ExportFormat;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::documents::document;
use super::operation::{BYTES, route};
use super::{Answer, Context, Given, Head, Operation};
use crate::Problem;
use crate::extract::unblocked;
use crate::server::Download;

const CHUNK_BYTES: usize = 256 << 10;
const COPIED: &str = "perdure-copied";

/// Writes out the journal.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    /// Only this instance.
    pub instance: Option<u64>,
    /// `jsonl` by default.
    pub format: Option<Format>,
}

/// What an export is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// A line for each record, with the bytes from which the hash chain is checked.
    Jsonl,
    /// A row for each completed activity.
    Csv,
}

impl Export {
    /// For a caller in this process, who has no need of a stream.
    pub fn write(
        self,
        engine: &perdure::Engine,
        out: impl Write + Send + 'static,
    ) -> perdure::Query<perdure::query::Export> {
        let format =
            if self.format == Some(Format::Csv) { ExportFormat::Csv } else { ExportFormat::JsonLines };
        engine.export(out).format(format).given(self.instance, |query, id| query.instance(id))
    }
}

/// An export, as it is being written. If that fails midway, the response is broken off.
#[derive(Debug)]
pub struct Exporting(Response);

impl Answer for Exporting {
    const MEDIA_TYPES: &[&str] = &["application/x-ndjson", "text/csv"];

    fn respond(self) -> Response {
        self.0
    }
}

route!(Export: GET "/export" () for [Reader]);

impl Operation for Export {
    type Answer = Exporting;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let (pipe, mut chunks) = Pipe::new(context.server.download()?);
        let media_type = Exporting::MEDIA_TYPES[usize::from(self.format == Some(Format::Csv))];
        let (sender, export) = (pipe.sender.clone(), self.write(context.engine(), pipe));
        tokio::spawn(async move {
            if let Err(error) = export.await {
                let _ = sender.send(Err(error.into())).await;
            }
        });
        // The status is sent with the first bytes, so until then a failure can be a problem.
        let first = chunks.recv().await.transpose()?;
        let rest = stream::poll_fn(move |context| chunks.poll_recv(context));
        Ok(Exporting(document(media_type, Body::from_stream(stream::iter(first.map(Ok)).chain(rest)))))
    }
}

type Chunk = Result<Bytes, Problem>;

/// The way to a response's body. It is written to on a thread that may block.
struct Pipe {
    place: Download,
    sender: mpsc::Sender<Chunk>,
    runtime: Handle,
}

impl Pipe {
    fn new(place: Download) -> (Self, mpsc::Receiver<Chunk>) {
        let (sender, chunks) = mpsc::channel(4);
        (Self { place, sender, runtime: Handle::current() }, chunks)
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sending = self.sender.send(Ok(Bytes::copy_from_slice(bytes)));
        match self.runtime.block_on(self.place.unless_stalled(sending)) {
            Some(Ok(())) => Ok(bytes.len()),
            _ => Err(io::Error::other("its reader takes no more")),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives a copy of the store, as of one commit, while work goes on. It holds the store's secrets, and for a while needs
/// as much room again beside the store.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Backup {}

/// What a backup, a compaction or a rebuilding has written.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Copied {
    /// How many the new file has.
    pub records: u64,
    /// Of its journal.
    pub head: Head,
    /// The length of the file that was read.
    pub bytes_before: u64,
    /// The length of the new file.
    pub bytes: u64,
}

impl From<perdure::Copied> for Copied {
    fn from(perdure::Copied { records, head, bytes_before, bytes, .. }: perdure::Copied) -> Self {
        Self { records, head: Head(head), bytes_before, bytes }
    }
}

impl Copied {
    /// From the headers of a backup's response.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        serde_json::from_slice(headers.get(COPIED)?.as_bytes()).ok()
    }
}

/// A backup, as it is being sent. The header `Perdure-Copied` tells of it.
#[derive(Debug)]
pub struct Copying(Copied, Body);

impl Answer for Copying {
    const MEDIA_TYPES: &[&str] = &[BYTES];

    fn respond(self) -> Response {
        let Self(copied, body) = self;
        let mut response = document(BYTES, body);
        response.headers_mut().insert(header::CONTENT_LENGTH, copied.bytes.into());
        if let Some(value) =
            serde_json::to_string(&copied).ok().and_then(|json| HeaderValue::try_from(json).ok())
        {
            response.headers_mut().insert(COPIED, value);
        }
        response
    }
}

route!(Backup: GET "/backup" () for []);

impl Operation for Backup {
    type Answer = Copying;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let place = context.server.download()?;
        let no_room =
            |error| Problem::internal(format_args!("no backup can be written beside the store: {error}"));
        let engine = context.engine().clone();
        // A task of its own, so that the folder outlasts the copying even if the caller hangs up.
        let copying = tokio::spawn(async move {
            let beside = engine
                .path()
                .parent()
                .filter(|folder| *folder != Path::new(""))
                .unwrap_or(Path::new("."))
                .to_owned();
            let folder = unblocked(|| tempfile::Builder::new().prefix(".perdure-backup").tempdir_in(beside))
                .await?
                .map_err(no_room)?;
            let path = folder.path().join("backup.db");
            let copied = engine.backup(&path).await?;
            // Once it is open it needs no name, and so is never left behind.
            let file =
                unblocked(move || (std::fs::File::open(path), drop(folder)).0).await?.map_err(no_room)?;
            Ok::<_, Problem>((copied, file, place))
        });
        let (copied, file, place) = copying.await.map_err(Problem::internal)??;
        let (mut pipe, mut chunks) = Pipe::new(place);
        // If it ends early, the body falls short of its stated length, and so is broken off.
        tokio::task::spawn_blocking(move || {
            io::copy(&mut BufReader::with_capacity(CHUNK_BYTES, file), &mut pipe)
        });
        Ok(Copying(
            copied.into(),
            Body::from_stream(stream::poll_fn(move |context| chunks.poll_recv(context))),
        ))
    }
}
