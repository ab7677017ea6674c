//! The pictures, read back as XML.

mod formats;
mod layout;

use std::collections::BTreeMap;

use perdure_draw::{Marks, svg};
use perdure_model::ReadLimits;
use perdure_model::xml::{self, Document, Element, Namespace};

const LIMITS: ReadLimits = ReadLimits { file_bytes: 64 << 20, nesting: 128, name_bytes: 1024 };

fn bpmn(content: &str) -> String {
    format!(
        "<definitions xmlns='http://www.omg.org/spec/BPMN/20100524/MODEL' \
         xmlns:di='http://www.omg.org/spec/BPMN/20100524/DI'>{content}</definitions>"
    )
}

fn process(id: &str, body: &str) -> String {
    format!("<process id='{id}' isExecutable='true'>{body}</process>")
}

/// Left, top, right, bottom.
type Bounds = [f64; 4];

fn overlap(a: Bounds, b: Bounds) -> bool {
    a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]
}

fn holds(outer: Bounds, inner: Bounds) -> bool {
    outer[0] <= inner[0] && outer[1] <= inner[1] && inner[2] <= outer[2] && inner[3] <= outer[3]
}

fn points(list: &str) -> Vec<[f64; 2]> {
    let numbers: Vec<f64> =
        list.split([' ', 'M', 'L', 'Q']).filter_map(|number| number.parse().ok()).collect();
    numbers.as_chunks().0.to_vec()
}

struct Picture {
    svg: String,
    document: Document,
}

impl Picture {
    #[track_caller]
    fn of(source: &str) -> Picture {
        Picture::marked(source, None, &Marks::default())
    }

    #[track_caller]
    fn marked(source: &str, definition: Option<&str>, marks: &Marks) -> Picture {
        let svg = svg(source.as_bytes(), definition, LIMITS, marks).unwrap();
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
        let document = xml::parse(&svg, LIMITS).unwrap_or_else(|fault| panic!("{}", fault.message));
        Picture { svg, document }
    }

    /// The elements with that attribute, by its value.
    fn by(&self, attribute: &str) -> BTreeMap<&str, Element<'_>> {
        let mut found = BTreeMap::new();
        self.document.root().walk(|element| {
            found.extend(element.verbatim(Namespace::None, attribute).map(|value| (value, element)));
            true
        });
        found
    }

    fn nodes(&self) -> BTreeMap<&str, Bounds> {
        let bounds = |node: Element<'_>| {
            let outline = node.children().nth(1).unwrap();
            let number = |name| outline.attribute(name).unwrap().parse::<f64>().unwrap();
            match outline.name() {
                "rect" => {
                    [number("x"), number("y"), number("x") + number("width"), number("y") + number("height")]
                }
                "circle" => [("cx", -1.0), ("cy", -1.0), ("cx", 1.0), ("cy", 1.0)]
                    .map(|(centre, side)| number(centre) + side * number("r")),
                _ => {
                    let corners = points(outline.attribute("points").unwrap());
                    [corners[3][0], corners[0][1], corners[1][0], corners[2][1]]
                }
            }
        };
        self.by("data-node").into_iter().map(|(id, node)| (id, bounds(node))).collect()
    }

    fn flows(&self) -> BTreeMap<&str, Vec<[f64; 2]>> {
        let path = |flow: Element<'_>| points(flow.children().next().unwrap().attribute("d").unwrap());
        self.by("data-flow").into_iter().map(|(id, flow)| (id, path(flow))).collect()
    }

    fn label(&self, node: &str) -> Vec<&str> {
        let text = self.by("data-node")[node].children().find(|child| child.name() == "text").unwrap();
        text.children().filter_map(Element::text).collect()
    }
}
