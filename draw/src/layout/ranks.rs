//! Puts each node in a column, so that only edges that close a cycle point back.

pub struct Ranking {
    pub ranks: Vec<usize>,
    /// When a depth-first walk meets each node: a first order with few crossings.
    pub visits: Vec<usize>,
    /// The length of the longest way on from each node.
    pub depths: Vec<usize>,
}

/// No edge may join a node to itself. The ends of an edge never share a rank.
pub fn rank(count: usize, edges: &[[usize; 2]]) -> Ranking {
    let (mut successors, mut is_source) = (vec![Vec::new(); count], vec![true; count]);
    for &[source, target] in edges {
        successors[source].push(target);
        is_source[target] = false;
    }
    let (mut visits, mut finishes, mut finished) = (vec![usize::MAX; count], vec![0; count], Vec::new());
    let mut visited = 0;
    for root in (0..count).filter(|&node| is_source[node]).chain(0..count) {
        let mut path = vec![(root, 0)];
        while let Some((node, tried)) = path.pop() {
            if tried == 0 {
                if visits[node] != usize::MAX {
                    continue;
                }
                (visits[node], visited) = (visited, visited + 1);
            }
            match successors[node].get(tried) {
                Some(&next) => path.extend([(node, tried + 1), (next, 0)]),
                None => {
                    finishes[node] = finished.len();
                    finished.push(node);
                }
            }
        }
    }
    // An edge to a node that is finished later closes a cycle. Without those, the rest is in order.
    let onward = |node: usize| {
        let finishes = &finishes;
        successors[node].iter().copied().filter(move |&next| finishes[next] < finishes[node])
    };
    let mut ranks = vec![0; count];
    for &node in finished.iter().rev() {
        onward(node).for_each(|next| ranks[next] = ranks[next].max(ranks[node] + 1));
    }
    for node in (0..count).filter(|&node| is_source[node]) {
        ranks[node] = onward(node).map(|next| ranks[next] - 1).min().unwrap_or(0);
    }
    let mut depths = vec![0; count];
    for &node in &finished {
        depths[node] = onward(node).map(|next| depths[next] + 1).max().unwrap_or(0);
    }
    Ranking { ranks, visits, depths }
}
