//! Points and rectangles. `y` grows downwards.

/// A file's coordinate beyond this is taken for a mistake.
const FARTHEST: f64 = 1e6;

pub fn usable(coordinate: f64) -> Option<f64> {
    (coordinate.abs() <= FARTHEST).then_some(coordinate)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

pub fn at(x: f64, y: f64) -> Point {
    Point { x, y }
}

impl Point {
    pub fn plus(self, other: Point) -> Point {
        at(self.x + other.x, self.y + other.y)
    }

    pub fn distance(self, other: Point) -> f64 {
        (self.x - other.x).hypot(self.y - other.y)
    }

    pub fn halfway(self, other: Point) -> Point {
        at(self.x.midpoint(other.x), self.y.midpoint(other.y))
    }

    /// The point at that distance in the direction of `other`, which must be elsewhere.
    pub fn towards(self, other: Point, distance: f64) -> Point {
        let share = distance / self.distance(other);
        at(self.x + (other.x - self.x) * share, self.y + (other.y - self.y) * share)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub fn around(centre: Point, width: f64, height: f64) -> Rect {
        Rect { x: centre.x - width / 2.0, y: centre.y - height / 2.0, width, height }
    }

    pub fn between(a: Point, b: Point) -> Rect {
        Rect { x: a.x.min(b.x), y: a.y.min(b.y), width: (a.x - b.x).abs(), height: (a.y - b.y).abs() }
    }

    pub fn right(self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(self) -> f64 {
        self.y + self.height
    }

    pub fn centre(self) -> Point {
        at(self.x + self.width / 2.0, self.y + self.height / 2.0)
    }

    pub fn moved(self, by: Point) -> Rect {
        Rect { x: self.x + by.x, y: self.y + by.y, ..self }
    }

    pub fn grown(self, margin: f64) -> Rect {
        Rect::around(
            self.centre(),
            (self.width + 2.0 * margin).max(0.0),
            (self.height + 2.0 * margin).max(0.0),
        )
    }

    pub fn union(self, other: Rect) -> Rect {
        let corner = at(self.right().max(other.right()), self.bottom().max(other.bottom()));
        Rect::between(at(self.x.min(other.x), self.y.min(other.y)), corner)
    }

    pub fn meets(self, other: Rect) -> bool {
        self.x <= other.right()
            && other.x <= self.right()
            && self.y <= other.bottom()
            && other.y <= self.bottom()
    }

    pub fn holds(self, point: Point) -> bool {
        self.meets(Rect::between(point, point))
    }
}

/// Drops the points that repeat the one before, or lie on a level or upright line between their neighbours.
pub fn straightened(points: impl IntoIterator<Item = Point>) -> Vec<Point> {
    let mut kept: Vec<Point> = Vec::new();
    for point in points {
        if let [.., a, b] = kept[..]
            && let span = Rect::between(a, point)
            && span.width.min(span.height) < 0.01
            && span.grown(0.01).holds(b)
        {
            kept.pop();
        }
        if kept.last().is_none_or(|last| last.distance(point) > 0.01) {
            kept.push(point);
        }
    }
    kept
}
