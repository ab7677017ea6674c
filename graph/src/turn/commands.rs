//! Where each command is carried out.

use perdure_journal::{Answer, InstanceState, StoreEvent};

use crate::definition::Entrance;
use crate::nodes::human::{self, copies};
use crate::nodes::job;
use crate::pipeline::failure;
use crate::{Command, Error, Turn, restore};

impl Turn<'_> {
    pub(super) fn dispatch(&mut self, command: Command) -> Result<Answer, Error> {
        match command {
            Command::Deploy { source, file_name, definitions, options } => {
                return self.deploy(&source, file_name, definitions, options);
            }
            Command::Start { definition, key, at, variables } => {
                return self.start(&definition, None, key, Entrance::explicit(&at), variables);
            }
            Command::StartAsTrigger { definition, key, at, variables } => {
                let entrance = Entrance { at: at.as_deref(), may_be_any_trigger: true };
                return self.start(&definition, None, key, entrance, variables);
            }
            Command::StartVersion { version, definition, key, at, variables } => {
                return self.start(&definition, Some(version), key, Entrance::explicit(&at), variables);
            }
            Command::DeployTogether(files) => return self.deploy_together(files),
            Command::Publish(message) => return self.publish(message),
            Command::Webhook(command) => return self.webhook(*command),
            Command::Signal { name, variables } => {
                return Ok(Answer::Signalled(self.signal(&name, &variables)?));
            }
            Command::Lease { job_type, lease_ms, most, .. } => {
                return job::lease(self, &job_type, lease_ms, most);
            }
            Command::ExtendLease { job, worker, lease_ms } => {
                return job::extend(self, job, worker, lease_ms);
            }
            Command::Release { job, lease } => return job::release(self, job, lease),
            Command::Report { job, worker, result } => return job::report(self, job, worker, result),
            Command::SetAttempts { job, worker, left } => return job::set_attempts(self, job, worker, left),
            Command::Act(act) => return human::act(self, act),
            Command::Assign { task, to, may_replace, comment, as_operator } => {
                return human::assign_to(self, task, to, may_replace, comment, as_operator);
            }
            Command::Fork { instance, at } => return self.fork(instance, at),
            Command::Erase(instance) => return self.erase_instance(instance),
            Command::EraseKey(key) => return self.erase_key(&key),
            Command::Prune { older_than_ms, up_to, is_automatic } => {
                return Ok(self.prune(older_than_ms, up_to, is_automatic)?);
            }
            Command::CountDowntime { excess_ms } => {
                self.emit_store(StoreEvent::LongDowntime { excess_ms })?
            }
            Command::Restore(backup) => self.restore(backup)?,
            Command::InterruptRestored(place) => {
                restore::interrupt_open_job(&mut self.run(place.instance)?, place.token)
            }
            Command::Withdraw(instance) => human::withdraw(&mut self.unfinished(instance)?)?,
            Command::Copy { instance, to } => copies::send_by_hand(&mut self.existing(instance)?, to)?,
            Command::ReadCopy(instance) => copies::mark_read(&mut self.existing(instance)?)?,
            Command::Move { instance, from, to } => self.unfinished(instance)?.move_token(&from, &to)?,
            Command::CompareHooks { may_bypass } => self.compare_hooks(may_bypass)?,
            Command::Undeploy(name) => self.undeploy(&name)?,
            Command::Disable(name) => self.set_enabled(&name, false)?,
            Command::Enable(name) => self.set_enabled(&name, true)?,
            Command::SetVariables { instance, variables } => {
                self.unfinished(instance)?.set_variables(variables)
            }
            Command::SwitchTrigger { definition, trigger, enabled } => {
                self.switch_trigger(&definition, trigger, enabled)?
            }
            Command::Retry(instance)
                if self.existing(instance)?.instance().state == InstanceState::Failed =>
            {
                failure::reopen(&mut self.run(instance)?)?
            }
            Command::Retry(instance) => self.unfinished(instance)?.retry()?,
            Command::Resolve { instance, incident } => self.existing(instance)?.resolve(incident)?,
            Command::SetVariablesAt { instance, token, is_local, variables } => {
                self.existing(instance)?.set_variables_at(token, is_local, variables)?
            }
            Command::Cancel(instance) => self.unfinished(instance)?.cancel_instance()?,
            Command::Suspend(instance) => self.unfinished(instance)?.suspend()?,
            Command::Resume(instance) => self.unfinished(instance)?.resume()?,
            Command::HandOut(place) => job::hand_to_handler(self, place, false)?,
            Command::HandOutStep(place) => job::hand_to_handler(self, place, true)?,
            Command::Interrupt { instance, token, cause } => {
                job::abandon(&mut self.unfinished(instance)?, token, cause)
            }
            Command::Fire { stream, alarm, missed } => self.fire_alarm(stream, alarm, missed)?,
            Command::Continue(instance) => self.unfinished(instance)?.wake(),
            Command::CorrectClock { from_wall_ms } => self.correct_clock(from_wall_ms)?,
            Command::Halt { instance, cause } => self.unfinished(instance)?.halt(cause),
        }
        Ok(Answer::Done)
    }
}
