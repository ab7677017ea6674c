//! The fields and variants of every stored type, as serde sees them, and for each a specimen's bytes.
//!
//! A specimen is encoded here by the rules of docs/format.md alone. The product must read it, and write it back the same.

use std::collections::BTreeMap;

use perdure_graph::{Instance, JobStatus, NodeState, Phase, Role};
use perdure_journal::codec::{from_bytes, to_bytes};
use perdure_journal::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_reflection::{
    ContainerFormat, Format, FormatHolder, Named, Registry, Tracer, TracerConfig, VariantFormat,
};

type Fields = Vec<Named<Format>>;
/// Reads bytes as some type, and writes the value again.
type Rewrite = fn(&[u8]) -> Vec<u8>;
type RewriteEvent = fn(u16, &[u8], &[u8]) -> [Vec<u8>; 2];

pub struct EventShape {
    pub kind: u16,
    pub name: &'static str,
    facts: Fields,
    data: Fields,
    rewrite: RewriteEvent,
}

pub struct Shapes {
    pub events: Vec<EventShape>,
    types: Registry,
    rewrites: BTreeMap<String, Rewrite>,
}

struct Tracing {
    tracer: Tracer,
    events: Vec<EventShape>,
    rewrites: BTreeMap<String, Rewrite>,
}

impl Tracing {
    fn format<T: DeserializeOwned>(&mut self) -> Format {
        let (mut format, _) = self.tracer.trace_simple_type::<T>().unwrap();
        format.normalize().unwrap();
        format
    }

    fn add<T: Serialize + DeserializeOwned>(&mut self) {
        let Format::TypeName(name) = self.format::<T>() else { unreachable!("it has a name") };
        self.rewrites.insert(name, |bytes| to_bytes(&from_bytes::<T>(bytes).unwrap()));
    }

    fn add_events<E: Event>(&mut self) {
        E::describe(&mut Events(self, |kind, facts, mut data| {
            let [mut new_facts, mut new_data] = Default::default();
            E::decode(kind, facts, Some(&mut data)).unwrap().encode(&mut new_facts, &mut new_data);
            [new_facts, new_data]
        }));
    }
}

struct Events<'a>(&'a mut Tracing, RewriteEvent);

impl Layout for Events<'_> {
    fn kind(&mut self, kind: u16, name: &'static str) {
        self.0.events.push(EventShape { kind, name, facts: Vec::new(), data: Vec::new(), rewrite: self.1 });
    }

    fn fact<T: DeserializeOwned>(&mut self, name: &'static str) {
        let field = Named { name: name.into(), value: self.0.format::<T>() };
        self.0.events.last_mut().unwrap().facts.push(field);
    }

    fn datum<T: DeserializeOwned>(&mut self, name: &'static str) {
        let field = Named { name: name.into(), value: self.0.format::<T>() };
        self.0.events.last_mut().unwrap().data.push(field);
    }
}

impl Shapes {
    pub fn trace() -> Self {
        let tracer = Tracer::new(TracerConfig::default());
        let mut tracing = Tracing { tracer, events: Vec::new(), rewrites: BTreeMap::new() };
        macro_rules! add {
            ($($type:ty),*) => {$(tracing.add::<$type>();)*};
        }
        // Each enum, or the tracer names the one whose variants it has not all seen.
        add!(Due, Awaits, Cause, IncidentKind, InstanceState, StepStatus, TaskAction, Standing, Stream);
        add!(DeliveryOutcome, Outcome, RefusalKind, Answer, Role, Phase, JobStatus, NodeState);
        // A header's parts, the tip's row, and a snapshot.
        add!(Time, Actor, Tip, Instance);
        tracing.add_events::<InstanceEvent>();
        tracing.add_events::<DefinitionEvent>();
        tracing.add_events::<MessageEvent>();
        tracing.add_events::<ReceiptEvent>();
        tracing.add_events::<StoreEvent>();
        let Tracing { tracer, mut events, rewrites } = tracing;
        events.sort_by_key(|event| event.kind);
        Self { events, types: tracer.registry().unwrap(), rewrites }
    }

    pub fn variants(&self, name: &str) -> impl Iterator<Item = &str> {
        let ContainerFormat::Enum(variants) = &self.types[name] else { panic!("{name} is no enum") };
        variants.values().map(|variant| &*variant.name)
    }

    pub fn event_lines(&self) -> impl Iterator<Item = String> {
        self.events.iter().map(|event| {
            let mut specimen = Specimen::new(&self.types);
            let bytes = [&event.facts, &event.data].map(|fields| specimen.of(fields));
            assert_eq!((event.rewrite)(event.kind, &bytes[0], &bytes[1]), bytes, "{}", event.name);
            let (facts, data, [of_facts, of_data]) =
                (listed(&event.facts), listed(&event.data), bytes.map(hex::encode));
            format!("{} {} {{{facts}}} data {{{data}}} = [{of_facts}] [{of_data}]", event.kind, event.name)
        })
    }

