//! Gives each vertex its height. Level segments join vertices into blocks, which move as one. No two level
//! segments cross, so the blocks have an order from top to bottom.

use std::cmp::Reverse;

use super::graph::{Graph, Role, Vertex};
use super::order::{covering_cells, prefix_cells};

const NODE_GAP: f64 = 30.0;
const LINE_GAP: f64 = 20.0;
/// Enough for a branch to leave a gateway by its top or bottom.
const BRANCH_DISTANCE: f64 = 44.0;
const ROUNDS: usize = 4;

#[derive(Clone, Default)]
struct Block {
    y: f64,
    /// The blocks next above, and next below, with the least distance to each.
    limits: [Vec<(usize, f64)>; 2],
    /// Those that its other segments and its corners lead to.
    neighbours: Vec<usize>,
}

pub fn assign(graph: &mut Graph) {
    // A block has the number of its leftmost vertex.
    let mut block_of: Vec<_> = (0..graph.vertices.len()).collect();
    for segment in (0..graph.columns.len() - 1).flat_map(|column| level_segments(graph, column)) {
        let [left, right] = graph.segments[segment].ends;
        block_of[right] = block_of[left];
    }
    let mut blocks = vec![Block::default(); block_of.len()];
    for &pair in graph.columns.iter().flat_map(|column| column.array_windows()) {
        let ([upper, lower], [a, b]) =
            (pair.map(|vertex| &graph.vertices[vertex]), pair.map(|vertex| block_of[vertex]));
        let gap = if matches!((upper.role, lower.role), (Role::Node(_), Role::Node(_))) {
            NODE_GAP
        } else {
            LINE_GAP
        };
        let origin =
            |vertex: &Vertex| vertex.segments[0].first().map(|&segment| graph.segments[segment].ends[0]);
        let are_branches = origin(upper).is_some() && origin(upper) == origin(lower);
        let distance = (upper.room.below + gap + lower.room.above).ceil().max(if are_branches {
            BRANCH_DISTANCE
        } else {
            0.0
        });
        blocks[a].limits[1].push((b, distance));
        blocks[b].limits[0].push((a, distance));
    }
    for [a, b] in
        graph.segments.iter().map(|segment| segment.ends.map(|end| block_of[end])).filter(|[a, b]| a != b)
    {
        blocks[a].neighbours.push(b);
        blocks[b].neighbours.push(a);
    }
    for (vertex, &block) in graph.vertices.iter().zip(&block_of) {
        if let Role::Corner(node) = vertex.role {
            blocks[block].neighbours.push(block_of[node]);
        }
    }
    let order = stack(&mut blocks);
    for _ in 0..ROUNDS {
        order.iter().rev().chain(&order).for_each(|&block| approach_neighbours(&mut blocks, block));
    }
    graph.vertices.iter_mut().zip(block_of).for_each(|(vertex, block)| vertex.y = blocks[block].y);
}

/// The heaviest set of segments after a column that neither cross nor share an end. Of equals, the highest.
fn level_segments(graph: &Graph, column: usize) -> Vec<usize> {
    let mut segments: Vec<_> = graph.segments_after(column).collect();
    segments.sort_by_key(|&segment| (graph.rows(segment)[0], Reverse(graph.rows(segment)[1])));
    // The worth of the best set that ends in some rows, and the place of its last segment.
    let mut tree = vec![(0, None); graph.columns[column + 1].len() + 1];
    let best = |tree: &[(i64, Option<usize>)], rows| {
        prefix_cells(rows).map(|cell| tree[cell]).max().unwrap_or_default()
    };
    let mut earlier = Vec::new();
    for (place, &segment) in segments.iter().enumerate() {
        let [left, right] = graph.rows(segment);
        let (worth, last) = best(&tree, right);
        let worth = worth + (i64::from(graph.segments[segment].weight) << 32) - (left + right) as i64;
        earlier.push(last);
        covering_cells(right + 1, tree.len())
            .for_each(|cell| tree[cell] = tree[cell].max((worth, Some(place))));
    }
    std::iter::successors(best(&tree, tree.len() - 1).1, |&place| earlier[place])
        .map(|place| segments[place])
        .collect()
}

/// Puts each block as high as it can be, and gives their order from the top.
fn stack(blocks: &mut [Block]) -> Vec<usize> {
    let mut waiting: Vec<_> = blocks.iter().map(|block| block.limits[0].len()).collect();
    let mut order: Vec<_> = (0..blocks.len()).filter(|&block| waiting[block] == 0).collect();
    let mut done = 0;
    while let Some(&block) = order.get(done) {
        blocks[block].y = ceiling(blocks, block).max(0.0);
        for &(lower, _) in &blocks[block].limits[1] {
            waiting[lower] -= 1;
            order.extend((waiting[lower] == 0).then_some(lower));
        }
        done += 1;
    }
    order
}

fn ceiling(blocks: &[Block], block: usize) -> f64 {
    blocks[block].limits[0]
        .iter()
        .map(|&(upper, distance)| blocks[upper].y + distance)
        .fold(f64::MIN, f64::max)
}

/// Moves a block as near to the median of its neighbours as the others allow.
fn approach_neighbours(blocks: &mut [Block], block: usize) {
    let mut heights: Vec<_> = blocks[block].neighbours.iter().map(|&neighbour| blocks[neighbour].y).collect();
    heights.sort_by(f64::total_cmp);
    let Some(&median) = heights.get(heights.len().saturating_sub(1) / 2) else { return };
    let floor = blocks[block].limits[1].iter().map(|&(lower, distance)| blocks[lower].y - distance);
    blocks[block].y = floor.fold(median, f64::min).max(ceiling(blocks, block));
}
