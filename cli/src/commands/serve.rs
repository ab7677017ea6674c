//! `serve`: the engine as a service.

use std::net::SocketAddr;

use anyhow::{Context, Result, anyhow, ensure};
use perdure::Engine;
use perdure_server::{Access, Server, Tokens};
use tokio::net::{TcpListener, TcpSocket};

use super::{check, definitions};
use crate::args::{Global, Serve};
use crate::json::object;
use crate::output::{self, NOTICE, paint};
use crate::stop::Stop;

/// After a restart all workers come back at once.
const BACKLOG: u32 = 4096;

pub async fn serve(global: &Global, arguments: &Serve) -> Result<()> {
    // All that can be refused comes before the store is made.
    let sources = check::read_all(global, &arguments.deploy.files)?;
    let address = resolve(&arguments.listen).await?;
    let access = access(arguments, address)?;
    let allows = |body| arguments.allow.iter().any(|allowed| allowed == body);
    let builder = arguments.handlers.builder(global).allow_shell(allows("shell")).allow_http(allows("http"));
    let listener = listen(address)
        .with_context(|| format!("cannot listen on {address}; --listen names another address"))?;
    let url = format!("http://{}", listener.local_addr()?);

    let act = async |engine: &Engine, stop: &Stop| {
        let deployed = definitions::deploy_all(&global.on(engine), &arguments.deploy, &sources).await?;
        let ids: Vec<_> = deployed.iter().map(|deployed| &deployed.id).collect();
        global.answer(
            object! { url: url, definitions: ids },
            format_args!("Serving {} at {url}", global.store.display()),
        );
        Ok(Server::with_limits(engine.clone(), access, global.limits.server)
            .serve(listener, stop.stopped())
            .await?)
    };
    global.write(builder, act).await
}

async fn resolve(text: &str) -> Result<SocketAddr> {
    let unknown = || format!("cannot listen on {text}: no address is known for that host");
    tokio::net::lookup_host(text)
        .await
        .with_context(unknown)?
        .min_by_key(SocketAddr::is_ipv6)
        .with_context(unknown)
}

fn access(arguments: &Serve, address: SocketAddr) -> Result<Access> {
    if let Some(file) = &arguments.tokens {
        return Ok(Access::Tokens(Tokens::open(file)?));
    }
    let warn = |text: String| output::aside(format_args!("{} {text}", paint(NOTICE, "warning:")));
    let bodies = arguments.allow.join(" and ");
    if arguments.insecure {
        ensure!(
            bodies.is_empty(),
            "with --insecure, --allow would let anyone on the network run {bodies} steps as this user; give --tokens FILE"
        );
        warn(format!("there are no tokens, so whoever reaches {address} can do everything"));
        return Ok(Access::Insecure);
    }
    Access::Loopback
        .check_address(address)
        .map_err(|cause| anyhow!("{cause}; give --tokens FILE, or --insecure"))?;
    if !bodies.is_empty() {
        warn(format!(
            "there are no tokens, so any user of this machine can deploy and run {bodies} steps as you"
        ));
    }
    Ok(Access::Loopback)
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
