//! Results as Markdown.

pub fn start(title: &str, columns: &[String]) {
    println!(
        "\n{title}\n\n| {} |\n|---|{}",
        columns.join(" | "),
        "--:|".repeat(columns.len() - 1)
    );
}

pub fn columns(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

pub fn row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

pub fn time(millis: f64) -> String {
    match millis {
        ..100.0 => format!("{millis:.2} ms"),
        ..1000.0 => format!("{millis:.0} ms"),
        _ => format!("{:.2} s", millis / 1000.0),
    }
}

/// A figure, marked if it is above its target.
pub fn against(value: f64, target: f64, unit: &str) -> String {
    let digits = if value >= 20.0 {
        0
    } else {
        2 - usize::from(value >= 5.0)
    };
    format!(
        "{value:.digits$}{unit}{}",
        if value > target { " (missed)" } else { "" }
    )
}

/// A figure with its target beside it.
pub fn beside(value: f64, target: f64, unit: &str) -> [String; 2] {
    [against(value, target, unit), against(target, target, unit)]
}
