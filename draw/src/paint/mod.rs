//! Sheets and marks to SVG.

mod canvas;
mod glyphs;
mod labels;
mod lines;
mod shapes;
mod status;

use canvas::{Align, Canvas, Escaped, INK, PAPER};

use crate::Marks;
use crate::geometry::{Rect, at};
use crate::scene::{Figure, Fold, Shape, Sheet};
use crate::text;

const MARGIN: f64 = 20.0;
const SHEET_GAP: f64 = 32.0;
/// The least width at which captions and messages are wrapped.
const PROSE_WIDTH: f64 = 640.0;

/// The caption, the sheets, and the messages of the incidents, one below the other.
pub fn page(sheets: &[Sheet], title: &str, marks: &Marks) -> String {
    let painted: Vec<_> = sheets.iter().map(|sheet| paint(sheet, marks)).collect();
    let width = painted
        .iter()
        .filter_map(|canvas| canvas.extent)
        .map(|extent| extent.width)
        .fold(PROSE_WIDTH, f64::max);
    let (mut page, mut y) = (Canvas::default(), MARGIN);
    let prose = |page: &mut Canvas, y: &mut f64, words: &str, size, colour, attributes| {
        let mut block = text::wrap(&text::clean(words), size, width, 4);
        // Bold type is wider than it is measured.
        block.width *= 1.1;
        page.text(&block, at(MARGIN, *y), Align::Left, colour, attributes);
        *y += if block.lines.is_empty() { 0.0 } else { block.height().ceil() + size };
    };
    prose(
        &mut page,
        &mut y,
        marks.caption.as_deref().unwrap_or_default(),
        15.0,
        INK,
        r#"class="caption" font-weight="bold""#,
    );
    for (sheet, canvas) in sheets.iter().zip(painted) {
        let Some(extent) = canvas.extent else { continue };
        if sheets.len() > 1 {
            prose(&mut page, &mut y, &sheet.heading, 13.0, INK, r#"class="heading" font-weight="bold""#);
        }
        let by = at((MARGIN - extent.x).round(), (y - extent.y).round());
        page.write(format_args!("\n<g class=\"sheet\" transform=\"translate({by})\">{}</g>\n", canvas.svg));
        page.cover(extent.moved(by));
        y += extent.height.ceil() + SHEET_GAP;
    }
    for (node, message) in &marks.incidents {
        prose(
            &mut page,
            &mut y,
            &format!("{node}: {message}"),
            12.0,
            status::RED,
            r#"class="incident-message""#,
        );
    }
    let extent = page.extent.unwrap_or_default();
    let [width, height] = [extent.right(), extent.bottom()].map(|length| (length + MARGIN).ceil());
    let title = Escaped(marks.caption.as_deref().unwrap_or(title));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"diagram\" role=\"img\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"Arial, Helvetica, 'Liberation Sans', sans-serif\" \
         stroke-width=\"1.5\" stroke-linejoin=\"round\"><title>{title}</title>\
         <rect class=\"paper\" width=\"{width}\" height=\"{height}\" fill=\"{PAPER}\"/>{}</svg>\n",
        page.svg
    )
}

/// What holds other things lies under the lines, and all else over them.
fn depth(shape: &Shape) -> u8 {
    match &shape.figure {
        Figure::Pool { .. } => 0,
        Figure::Lane { .. } => 1,
        Figure::Activity(activity) if activity.fold == Fold::Expanded => 2,
        Figure::Group => 3,
        _ if shape.host.is_some() => 5,
        _ => 4,
    }
}

fn paint(sheet: &Sheet, marks: &Marks) -> Canvas {
    let mut canvas = Canvas::default();
    let mut shapes: Vec<_> = sheet.shapes.iter().zip(labels::used_sides(sheet)).collect();
    let area = |bounds: Rect| (bounds.width * bounds.height) as i64;
    shapes.sort_by_key(|(shape, _)| (depth(shape), if depth(shape) < 4 { -area(shape.bounds) } else { 0 }));
    let (under, over) = shapes.split_at(shapes.partition_point(|(shape, _)| depth(shape) < 4));
    under.iter().for_each(|&(shape, sides)| canvas.shape(shape, sides, marks));
    // Where lines share a stretch, the one that was taken shows.
    for is_taken in [false, true] {
        let lines = sheet
            .lines
            .iter()
            .filter(|line| is_taken == (line.stroke.is_flow() && marks.taken.contains(&line.id)));
        lines.for_each(|line| canvas.line(line, is_taken));
    }
    over.iter().for_each(|&(shape, sides)| canvas.shape(shape, sides, marks));
    canvas
}
