//! One file for each family of commands.

mod check;
mod completions;
mod copies;
mod definitions;
mod diff;
mod draw;
mod export;
mod follow;
mod history;
mod instances;
mod jobs;
mod progress;
mod run;
mod send;
mod serve;
mod show;
mod steps;
mod tasks;
mod test;
mod triggers;
mod unfinished;
mod upkeep;
mod verify;
mod webhook;
mod work;

use anyhow::Result;
use perdure_server::api::{Cancel, Disable, Enable, Fork, Move, Resume, Retry, Suspend, Undeploy, Withdraw};

use crate::args::{Cli, Command};
use crate::{Status, output};

pub async fn execute(cli: Cli) -> Result<Status> {
    let global = &cli.global;
    match cli.command {
        Command::Check { files } => return check::check(global, &files),
        Command::Run(arguments) => return run::run(global, &arguments).await,
        Command::Test(arguments) => return test::test(global, &arguments),
        Command::Eval { expression, variables } => {
            output::json(perdure::evaluate(&expression, &variables.read(global)?, &global.limits.engine)?);
        }
        Command::Schema => output::line(perdure::pipeline_schema().trim_end()),
        Command::Completions { shell } => completions::print(shell),
        Command::Deploy(arguments) => definitions::deploy(global, &arguments).await?,
        Command::Definitions => definitions::list(global).await?,
        Command::Undeploy { id } => definitions::switch(global, Undeploy { definition: id }).await?,
        Command::Enable { id } => definitions::switch(global, Enable { definition: id }).await?,
        Command::Disable { id } => definitions::switch(global, Disable { definition: id }).await?,
        Command::Start { id, start } => send::start(global, &id, &start).await?,
        Command::Publish(arguments) => send::publish(global, arguments).await?,
        Command::Signal { name, variables } => send::signal(global, name, variables.json(global)?).await?,
        Command::Work(arguments) => work::work(global, &arguments).await?,
        Command::Serve(arguments) => serve::serve(global, &arguments).await?,
        Command::List(filter) => instances::list(global, filter).await?,
        Command::Show { instance, at } => show::show(global, instance, at).await?,
        Command::History(arguments) => history::history(global, &arguments).await?,
        Command::Diff { instance, from, to } => diff::diff(global, instance, from, to).await?,
        Command::Job(action) => jobs::act(global, action).await?,
        Command::Task(action) => tasks::act(global, action).await?,
        Command::Withdraw { instance } => {
            instances::repair(global, "Withdrew", Withdraw { instance }).await?
        }
        Command::Cc(arguments) => copies::act(global, arguments).await?,
        Command::Trigger(action) => triggers::act(global, action).await?,
        Command::Webhook(action) => webhook::act(global, action).await?,
        Command::Retry { instance } => instances::repair(global, "Retried", Retry { instance }).await?,
        Command::Cancel { instance } => instances::repair(global, "Cancelled", Cancel { instance }).await?,
        Command::Suspend { instance } => instances::repair(global, "Suspended", Suspend { instance }).await?,
        Command::Resume { instance } => instances::repair(global, "Resumed", Resume { instance }).await?,
        Command::Set(arguments) => instances::set(global, arguments).await?,
        Command::Move { instance, from, to } => {
            let did = format!("Moved from {from} to {to} in");
            instances::repair(global, &did, Move { instance, from, to }).await?;
        }
        Command::Fork { instance, at } => instances::fork(global, Fork { instance, at }).await?,
        Command::Verify { head } => verify::verify(global, head).await?,
        Command::Export(arguments) => export::export(global, &arguments).await?,
        Command::Erase { instance, key } => upkeep::erase(global, instance, key).await?,
        Command::Prune { older_than } => upkeep::prune(global, older_than).await?,
        Command::Compact => upkeep::compact(global).await?,
        Command::Backup { file } => upkeep::backup(global, &file).await?,
        Command::Rebuild => upkeep::rebuild(global).await?,
        Command::Draw(arguments) => draw::draw(global, &arguments).await?,
    }
    Ok(Status::Done)
}
