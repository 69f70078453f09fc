use super::prelude::*;
use crate::model::dates::Toward;
use crate::tracker::history::digest::{self, Digest, Entry, Section};
use crate::tracker::query::criteria::read_boundary;

pub const EXAMPLE: &str = "digest\ndigest --since 1w --markdown";

/// Give the stand-up: what closed, landed and is new, what is stuck, and what is next
#[derive(clap::Args)]
pub struct Args {
    /// Since then: 2027-01-15, 2h, yesterday
    #[arg(long, default_value = "1d", value_name = "DATE")]
    since: String,
    /// Write Markdown, for a chat or a pull request
    #[arg(long)]
    markdown: bool,
    /// The most beads in each part, or 0 for all
    #[arg(short = 'n', long = "most", default_value_t = 20, value_name = "N")]
    most: usize,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let since = read_boundary(&tracker, &args.since, Toward::Past)?.start;
    let digest = tracker.read(|view| digest::digest(view, since, flags::limit(args.most)))?;
    let write = if args.markdown { markdown } else { text };
    Ok(Report::new(digest, |digest| json!(digest), write))
}

fn title(digest: &Digest) -> String {
    format!("Since {}", digest.since.local().format("%Y-%m-%d %H:%M"))
}

fn sections(digest: &Digest) -> impl Iterator<Item = (String, &Section)> {
    let all = [
        ("Closed", &digest.closed),
        ("Landed", &digest.landed),
        ("New", &digest.new),
        ("Stuck", &digest.stuck),
        ("Next", &digest.next),
    ];
    all.into_iter()
        .map(|(name, section)| match section.issues.len() {
            shown if shown < section.total => {
                (format!("{name} ({shown} of {})", section.total), section)
            }
            _ => (format!("{name} ({})", section.total), section),
        })
}

fn text(digest: &Digest, page: &mut page::Page) {
    page.line(title(digest));
    for (heading, section) in sections(digest) {
        page.heading(&heading);
        let row = |Entry {
                       id,
                       title,
                       by,
                       detail,
                   }: &Entry| {
            let by = if by.is_empty() {
                String::new()
            } else {
                format!("@{by}")
            };
            vec![
                (page::ID, id.clone()),
                (page::PLAIN, title.clone()),
                (page::BUSY, by),
                (page::FAINT, detail.clone()),
            ]
        };
        page.table("  ", 1, section.issues.iter().map(row));
    }
}

/// Text that Markdown shows as it is, and that mentions nobody.
fn escaped(text: &str) -> String {
    let mut plain = String::new();
    for letter in page::one_line(text).chars() {
        if "\\`*_[]<>&|~#!".contains(letter) {
            plain.push('\\');
        }
        plain.push(letter);
        if letter == '@' {
            plain.push('\u{2060}');
        }
    }
    plain
}

fn markdown(digest: &Digest, page: &mut page::Page) {
    page.line(format!("## {}", title(digest)));
    for (heading, section) in sections(digest) {
        page.line(format!("\n### {heading}"));
        for (
            at,
            Entry {
                id,
                title,
                by,
                detail,
            },
        ) in section.issues.iter().enumerate()
        {
            let by = if by.is_empty() {
                String::new()
            } else {
                format!(" ({})", escaped(by))
            };
            let detail = if detail.is_empty() {
                String::new()
            } else {
                format!(": {}", escaped(detail))
            };
            page.line(format!(
                "{}- **{}** {}{by}{detail}",
                if at == 0 { "\n" } else { "" },
                escaped(id),
                escaped(title)
            ));
        }
    }
}
