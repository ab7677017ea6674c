//! Connections, from accepting them to a clean stop.

mod socket;

use std::io;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::limits::HEAD_BYTES;
use crate::{Problem, Server, problem};
use socket::Socket;
pub(crate) use socket::hung_up;

/// For when there are no file descriptors left: some will be freed, and trying at once would only spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// Closing with bytes unread resets the connection, and a caller who is still sending would never see the refusal.
const LINGER: Duration = Duration::from_secs(2);

impl Server {
    /// Serves HTTP/1.1 until `stop` is ready. Then it accepts no more, [ends the long polls](Self::stop), and returns
    /// once the requests in flight are answered. The engine is the caller's to shut down.
    ///
    /// It refuses a listener whose address is [not allowed](crate::Access::check_address).
    pub async fn serve(&self, listener: TcpListener, stop: impl Future<Output = ()>) -> io::Result<()> {
        self.access().check_address(listener.local_addr()?)?;
        let (router, mut stop, mut connections) = (self.router(), pin!(stop), JoinSet::new());
        loop {
            tokio::select! {
                biased;
                () = &mut stop => break,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept() => match accepted {
                    Ok((stream, _)) => {
                        let _ = stream.set_nodelay(true);
                        let (server, router) = (self.clone(), router.clone());
                        let converse = |socket| converse(server, router, socket);
                        connections.spawn(Socket::watch(stream, self.limits().send_time, converse));
                    }
                    Err(error) => {
                        tracing::warn!(%error, "a connection could not be accepted");
                        sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
        drop(listener);
        self.stop();
        let _ = timeout(self.limits().stop_time, async { while connections.join_next().await.is_some() {} })
            .await;
        connections.shutdown().await;
        Ok(())
    }
}

async fn converse(server: Server, router: Router, socket: Socket) {
    let (router, has_asked) = (TowerToHyperService::new(router), AtomicBool::new(false));
    let service = service_fn(|request| {
        has_asked.store(true, Relaxed);
        router.call(request)
    });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(server.limits().header_time)
        .half_close(true)
        .max_buf_size(HEAD_BYTES)
        .serve_connection(TokioIo::new(socket), service);
    let outcome = tokio::select! {
        biased;
        outcome = &mut connection => outcome,
        () = server.stopping() => {
            // hyper would wait for the rest of a first request's headers, though not for a later one's.
            if !has_asked.load(Relaxed) {
                return;
            }
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            return drop(connection.await);
        }
    };
    // Taking it apart drops a request whose answer could not be sent, and so frees what that holds.
    let (mut stream, is_midway) = {
        let parts = connection.into_parts();
        (parts.io.into_inner(), !parts.read_buf.is_empty())
    };
    let close = async {
        if is_midway && outcome.is_err_and(|error| error.is_timeout()) {
            stream.write_all(too_slow(&server).as_bytes()).await?;
        }
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    tokio::select! {
        _ = timeout(LINGER, close) => {}
        () = server.stopping() => {}
    }
}

/// hyper would close the connection and say nothing.
fn too_slow(server: &Server) -> String {
    let detail = format!("the headers took more than {:.1} s", server.limits().header_time.as_secs_f32());
    let body = serde_json::to_string(&Problem::new(StatusCode::REQUEST_TIMEOUT, "too-slow", detail))
        .unwrap_or_default();
    let (media_type, length) = (problem::MEDIA_TYPE, body.len());
    format!(
        "HTTP/1.1 408 Request Timeout\r\ncontent-type: {media_type}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}"
    )
}
