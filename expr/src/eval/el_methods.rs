//! The methods of Java's strings, lists, maps and numbers that `${…}` may call. Indexes count from 0.

use super::Evaluator;
use super::el::{is_empty, mismatch};
use crate::error::excerpt;
use crate::functions::{Pattern, slice_characters};
use crate::meter::Evaluated;
use crate::{EvalError, Number, Object, Value};

impl Evaluator<'_> {
    pub(super) fn call_method(&mut self, owner: &Value, name: &str, arguments: &[Value]) -> Evaluated {
        let result = match (owner, name, arguments) {
            (Value::Null, ..) => Some(Value::Null),
            (_, "equals", [other]) => Some(self.meter.equal(owner, other)?.into()),
            (_, "toString", []) => Some(self.meter.el_text(owner)?.into()),
            (Value::Text(_) | Value::List(_) | Value::Object(_), "isEmpty", []) => {
                Some(is_empty(owner).into())
            }
            (Value::Bool(_), "booleanValue", []) | (Value::Number(_), "doubleValue", []) => {
                Some(owner.clone())
            }
            (Value::Number(number), "intValue" | "longValue", []) => {
                Some(number.truncate().map(Number::from_i128).into())
            }
            (Value::Number(_) | Value::Text(_), "compareTo", [other]) => {
                let order =
                    self.meter.order(owner, other)?.ok_or_else(|| mismatch(owner.type_name(), other))?;
                Some((order as i64).into())
            }
            (Value::Text(text), ..) => self.text_method(text, name, arguments)?,
            (Value::List(items), ..) => self.list_method(items, name, arguments)?,
            (Value::Object(entries), ..) => self.map_method(entries, name, arguments)?,
            _ => None,
        };
        result.ok_or_else(|| {
            let (kind, name, count) = (owner.type_name(), excerpt(name), arguments.len());
            EvalError::fault(format!(
                "expected a known method of {kind}, found {name} with {count} argument(s)"
            ))
        })
    }

    fn text_method(&mut self, text: &str, name: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
        let texts: Vec<_> =
            arguments.iter().map(|argument| self.meter.el_text(argument)).collect::<Evaluated<_>>()?;
        let texts: Vec<&str> = texts.iter().map(|text| &**text).collect();
        self.meter.charge_bytes(text.len() + texts.iter().map(|text| text.len()).sum::<usize>())?;
        let index = |byte: Option<usize>| {
            byte.map_or((-1_i64).into(), |byte| Value::count(text[..byte].chars().count()))
        };
        Ok(Some(match (name, &texts[..]) {
            ("length", []) => Value::count(text.chars().count()),
            ("isBlank", []) => text.trim().is_empty().into(),
            ("trim" | "strip", []) => self.meter.text(text.trim())?,
            ("toUpperCase", []) => self.meter.text(&text.to_uppercase())?,
            ("toLowerCase", []) => self.meter.text(&text.to_lowercase())?,
            ("contains", [part]) => text.contains(part).into(),
            ("startsWith", [part]) => text.starts_with(part).into(),
            ("endsWith", [part]) => text.ends_with(part).into(),
            ("equalsIgnoreCase", [other]) => (text.to_lowercase() == other.to_lowercase()).into(),
            ("indexOf", [part]) => index(text.find(part)),
            ("lastIndexOf", [part]) => index(text.rfind(part)),
            ("concat", [other]) => self.meter.concatenate(text, other)?,
            ("replace", [old, new]) => {
                let count = text.matches(old).count();
                self.meter
                    .charge(count)
                    .and_then(|()| self.meter.charge_bytes(count.saturating_mul(new.len())))?;
                self.meter.text(&text.replace(old, new))?
            }
            ("substring", [_] | [_, _]) | ("charAt", [_]) => self.substring(text, name, arguments)?,
            ("matches", [pattern]) => {
                self.java_pattern(&format!(r"\A(?:{pattern})\z"))?.is_match(text, &mut self.meter)?.into()
            }
            ("replaceAll", [pattern, new]) => {
                let replaced = self.java_pattern(pattern)?.replace(text, new, &mut self.meter)?;
                replaced.ok_or_else(|| mismatch("a replacement whose groups exist", &arguments[1]))?.into()
            }
            ("split", [pattern]) => {
                let mut parts = self.java_pattern(pattern)?.split(text, &mut self.meter)?;
                while !text.is_empty() && parts.pop_if(|part| is_empty(part)).is_some() {}
                self.meter.list(parts)?
            }
            _ => return Ok(None),
        }))
    }

    fn java_pattern(&mut self, pattern: &str) -> Evaluated<std::rc::Rc<Pattern>> {
        self.patterns
            .get(pattern, "", &mut self.meter)?
            .ok_or_else(|| mismatch("a regular expression", &pattern.into()))
    }

    fn substring(&mut self, text: &str, method: &str, arguments: &[Value]) -> Evaluated {
        let length = text.chars().count();
        let one_character = usize::from(method == "charAt");
        let start = self.index_below(&arguments[0], length + 1 - one_character)?;
        let end = match arguments.get(1) {
            Some(end) => self.index_below(end, length + 1)?,
            None if one_character == 1 => start + 1,
            None => length,
        };
        let count = end.checked_sub(start);
        let count = count
            .ok_or_else(|| EvalError::fault(format!("expected an end of at least {start}, found {end}")))?;
        self.meter.text(slice_characters(text, start, count))
    }

    fn index_below(&mut self, index: &Value, bound: usize) -> Evaluated<usize> {
        let index = self.meter.el_number(index)?;
        let fitting = index.to_u64().filter(|&index| index < bound as u64).map(|index| index as usize);
        fitting.ok_or_else(|| {
            EvalError::fault(format!("expected an index from 0 and below {bound}, found {index}"))
        })
    }

    fn list_method(&mut self, items: &[Value], name: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
        Ok(Some(match (name, arguments) {
            ("size", []) => Value::count(items.len()),
            ("get", [index]) => items[self.index_below(index, items.len())?].clone(),
            ("contains", [item]) => self.meter.position(items, item)?.is_some().into(),
            ("indexOf", [item]) => self.meter.position(items, item)?.map_or((-1_i64).into(), Value::count),
            ("containsAll", [Value::List(wanted)]) => (self.meter.tally(items)?.len()
                == self.meter.tally(items.iter().chain(wanted.iter()))?.len())
            .into(),
            _ => return Ok(None),
        }))
    }

    fn map_method(&mut self, entries: &Object, name: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
        let key = arguments.first().and_then(Value::as_text);
        self.meter.charge_bytes(key.map_or(0, str::len))?;
        let entry = key.and_then(|key| entries.get(key));
        Ok(Some(match (name, arguments) {
            ("size", []) => Value::count(entries.len()),
            ("get", [_]) => entry.cloned().into(),
            ("getOrDefault", [_, default]) => entry.unwrap_or(default).clone(),
            ("containsKey", [_]) => entry.is_some().into(),
            ("containsValue", [wanted]) => {
                self.meter.charge(entries.len())?;
                self.meter.position(&Vec::from_iter(entries.values().cloned()), wanted)?.is_some().into()
            }
            ("keySet", []) => self.meter.list(entries.keys().cloned().map(Value::Text))?,
            ("values", []) => self.meter.list(entries.values().cloned())?,
            _ => return Ok(None),
        }))
    }
}
