//! The options that choose which cases `run`, `sweep` and `diff` draw.

use super::{Failure, duration};
use crate::{
    case::json,
    format::Format,
    generate::{Aim, CaseFeature, Plan, Shard},
};
use std::{num::NonZero, time::Duration};

const DEFAULT_TIME: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(super) struct Cases {
    /// The seed that the cases follow from [default: a random one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Draw cases for this long, over all devices; what went wrong is then minimized
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub time: Option<Duration>,
    /// Try this many cases on each device, over all shards
    #[arg(long, value_name = "N")]
    pub cases: Option<NonZero<u64>>,
    /// Do part I of N, counted from 1; all parts need the same seed
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Draw only to these formats
    #[arg(long = "format", value_name = "NAME", value_delimiter = ',', value_parser = json::format_named)]
    pub formats: Vec<Format>,
    /// Draw only cases that use all of these: dual-source, logic-op, multisample, alpha-to-coverage, dynamic-state, several-targets, depth, overlap, large, or the name of a factor or an op
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    pub only: Vec<CaseFeature>,
    /// Use this many cores [default: all]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<u8>>,
}

impl Cases {
    pub fn cores(&self) -> usize {
        let all = || std::thread::available_parallelism().map_or(1, NonZero::get);
        self.jobs.map_or_else(all, |jobs| jobs.get().into())
    }

    pub fn aim(&self) -> Result<Aim, Failure> {
        Aim::new(&self.formats, &self.only).map_err(Failure::bad_input)
    }

    /// The plan of generated cases.
    pub fn plan(&self) -> Result<Plan, Failure> {
        if self.shard.is_some() && self.seed.is_none() {
            return Err(Failure::bad_input("--shard needs --seed, so that all parts are of one search"));
        }
        Ok(Plan {
            shard: self.shard.unwrap_or(Shard::WHOLE),
            cases: self.cases.map(NonZero::get),
            aim: self.aim()?,
            // 32 bits, so that every JSON reader keeps it exact and people can type it.
            ..Plan::run(self.seed.unwrap_or_else(|| fastrand::u32(..).into()))
        })
    }

    /// How long to draw a plan's cases. One that never ends gets a minute.
    pub fn time_for(&self, plan: &Plan) -> Option<Duration> {
        self.time.or(plan.positions().is_none().then_some(DEFAULT_TIME))
    }
}
