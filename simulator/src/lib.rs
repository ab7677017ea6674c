pub mod rules;
pub mod workload;
