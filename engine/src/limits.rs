//! The limits, as settings.

macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// Past a limit comes a quick refusal or the incident `limit`, never a lost instance.
        ///
        /// ```
        /// let mut limits = perdure::Limits::default();
        /// limits.variables_bytes = 64 << 10;
        /// let builder = perdure::Engine::builder().limits(limits);
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Limits {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                let perdure_graph::Limits { $($name,)* } = Default::default();
                Self { $($name,)* }
            }
        }

        impl Limits {
            /// The name of each field.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// Sets a field by its name, to `value` or the most that it holds. An unknown name is refused.
            pub fn set(&mut self, name: &str, value: u64) -> crate::Result<()> {
                match name {
                    $(stringify!($name) => self.$name = <$type>::try_from(value).unwrap_or(<$type>::MAX),)*
                    _ => return Err(crate::Error::new(crate::ErrorKind::Invalid, format_args!("there is no limit `{name}`"))),
                }
                Ok(())
            }

            pub(crate) fn of(inner: &perdure_graph::Limits) -> Self {
                Self { $($name: inner.$name,)* }
            }

            pub(crate) fn inner(&self) -> perdure_graph::Limits {
                perdure_graph::Limits { $($name: self.$name,)* }
            }
        }
    };
}

limits! {
    /// The size of a definition's file, with its entities expanded: 16 MiB.
    definition_bytes: usize,
    /// The size of one request's variables as JSON, and of any one computed value: 16 MiB.
    variables_bytes: usize,
    /// The depth of XML, values and expressions: 128.
    nesting: usize,
    /// The steps of one evaluation: 10,000,000.
    evaluation_steps: u64,
    /// The length of a name, key or id: 1,024 bytes.
    name_bytes: usize,
    /// The nodes that one token passes without waiting: 100,000.
    nodes_without_waiting: u32,
    /// The work, in nodes passed, that one instance's loops and recursions do without waiting: 300,000.
    repeated_work: u64,
    /// The live tokens in one instance: 1,000,000.
    live_tokens: u64,
    /// The depth of calls: 1,000.
    call_depth: u32,
    /// The messages that the store holds for want of a taker: 1,000,000.
    held_messages: u64,
}
