//! Stored records. An input is a number of two bytes and a body, which are read in two ways: as a position
//! and a whole record and, since no changed record passes its hash, as a kind and an event.
#![no_main]

use std::fmt::Debug;

use perdure_journal::{
    DefinitionEvent, Event, InstanceEvent, MessageEvent, ReceiptEvent, Record, StoreEvent,
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((number, body)) = input.split_first_chunk() else { return };
    let number = u16::from_le_bytes(*number);
    let record = Record::read(number.into(), body).ok();
    check::<DefinitionEvent>(record.as_ref(), number, body);
    check::<InstanceEvent>(record.as_ref(), number, body);
    check::<MessageEvent>(record.as_ref(), number, body);
    check::<ReceiptEvent>(record.as_ref(), number, body);
    check::<StoreEvent>(record.as_ref(), number, body);
});

fn check<E: Event + PartialEq + Debug>(record: Option<&Record>, kind: u16, body: &[u8]) {
    if let Some(record) = record {
        drop(record.reason());
        record.events::<E>().iter().flatten().for_each(check_written);
    }
    // The first byte is the length of the data, which comes before the facts.
    let Some((length, rest)) = body.split_first() else { return };
    let Some((mut data, facts)) = rest.split_at_checked((*length).into()) else { return };
    let erased = E::decode(kind, facts, None);
    if let Ok(event) = E::decode(kind, facts, Some(&mut data)) {
        assert_eq!(event.kind(), kind);
        check_written(&event);
        check_written(&erased.expect("facts are read without their data"));
    }
}

/// An event reads back as it was, and without its data too if it says that it has none.
fn check_written<E: Event + PartialEq + Debug>(event: &E) {
    let (mut facts, mut data) = (Vec::new(), Vec::new());
    let has_data = event.encode(&mut facts, &mut data);
    let mut unread = &data[..];
    assert_eq!(E::decode(event.kind(), &facts, Some(&mut unread)).as_ref(), Ok(event));
    assert_eq!(unread, []);
    assert_eq!(E::decode(event.kind(), &facts, None).as_ref() != Ok(event), has_data);
}
