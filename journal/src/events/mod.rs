//! Events, one enum for each kind of stream.
//!
//! An event's first fields are **facts**: ids and outcomes that decide the stream's shape. Its `data` fields
//! hold what a person typed or a program passed, and all that is computed from that. They are stored apart,
//! under a salted hash, and read as defaults when they are absent. Kind numbers are never reused.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Malformed;

pub trait Event: Sized {
    fn kind(&self) -> u16;

    /// Returns whether any data differs from its default.
    fn encode(&self, facts: &mut Vec<u8>, data: &mut Vec<u8>) -> bool;

    fn decode(kind: u16, facts: &[u8], data: Option<&mut &[u8]>) -> Result<Self, Malformed>;

    fn describe(layout: &mut impl Layout);
}

/// Is told each kind of event, and after it its fields in their stored order. The tests hold that against the frozen format.
pub trait Layout {
    fn kind(&mut self, number: u16, name: &'static str);

    fn fact<T: DeserializeOwned>(&mut self, name: &'static str);

    fn datum<T: DeserializeOwned>(&mut self, name: &'static str);
}

macro_rules! events {
    ($(#[$doc:meta])* $name:ident {$(
        $(#[$variant_doc:meta])*
        $kind:literal $variant:ident { $($fact:ident: $fact_type:ty),* $(,)? }
        $(data { $($datum:ident: $datum_type:ty),* $(,)? })?,
    )*}) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum $name {$(
            $(#[$variant_doc])*
            $variant { $($fact: $fact_type,)* $($($datum: $datum_type,)*)? },
        )*}

        #[allow(unused_variables, unused_mut, clippy::ptr_arg)]
        impl $crate::Event for $name {
            fn kind(&self) -> u16 {
                match self { $(Self::$variant { .. } => $kind,)* }
            }

            fn encode(&self, facts: &mut Vec<u8>, data: &mut Vec<u8>) -> bool {
                let mut has_data = false;
                match self {$(
                    Self::$variant { $($fact,)* $($($datum,)*)? } => {
                        $($crate::codec::put(facts, $fact);)*
                        $($(
                            $crate::codec::put(data, $datum);
                            has_data |= *$datum != <$datum_type>::default();
                        )*)?
                    }
                )*}
                has_data
            }

            fn decode(kind: u16, mut facts: &[u8], mut data: Option<&mut &[u8]>) -> Result<Self, $crate::Malformed> {
                match kind {
                    $($kind => Ok(Self::$variant {
                        $($fact: $crate::codec::take(&mut facts)?,)*
                        $($($datum: data.as_deref_mut().map($crate::codec::take).transpose()?.unwrap_or_default(),)*)?
                    }),)*
                    _ => Err($crate::Malformed(format!(
                        "it holds an event of the kind {kind}, which only a newer release can have written"
                    ))),
                }
            }

            fn describe(layout: &mut impl $crate::Layout) {$(
                layout.kind($kind, stringify!($variant));
                $(layout.fact::<$fact_type>(stringify!($fact));)*
                $($(layout.datum::<$datum_type>(stringify!($datum));)*)?
            )*}
        }
    };
}

pub(crate) mod definition;
pub(crate) mod instance;
pub(crate) mod message;
pub(crate) mod receipt;
pub(crate) mod store;
pub(crate) mod task;

/// A deadline, in milliseconds of one of the two clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Due {
    Wall(i64),
    Elapsed(i64),
}

/// One firing of a timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occurrence {
    pub due: Due,
    /// How many follow it. None is endless.
    pub left: Option<u32>,
}

/// What a waiter or starter waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Awaits {
    Message,
    Signal,
    Timer(Occurrence),
    Condition,
}
