//! Sorts the columns for few crossings: each vertex goes to the mean row of its neighbours, sweep after sweep.

use super::graph::{Graph, Port};

const SWEEPS: usize = 8;

pub fn sort(graph: &mut Graph) {
    let count = graph.columns.len();
    for column in 0..count {
        graph.columns[column].sort_by_key(|&vertex| graph.first_order[vertex]);
        graph.number_rows(column);
    }
    let mut best = (usize::MAX, Vec::new(), 0);
    for sweep in 0..SWEEPS {
        for column in 0..count {
            sort_by_side(graph, if sweep % 2 == 0 { column } else { count - 1 - column }, sweep % 2);
        }
        let crossings = (0..count).map(|column| crossings_after(graph, column)).sum();
        if crossings < best.0 {
            best = (crossings, graph.columns.clone(), sweep);
        }
        // Three sweeps in a row that gain nothing are enough.
        if crossings == 0 || sweep >= best.2 + 3 {
            break;
        }
    }
    graph.columns = best.1;
    (0..count).for_each(|column| graph.number_rows(column));
}

/// How far below its vertex's side a port lies, in rows.
fn lean(port: Port) -> f64 {
    match port {
        Port::Side => 0.0,
        Port::Return { below: false } => -0.3,
        Port::Boundary(number) => 0.45 - 0.3 / (number + 1) as f64,
        Port::Return { below: true } => 0.48,
    }
}

/// A vertex with no neighbour on that side keeps its row.
fn sort_by_side(graph: &mut Graph, column: usize, side: usize) {
    let row = |&segment: &usize| graph.rows(segment)[side] as f64 + lean(graph.segments[segment].ports[side]);
    let mean = |(place, &vertex): (usize, &usize)| {
        let segments = &graph.vertices[vertex].segments[side];
        (!segments.is_empty())
            .then(|| (place, (segments.iter().map(row).sum::<f64>() / segments.len() as f64, vertex)))
    };
    let (places, mut means): (Vec<_>, Vec<_>) =
        graph.columns[column].iter().enumerate().filter_map(mean).unzip();
    means.sort_by(|a, b| a.0.total_cmp(&b.0));
    places.into_iter().zip(means).for_each(|(place, (_, vertex))| graph.columns[column][place] = vertex);
    graph.number_rows(column);
}

/// Counts inversions with a Fenwick tree.
fn crossings_after(graph: &Graph, column: usize) -> usize {
    let place = |segment: usize| {
        (
            graph.rows(segment)[0],
            (lean(graph.segments[segment].ports[0]) * 1e3) as i64,
            graph.rows(segment)[1],
        )
    };
    let mut places: Vec<_> = graph.segments_after(column).map(place).collect();
    places.sort_unstable();
    let mut tree = vec![0; graph.columns.get(column + 1).map_or(0, Vec::len) + 1];
    let mut crossings = 0;
    for (earlier, (.., row)) in places.into_iter().enumerate() {
        crossings += earlier - prefix_cells(row + 1).map(|cell| tree[cell]).sum::<usize>();
        covering_cells(row + 1, tree.len()).for_each(|cell| tree[cell] += 1);
    }
    crossings
}

/// The cells of a Fenwick tree that together hold its first `count` entries.
pub fn prefix_cells(count: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(count), |&cell| Some(cell & cell.wrapping_sub(1))).take_while(|&cell| cell > 0)
}

/// The cells that hold an entry, which is counted from 1.
pub fn covering_cells(entry: usize, cells: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(entry), |&cell| Some(cell + (cell & cell.wrapping_neg())))
        .take_while(move |&cell| cell < cells)
}
