//! The mark that stands for a row.

/// Each series has a shape as well as a colour, for readers who cannot tell the colours apart.
pub fn marker(series: usize, [x, y]: [f64; 2], radius: f64, content: &str) -> String {
    let corners: &[[f64; 2]] = match series {
        1 => &[[0.0, -1.3], [1.2, 0.9], [-1.2, 0.9]],
        2 => &[[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]],
        3 => &[[0.0, -1.3], [1.2, 0.0], [0.0, 1.3], [-1.2, 0.0]],
        4 => &[[0.0, 1.3], [1.2, -0.9], [-1.2, -0.9]],
        5 => &[[-1.1, -1.1], [1.1, 1.1], [1.1, -1.1], [-1.1, 1.1]],
        _ => return format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}">{content}</circle>"#),
    };
    let corners: Vec<_> = corners.iter().map(|[a, b]| format!("{:.1},{:.1}", x + radius * a, y + radius * b)).collect();
    format!(r#"<polygon points="{}">{content}</polygon>"#, corners.join(" "))
}
