//! The standard's own way to read data in a condition, `bpmn:getDataObject('approved')`, as FEEL.
//!
//! XPath's comparisons, `and`, `or` and `not` are FEEL's already. Only data, quotes and truth differ.

use super::file::File;

const ACCESSOR: &str = "getDataObject(";

/// None unless the text reads a data object.
pub(super) fn to_feel(file: &File<'_>, text: &str) -> Option<String> {
    let mut feel = String::new();
    let mut reads_data = false;
    let mut rest = text;
    while let Some(opening) = rest.find(['\'', '"']) {
        let (code, quote) = (&rest[..opening], &rest[opening..=opening]);
        let (string, after) = rest[opening + 1..].split_once(quote)?;
        if let Some(before) = code.trim_end().strip_suffix(ACCESSOR) {
            let before =
                before.strip_suffix(':').map_or(before, |text| text.trim_end_matches(char::is_alphanumeric));
            feel += &format!("{}`{}`", with_plain_truth(before), variable(file, string));
            rest = after.trim_start().strip_prefix(')')?;
            reads_data = true;
        } else {
            let string = string.replace('\\', "\\\\").replace('"', "\\\"");
            feel += &format!("{}\"{string}\"", with_plain_truth(code));
            rest = after;
        }
    }
    reads_data.then(|| feel + &with_plain_truth(rest))
}

fn with_plain_truth(code: &str) -> String {
    code.replace("true()", "true").replace("false()", "false")
}

/// The standard asks for the data object's name, and some modelers write its id.
fn variable<'a, 'd: 'a>(file: &File<'d>, reference: &'a str) -> &'a str {
    let object = file.find(reference).filter(|object| object.name().starts_with("dataObject"));
    object.and_then(|object| file.reread(object)?.attribute("name")).unwrap_or(reference)
}