    pub fn type_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (name, container) in &self.types {
            let mut line = |title: String, index: Option<u32>, fields: Fields| {
                let mut specimen = Specimen::new(&self.types);
                index.into_iter().for_each(|index| specimen.number(index.into()));
                let bytes = specimen.of(&fields);
                // The other types are parts of these, or of events.
                let pinned = self.rewrites.get(name).map(|rewrite| {
                    assert_eq!(rewrite(&bytes), bytes, "{title}");
                    format!(" = [{}]", hex::encode(&bytes))
                });
                lines.push(format!("{title} {{{}}}{}", listed(&fields), pinned.unwrap_or_default()));
            };
            match container {
                ContainerFormat::Enum(variants) => variants.iter().for_each(|(index, variant)| {
                    line(
                        format!("{name} {index} {}", variant.name),
                        Some(*index),
                        fields_of_variant(&variant.value),
                    )
                }),
                other => line(name.clone(), None, fields_of(other)),
            }
        }
        lines
    }
}

fn unnamed(formats: &[Format]) -> Fields {
    (0..)
        .zip(formats)
        .map(|(at, format): (u32, _)| Named { name: at.to_string(), value: format.clone() })
        .collect()
}

fn fields_of(container: &ContainerFormat) -> Fields {
    match container {
        ContainerFormat::Struct(fields) => fields.clone(),
        ContainerFormat::NewTypeStruct(only) => unnamed(std::slice::from_ref(only)),
        other => panic!("docs/format.md has no rule for {other:?}"),
    }
}

fn fields_of_variant(variant: &VariantFormat) -> Fields {
    match variant {
        VariantFormat::Struct(fields) => fields.clone(),
        VariantFormat::Tuple(formats) => unnamed(formats),
        VariantFormat::NewType(only) => unnamed(std::slice::from_ref(only)),
        _ => Vec::new(),
    }
}

fn listed(fields: &Fields) -> String {
    fields
        .iter()
        .map(|field| format!("{}: {}", field.name, spelled(&field.value)))
        .collect::<Vec<_>>()
        .join(", ")
}

fn spelled(format: &Format) -> String {
    match format {
        Format::TypeName(name) => name.clone(),
        Format::Str => "text".into(),
        Format::Option(inner) => format!("{}?", spelled(inner)),
        Format::Seq(item) => format!("[{}]", spelled(item)),
        Format::Map { key, value } => format!("[({}, {})]", spelled(key), spelled(value)),
        Format::Tuple(parts) => format!("({})", parts.iter().map(spelled).collect::<Vec<_>>().join(", ")),
        Format::TupleArray { content, size } => format!("{size} × {}", spelled(content)),
        simple => format!("{simple:?}").to_lowercase(),
    }
}

/// Every option is set and every list has one item, and numbers take turns at each width.
struct Specimen<'a> {
    types: &'a Registry,
    bytes: Vec<u8>,
    count: u64,
    within: Vec<&'a str>,
}

impl<'a> Specimen<'a> {
    fn new(types: &'a Registry) -> Self {
        Self { types, bytes: Vec::new(), count: 0, within: Vec::new() }
    }

    fn of(&mut self, fields: &Fields) -> Vec<u8> {
        fields.iter().for_each(|field| self.put(&field.value));
        std::mem::take(&mut self.bytes)
    }

    fn number(&mut self, number: u64) {
        let (mark, width) = match number {
            ..251 => return self.bytes.push(number as u8),
            251..0x1_0000 => (251, 2),
            0x1_0000..0x1_0000_0000 => (252, 4),
            _ => (253, 8),
        };
        self.bytes.push(mark);
        self.bytes.extend(&number.to_le_bytes()[..width]);
    }

    fn put(&mut self, format: &Format) {
        self.count += 1;
        let count = self.count % 200;
        // A type that holds itself does so once.
        let is_deep =
            self.within.last().is_some_and(|last| self.within.iter().filter(|it| *it == last).count() > 1);
        match format {
            Format::Unit => {}
            Format::Bool => self.bytes.push((count % 2) as u8),
            Format::U8 => self.bytes.push(255 - count as u8),
            Format::U32 => self.number(count << (count % 3 * 8)),
            Format::U64 | Format::I64 => self.number(((count + 1) << (count % 4 * 11)) - count / 4 % 2),
            Format::Str => self.bytes.extend([3, 0xc3, 0xa9, b'a' + (count % 26) as u8]),
            Format::Option(_) | Format::Seq(_) | Format::Map { .. } if is_deep => self.bytes.push(0),
            Format::Option(inner) | Format::Seq(inner) => {
                self.bytes.push(1);
                self.put(inner);
            }
            Format::Map { key, value } => {
                self.bytes.push(1);
                [key, value].into_iter().for_each(|part| self.put(part));
            }
            Format::Tuple(parts) => parts.iter().for_each(|part| self.put(part)),
            Format::TupleArray { content, size } => (0..*size).for_each(|_| self.put(content)),
            Format::TypeName(name) => {
                let (name, container) = self.types.get_key_value(name).unwrap();
                let fields = match container {
                    ContainerFormat::Enum(variants) => {
                        self.number(0);
                        fields_of_variant(&variants[&0].value)
                    }
                    other => fields_of(other),
                };
                self.within.push(name);
                fields.iter().for_each(|field| self.put(&field.value));
                self.within.pop();
            }
            other => panic!("docs/format.md has no rule for {other:?}"),
        }
    }
}
